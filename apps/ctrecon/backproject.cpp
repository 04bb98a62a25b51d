#include <memory>

#include "ctrecon/projector.hpp"
#include "flag_values.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct BackprojectArguments {
  ScanAndGrid job;
  Output output;
  BackprojectOptions options;
  /// None for the unmatched backprojector.
  std::optional<Model> model = Model::interpolated;

  BackprojectOptions settled() const {
    BackprojectOptions own = options;
    own.unmatched = !model;
    own.projector.model = model.value_or(Model::interpolated);
    return own;
  }
};

std::string run(const BackprojectArguments& arguments) {
  Progress progress;
  const Scan scan = arguments.job.scan.open(progress);
  const Grid grid = arguments.job.grid_for(scan);
  BackprojectOptions options = arguments.settled();
  options.projector.on_notice = progress.on_notice();
  options.on_progress = progress.on_progress();
  const RunReport report = backproject_to_file(scan, grid, arguments.output, options);
  progress.print(wrote_volume(arguments.output, grid, scan.geometry()));
  progress.print(where_the_time_went(report, scan.geometry().shape()[0]));
  return {};
}

}  // namespace

Command backproject_command() {
  const auto arguments = std::make_shared<BackprojectArguments>();
  FlagGroup method{
      "Backprojection",
      {choice_flag<std::optional<Model>>(
          "--projector",
          "Whose adjoint to apply (default: interpolated); unmatched is\nvoxel-driven and faster, but the adjoint "
          "of neither",
          arguments->model,
          {{"interpolated", Model::interpolated}, {"siddon", Model::siddon}, {"unmatched", std::nullopt}})}};
  method.flags.push_back(
      {"--mask", "none", "An adjoint has no other", [](const std::string& text) { parse_choice(text, {"none"}); }});
  return {"backproject",
          "Apply a projector's adjoint to a scan, with no filter and no mask",
          {"scan.h5 -o back.h5", "scan.h5 -o back.h5 --projector siddon --size 256 --voxel-size 0.5"},
          job_flags(arguments->job, volume_output_flags("In mm", arguments->output), std::move(method),
                    device_flags(arguments->options.projector)),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = arguments->job.outline(arguments->output, arguments->settled());
          }};
}

}  // namespace ctrecon::cli
