#include "volumes/volume_format.hpp"

#include <fmt/format.h>

#include "base/if_readable.hpp"
#include "files/text_file.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kAnyFolder = "/";

/// Joins the items with commas, and with `last_separator` before the last item.
std::string in_prose(const std::vector<std::string>& items, std::string_view last_separator) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? last_separator : ", ";
    text += items[i];
  }
  return text;
}

/// Opening a pipe would wait for a writer, so no format may look into one.
bool is_pipe_or_device(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

}  // namespace

std::span<const VolumeFormat> volume_formats() {
  // The table is never destroyed, because a thread may still be in a job while the process exits.
  static const auto* const kFormats = new std::vector<VolumeFormat>{
      hdf5_format(),                // the default, which holds the record as a dataset
      ome_zarr_format(),            // for viewers that load only what they show
      big_tiff_format(),            // for Fiji
      nrrd_format(),                // for 3D Slicer and ParaView
      metaimage_format(),           // for ITK and RTK
      detached_metaimage_format(),  // MetaImage with the voxels in a second file
      vgi_format(),                 // for VGSTUDIO
      dicom_format(),               // for medical viewers
      tiff_stack_format(),          // for any program
  };
  return *kFormats;
}

const VolumeFormat* format_named_by(const std::filesystem::path& path, std::span<const VolumeFormat> formats) {
  std::string name = lower_case(without_last_slash(path).filename().string());
  // The dot of a hidden name such as ".tif" does not start an ending.
  if (name.starts_with('.')) name.erase(0, 1);
  if (!path.empty() && !path.has_filename()) name += '/';

  const VolumeFormat* best = nullptr;
  std::size_t longest = 0;
  for (const VolumeFormat& format : formats) {
    for (const std::string_view ending : format.endings) {
      if (ending.size() <= longest || !name.ends_with(ending)) continue;
      best = &format;
      longest = ending.size();
    }
  }
  return best;
}

const VolumeFormat& format_of(const std::filesystem::path& path) {
  const VolumeFormat* const named = format_named_by(path);
  return named != nullptr ? *named : volume_formats().front();
}

const VolumeFormat* format_by_signature(const std::filesystem::path& path) {
  if (is_pipe_or_device(path)) return nullptr;
  for (const VolumeFormat& format : volume_formats()) {
    if (format.reading.has_signature(path)) return &format;
  }
  return nullptr;
}

const VolumeFormat* format_by_metadata(const std::filesystem::path& folder) {
  for (const VolumeFormat& format : volume_formats()) {
    if (format.reading.has_metadata != nullptr && format.reading.has_metadata(folder)) return &format;
  }
  return nullptr;
}

bool is_volume_file(const std::filesystem::path& file) {
  const VolumeFormat* const format = format_named_by(file);
  return format != nullptr && !is_pipe_or_device(file) &&
         if_readable([&] { return format->is_volume(file); }) == true;
}

bool is_data_file_of_volume(const std::filesystem::path& file) {
  return std::ranges::any_of(volume_formats(), [&](const VolumeFormat& format) {
    if (format.data_file == nullptr) return false;
    const std::filesystem::path header = std::filesystem::path(file).replace_extension(format.endings.front());
    return format.data_file(header) == file && is_volume_file(header);
  });
}

bool is_volume_folder(const std::filesystem::path& folder) {
  return std::ranges::any_of(volume_formats(), [&](const VolumeFormat& format) {
    return format.is_folder && if_readable([&] { return format.is_volume(folder); }) == true;
  });
}

FormatWords compressing_formats() {
  std::vector<std::string> names;
  std::vector<std::string> endings;
  for (const VolumeFormat& format : volume_formats()) {
    if (!format.compresses) continue;
    names.emplace_back(format.name);
    endings.emplace_back(format.endings.front());
  }
  return {in_prose(names, " or "), in_prose(endings, " or ")};
}

std::string format_choices() {
  std::vector<std::string> choices;
  for (const VolumeFormat& format : volume_formats()) {
    const std::string_view ending = format.endings.front();
    choices.push_back(ending == kAnyFolder ? fmt::format("NAME/ for {}", format.name)
                                           : fmt::format("NAME{}", ending));
  }
  return in_prose(choices, ", or ");
}

std::string other_format_endings() {
  std::vector<std::string> endings;
  for (const VolumeFormat& format : volume_formats().subspan(1))
    endings.emplace_back(format.endings.front() == kAnyFolder ? "a folder/" : format.endings.front());
  return in_prose(endings, " and ");
}

}  // namespace ctrecon
