#include "formats/formats.hpp"

#include <fmt/core.h>

#include "formats/frame_files.hpp"
#include "formats/image_folder.hpp"
#include "options/messages.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

bool names_images(const fs::path& path) {
  return is_folder(path) || is_pattern(path) || is_image_file(path) ||
         (is_image_name(path.filename().string()) && !hdf5::is_hdf5_file(path));
}

/// An HDF5 file may have any name, so it goes first.
bool names_arrays(const fs::path& path) {
  if (is_pattern(path)) return is_array_name(path.filename().string());
  if (is_folder(path) || (is_there(path) && (hdf5::is_hdf5_file(path) || is_image_file(path)))) return false;
  return is_array_name(path.filename().string()) || is_array_file(path);
}

/// With a description of bare samples, returns whether the flats or darks at `path` are such samples too.
bool names_raw_references(const fs::path& path, const FrameFiles& raw) {
  if (is_pattern(path)) return raw.has_name(path.filename().string());
  if (is_folder(path)) {
    const Folder folder(path);
    return std::ranges::count_if(folder.others, raw.has_name) >= std::ssize(folder.images) &&
           std::ranges::none_of(folder.others, is_array_name);
  }
  return !is_image_file(path) && !hdf5::is_hdf5_file(path) && !is_array_file(path);
}

/// Throws InputError if ctrecon wrote the file or folder as a volume. An HDF5 file may hold a scan as well, so its
/// own reader decides.
void refuse_own_volume(const fs::path& path) {
  if (!is_there(path) || (!is_folder(path) && hdf5::is_hdf5_file(path))) return;
  if (!(is_folder(path) ? is_volume_folder(path) : is_volume_file(path))) return;
  throw InputError(fmt::format(
      "{} is a volume that ctrecon wrote, and no scan; name the scan, or give the volume to 'ctrecon convert', "
      "'info' or 'project'",
      path.string()));
}

bool names_hdf5(const Location& location) {
  if (!location.inside.empty()) return true;
  return !names_images(location.file) && (!is_vendor_name(location.file) || hdf5::is_hdf5_file(location.file));
}

}  // namespace

Location::Location(const fs::path& given) : file(given) {
  const std::string text = given.string();
  std::error_code ignored;
  if (fs::exists(given, ignored)) return;
  for (std::size_t colon = text.find(':'); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    if (!fs::is_regular_file(text.substr(0, colon), ignored)) continue;
    file = text.substr(0, colon);
    inside = hdf5::absolute_name(text.substr(colon + 1));
    return;
  }
}

const VolumeFormat* volume_only_format_named_by(const fs::path& path) {
  const VolumeFormat& format = format_of(path);
  return !format.is_scan_input && is_there(path) && !hdf5::is_hdf5_file(path) ? &format : nullptr;
}

StoredScan read_stored_scan(const fs::path& path, const ScanOptions& options) {
  refuse_own_volume(path);
  if (!options.raw.empty()) return read_frame_files(path, raw_files(options.raw), options);
  if (Location(path).inside.empty() && names_arrays(path)) return read_frame_files(path, array_files(), options);
  if (const VolumeFormat* const format = volume_only_format_named_by(path)) {
    throw InputError(format_message(
        "{} has the name of a volume in the format {}, from which no scan is read; name the scan, or describe its "
        "bare samples with `raw`",
        path.string(), format->name));
  }
  if (const Location location(path); names_hdf5(location)) return read_hdf5_scan(location, options);
  if (!names_images(path)) return read_vendor_scan(path, options);
  if (const std::optional<fs::path> file = is_folder(path) ? vendor_file_in(path) : std::nullopt)
    return read_vendor_scan(*file, options);
  return read_frame_files(path, image_files(), options);
}

SharedFrames open_other_frames(const fs::path& path, Role role, const Shape& shape, std::string_view raw) {
  const Location location(path);
  if (!location.inside.empty()) return open_hdf5_frames(location, role, shape);
  refuse_own_volume(path);
  if (!raw.empty() && names_raw_references(path, raw_files(raw)))
    return open_other_frame_files(path, raw_files(raw), role);
  if (names_arrays(path)) return open_other_frame_files(path, array_files(), role);
  return names_images(path) ? open_other_frame_files(path, image_files(), role)
                            : open_hdf5_frames(location, role, shape);
}

}  // namespace ctrecon
