#include "jobs/input_kind.hpp"

#include "base/if_readable.hpp"
#include "files/hdf5/reader.hpp"
#include "formats/formats.hpp"
#include "formats/scan_paths.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {

const VolumeFormat* volume_format_at(const Location& location, const ScanOptions& options) {
  if (!location.inside.empty()) return nullptr;
  const std::filesystem::path& path = location.file;
  // The user may describe the samples of a file whose header ctrecon cannot read.
  if (!options.raw.empty()) return if_readable([&] { return format_of_volume(path); }).value_or(nullptr);
  if (const VolumeFormat* const format = format_of_volume(path)) return format;
  if (const VolumeFormat* const format = format_by_metadata(path)) return format;
  return volume_only_format_named_by(path);
}

bool holds_hdf5_frames(const std::filesystem::path& path) {
  return hdf5::is_hdf5_file(path) && hdf5::Reader(path).has(scan_paths::kFrames);
}

}  // namespace ctrecon
