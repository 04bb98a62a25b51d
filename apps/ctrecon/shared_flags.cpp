#include "shared_flags.hpp"

#include "base/notice.hpp"
#include "ctrecon/object_grid.hpp"
#include "scan/scan_contents.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon::cli {

OptionList options_without_calibration(ScanOptions& options) {
  OptionList rows = options_of(options);
  std::erase_if(rows, [](const Option& row) { return row.keyword == "find_axis" || row.keyword == "find_motion"; });
  return rows;
}

std::vector<FlagGroup> placement_flags(const OptionList& scan_options) {
  return {flag_group("Geometry (a flag overrides the file)", scan_options, OptionGroup::geometry),
          flag_group("Movement", scan_options, OptionGroup::movement),
          flag_group("Files", scan_options, OptionGroup::files),
          flag_group("Frames (the geometry describes them after the flips, and before the crop)", scan_options,
                     OptionGroup::frames)};
}

std::vector<FlagGroup> scan_flags(const OptionList& scan_options) {
  std::vector<FlagGroup> groups = placement_flags(scan_options);
  groups.push_back(flag_group("Normalization", scan_options, OptionGroup::normalization));
  groups.push_back(flag_group("Corrections (dead pixels, NaN and infinity are always repaired)", scan_options,
                              OptionGroup::corrections));
  return groups;
}

Flag scan_argument(std::filesystem::path& path) {
  return path_flag("SCAN", "FILE",
                   "HDF5, FILE.h5:/path, TIFF, a folder of TIFF or PNG, .xtekct, .log, .pca,\n"
                   ".txrm, .mha, .mhd, .nrrd, .npy, or bare samples with --raw",
                   path,
                   /*required=*/true);
}

FlagGroup output_flags(const std::string& value, const std::string& help, Output& output) {
  FlagGroup group{"Output", {path_flag("-o,--output", value, help, output.path, /*required=*/true)}};
  group.add(flags_of(in_group(options_of(output), OptionGroup::output)));
  return group;
}

FlagGroup volume_output_flags(const std::string& units, Output& output) {
  FlagGroup group = output_flags("VOLUME", units + ": " + format_choices(), output);
  group.flags.front().unless = "--preview";
  group.add(flags_of(in_group(options_of(output), OptionGroup::volume_file)));
  return group;
}

Grid ScanAndGrid::grid_for(const Scan& opened, const NoticeCallback& on_notice,
                           const ProgressCallback& on_progress) const {
  if (!volume.find_size) return volume.grid_for(opened.geometry());
  return grid_around_object(opened, volume.grid, on_notice, on_progress).slices(volume.slices);
}

Grid ScanAndGrid::grid_to_outline(const Scan& opened) const {
  const bool is_measured = !ScanContents::of(opened).request_id.empty();
  return volume.find_size && !is_measured ? field_of_view(opened.geometry(), volume.grid)
                                          : grid_for(opened, drop_notice);
}

std::vector<FlagGroup> job_flags(ScanAndGrid& job, FlagGroup first, std::string method_title,
                                 const OptionList& method_options) {
  first.add(flags_of(in_group(method_options, OptionGroup::resuming)));
  first.flags.push_back(scan_argument(job.scan.path));
  std::vector<FlagGroup> groups = scan_flags(options_of(job.scan.options));
  groups.insert(groups.begin(),
                {std::move(first), flag_group(std::move(method_title), method_options, OptionGroup::method)});
  groups.push_back(flag_group("Volume", options_of(job.volume), OptionGroup::volume));
  groups.push_back(flag_group("Devices", method_options, OptionGroup::devices));
  return groups;
}

}  // namespace ctrecon::cli
