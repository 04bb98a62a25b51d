#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "ctrecon/solvers.hpp"
#include "jobs/iterate_job.hpp"
#include "preview_flags.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct IterateArguments {
  ScanAndGrid job;
  Output output;
  IterateOptions options;
  std::vector<std::string> own_flags;
};

std::string run(const IterateArguments& arguments) {
  const Output output = with_preview_flags(arguments.output, arguments.own_flags);
  Progress progress;
  const std::optional<Scan> opened = arguments.job.open_unless_done("iterate", output, arguments.options, progress);
  if (!opened) return {};
  const Scan& scan = *opened;
  const Grid grid = arguments.job.grid_for(scan, progress);
  IterateOptions options = arguments.options;
  options.projector.on_notice = progress.on_notice();
  options.solver.on_progress = progress.on_progress();
  options.solver.on_iteration = [&](Index iteration, double residual) {
    progress.print(fmt::format("iteration {}: residual {:.4g}", iteration, residual));
    return true;
  };
  if (iterate_to_file(scan, grid, output, options).empty()) return {};
  progress.print(
      fmt::format("{} in {}", wrote_volume(output, grid, scan.geometry()), format_duration(progress.seconds())));
  return {};
}

}  // namespace

Command iterate_command() {
  const auto arguments = std::make_shared<IterateArguments>();
  FlagGroup output = volume_output_flags("In 1/mm", arguments->output);
  OptionList resuming = in_group(options_of(arguments->output), OptionGroup::resuming);
  // Every iteration of a solver needs the whole volume, so the job cannot be cut into shards.
  std::erase_if(resuming, [](const Option& row) { return row.keyword == "shard"; });
  output.add(flags_of(resuming));
  OptionList options = options_of(arguments->options);
  // The help begins with the choice of the solver, although the record does not.
  std::stable_partition(options.begin(), options.end(),
                        [](const Option& row) { return row.keyword == "method" || row.keyword == "iterations"; });
  return {"iterate",
          "Reconstruct any scan with an iterative solver",
          {"scan.h5 -o volume.h5 --method pwls --preview volume.png",
           "helix.h5 -o volume.h5 --method cgls --iterations 30 --preview volume.png",
           "scan.h5 -o volume.h5 --method os-sart --start fdk --non-negative",
           "few-views.h5 -o volume.h5 --method fista-tv --tv-weight 0.005"},
          arguments->job.scan.taking_a_stack(job_flags(arguments->job, std::move(output), "Solver", options)),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = arguments->job.outline<IterateJob>("iterate", arguments->output, arguments->options);
          },
          [arguments](const std::vector<std::string>& flags) { arguments->own_flags = flags; }};
}

}  // namespace ctrecon::cli
