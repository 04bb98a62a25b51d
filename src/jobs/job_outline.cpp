#include "jobs/job_outline.hpp"

#include "base/if_readable.hpp"
#include "formats/tiff_frames.hpp"
#include "output/stored_work.hpp"
#include "scan/scan_contents.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {

Index stored_bytes(const Scan& scan) {
  const ScanContents& contents = ScanContents::of(scan);
  return whole(contents.selection.kept_shape()).count() * size_of(contents.frames->storage().type);
}

double voxel_updates(const Scan& scan, const Grid& grid) {
  return static_cast<double>(grid.size().prod()) * static_cast<double>(scan.geometry().shape()[0]);
}

bool writes_scan(const std::string& command, const std::filesystem::path& output) {
  return command == "project" ||
         (command == "convert" && (format_of(output).is_scan_output || tiff_frames_named_by(output) != nullptr));
}

bool is_result_of(const std::string& command, const std::filesystem::path& output) {
  const VolumeFormat& format = format_of(output);
  const bool expects_scan = format.is_scan_output && writes_scan(command, output);
  const VolumeFormat* const frames = command == "convert" ? tiff_frames_named_by(output) : nullptr;
  return if_readable([&] {
           if (frames != nullptr && frames->is_volume(output)) return true;
           if (!expects_scan) return format.is_volume(output);
           const Json record = stored_record(Output{output});
           return record.is_object() && record.value("method", Json()) == command;
         }) == true;
}

}  // namespace ctrecon
