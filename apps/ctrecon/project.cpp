#include <memory>

#include "ctrecon/projector.hpp"
#include "jobs/project_job.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct ProjectArguments {
  std::filesystem::path volume;
  std::filesystem::path like;
  /// Only the scan's geometry is used, so its frames need no flats and no calibration.
  ScanOptions scan{.values = Values::line_integrals, .find_axis = false};
  Output output;
  ProjectorOptions options;
};

std::string run(const ProjectArguments& arguments) {
  Progress progress;
  const Scan like =
      ScanOpening(arguments.like, ScanArguments{{}, arguments.scan}.reporting_to(progress)).as_given();
  ProjectorOptions options = arguments.options;
  options.on_notice = progress.on_notice();
  const RunReport report =
      project_to_file(arguments.volume, like, arguments.output, {options, progress.on_progress()});
  progress.print(wrote_scan(arguments.output, like.geometry(), "line integrals"));
  progress.print(where_the_time_went(report));
  return {};
}

}  // namespace

Command project_command() {
  const auto arguments = std::make_shared<ProjectArguments>();
  FlagGroup projection{
      "Projection",
      {path_flag("VOLUME", "FILE", "A volume in any format that ctrecon writes, in 1/mm", arguments->volume,
                 /*required=*/true),
       path_flag("--like", "SCAN", "The scan whose geometry to use", arguments->like, /*required=*/true)}};
  const OptionList options = options_of(arguments->options);
  projection.add(flags_of(in_group(options, OptionGroup::method)));
  OptionList placement = options_without_calibration(arguments->scan);
  std::erase_if(placement, [](const Option& row) { return row.keyword == "keep_bad_views"; });
  std::vector<FlagGroup> groups = placement_flags(placement);
  groups.insert(groups.begin(),
                {output_flags("SCAN", "The HDF5 scan file to write", arguments->output), std::move(projection)});
  groups.push_back(flag_group("Devices", options, OptionGroup::devices));
  return {"project",
          "Compute a volume's line integrals, and write them as a scan",
          {"volume.h5 --like scan.h5 -o projected.h5",
           "volume.h5 --like scan.h5 -o projected.h5 --projector siddon --roll 0.4"},
          std::move(groups),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = ProjectJob(arguments->volume, ScanOpening(arguments->like, arguments->scan).as_given(),
                                 arguments->output, {arguments->options})
                          .outline();
          }};
}

}  // namespace ctrecon::cli
