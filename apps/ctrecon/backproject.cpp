#include <algorithm>
#include <memory>

#include "ctrecon/projector.hpp"
#include "jobs/backproject_job.hpp"
#include "options/parsers.hpp"
#include "preview_flags.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct BackprojectArguments {
  ScanAndGrid job;
  Output output;
  BackprojectOptions options;
  std::vector<std::string> own_flags;
};

std::string run(const BackprojectArguments& arguments) {
  const Output output = with_preview_flags(arguments.output, arguments.own_flags);
  Progress progress;
  const std::optional<Scan> opened =
      arguments.job.open_unless_done("backproject", output, arguments.options, progress);
  if (!opened) return {};
  const Scan& scan = *opened;
  const Grid grid = arguments.job.grid_for(scan, progress);
  BackprojectOptions options = arguments.options;
  options.projector.on_notice = progress.on_notice();
  options.on_progress = progress.on_progress();
  const RunReport report = backproject_to_file(scan, grid, output, options);
  progress.print(wrote_volume(output, grid, scan.geometry()));
  progress.print(where_the_time_went(report, scan.geometry().shape()[0]));
  return {};
}

}  // namespace

Command backproject_command() {
  const auto arguments = std::make_shared<BackprojectArguments>();
  std::vector<FlagGroup> groups = job_flags(arguments->job, volume_output_flags("In mm", arguments->output),
                                            "Backprojection", options_of(arguments->options));
  std::ranges::find(groups, "Backprojection", &FlagGroup::title)
      ->flags.push_back({"--mask", "none", "An adjoint has no other",
                         [](const std::string& text) { parse_choice(text, {"none"}); }});
  return {"backproject",
          "Apply a projector's adjoint to a scan, with no filter and no mask",
          {"scan.h5 -o back.h5", "scan.h5 -o back.h5 --projector siddon --size 256 --voxel-size 0.5"},
          std::move(groups),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = arguments->job.outline<BackprojectJob>("backproject", arguments->output, arguments->options);
          },
          [arguments](const std::vector<std::string>& flags) { arguments->own_flags = flags; }};
}

}  // namespace ctrecon::cli
