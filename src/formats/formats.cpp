#include "formats/formats.hpp"

#include <fmt/core.h>

#include "files/images/image_stack.hpp"
#include "formats/image_folder.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

bool names_images(const fs::path& path) {
  return is_folder(path) || is_pattern(path) || is_image_file(path) ||
         (is_image_name(path.filename().string()) && !hdf5::is_hdf5_file(path));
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

StoredScan read_stored_scan(const fs::path& path, const ScanOptions& options) {
  if (const VolumeFormat& format = format_of(path);
      !format.is_scan_input && is_there(path) && !hdf5::is_hdf5_file(path)) {
    throw InputError(fmt::format("{} is {}, which ctrecon only writes; name a scan, or an {} volume", path.string(),
                                 format.name, readable_formats().names));
  }
  if (const Location location(path); names_hdf5(location)) return read_hdf5_scan(location, options);
  if (!names_images(path)) return read_vendor_scan(path, options);
  if (const std::optional<fs::path> file = is_folder(path) ? vendor_file_in(path) : std::nullopt)
    return read_vendor_scan(*file, options);
  return read_image_scan(path, options);
}

SharedFrames open_other_frames(const fs::path& path, Role role, const Shape& shape) {
  const Location location(path);
  return location.inside.empty() && names_images(path) ? open_other_images(path, role)
                                                       : open_hdf5_frames(location, role, shape);
}

}  // namespace ctrecon
