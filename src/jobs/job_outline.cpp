#include "jobs/job_outline.hpp"

#include "base/if_readable.hpp"
#include "files/images/image.hpp"
#include "output/volume_output.hpp"
#include "scan/scan_contents.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {

Index stored_bytes(const Scan& scan) {
  const ScanContents& contents = ScanContents::of(scan);
  return whole(contents.selection.kept_shape()).count() * size_of(contents.frames->storage().type);
}

double voxel_updates(const Scan& scan, const Grid& grid) {
  return static_cast<double>(grid.size().prod()) * static_cast<double>(scan.geometry().shape()[0]);
}

bool is_result_of(const std::string& command, const std::filesystem::path& output) {
  const VolumeFormat format = format_of(output);
  if (format == VolumeFormat::tiff_stack) return is_volume_folder(output);
  if (format == VolumeFormat::big_tiff) return is_own_volume(output);
  if (format == VolumeFormat::nrrd) return true;  // no input is one
  return if_readable([&] {
           const hdf5::Reader file(output);
           if (command != "convert" && command != "project") return file.has(volume_paths::kData);
           const Json record =
               Json::parse(file.open(volume_paths::kSettings).text(), nullptr, /*allow_exceptions=*/false);
           return record.is_object() && record.value("method", Json()) == command;
         }) == true;
}

}  // namespace ctrecon
