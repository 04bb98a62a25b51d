#include <fmt/core.h>

#include <memory>

#include "ctrecon/solvers.hpp"
#include "flag_values.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct IterateArguments {
  ScanAndGrid job;
  Output output;
  IterateOptions options;
};

std::string run(const IterateArguments& arguments) {
  Progress progress;
  const Scan scan = arguments.job.scan.open(progress);
  const Grid grid = arguments.job.grid_for(scan);
  IterateOptions options = arguments.options;
  options.projector.on_notice = progress.on_notice();
  options.solver.on_progress = progress.on_progress();
  options.solver.on_iteration = [&](Index iteration, double residual) {
    progress.print(fmt::format("iteration {}: residual {:.4g}", iteration, residual));
    return true;
  };
  if (iterate_to_file(scan, grid, arguments.output, options).empty()) return {};
  progress.print(fmt::format("{} in {}", wrote_volume(arguments.output, grid, scan.geometry()),
                             format_duration(progress.seconds())));
  return {};
}

FlagGroup solver_flags(IterateOptions& options) {
  SolverOptions& solver = options.solver;
  return {
      "Solver",
      {choice_flag<Method>("--method", "Default: cgls", solver.method,
                           {{"sirt", Method::sirt},
                            {"os-sart", Method::os_sart},
                            {"cgls", Method::cgls},
                            {"fista-tv", Method::fista_tv}}),
       {"--iterations", "N", "Default: 100 for sirt and fista-tv, 10 for os-sart, 20 for cgls",
        [&solver](const std::string& text) { solver.iterations = parse_whole(text); }},
       choice_flag<Start>("--start", "The volume to begin with (default: zero)", options.start,
                          {{"zero", Start::zero}, {"fdk", Start::fdk}}),
       switch_flag("--non-negative", "Allow no attenuation below 0; not for cgls", solver.non_negative, true),
       {"--subsets", "N", "For os-sart (default: one for every 4 views, at most 32)",
        [&solver](const std::string& text) { solver.subsets = parse_whole(text); }},
       number_flag("--tv-weight", "FRACTION",
                   "For fista-tv, of the mean attenuation; more is smoother (default: 0.002)", solver.tv_weight),
       choice_flag<Mask>("--mask", "With fov, the result is 0 outside the field of view (default: none)",
                         options.mask, {{"fov", Mask::fov}, {"none", Mask::none}}),
       projector_flag(options.projector.model)}};
}

}  // namespace

Command iterate_command() {
  const auto arguments = std::make_shared<IterateArguments>();
  IterateOptions& options = arguments->options;
  FlagGroup output = volume_output_flags("In 1/mm", arguments->output);
  output.flags.push_back(resume_flag(arguments->output));
  output.flags.push_back(number_flag("--checkpoint-seconds", "SECONDS",
                                     "From one checkpoint to the next (default: 60, or more if they are slow)",
                                     options.checkpoint_seconds));
  return {"iterate",
          "Reconstruct any scan with an iterative solver",
          {"helix.h5 -o volume.h5 --method cgls --iterations 30 --preview volume.png",
           "scan.h5 -o volume.h5 --method os-sart --start fdk --non-negative",
           "few-views.h5 -o volume.h5 --method fista-tv --tv-weight 0.005"},
          job_flags(arguments->job, std::move(output), solver_flags(options), device_flags(options.projector)),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = arguments->job.outline(arguments->output, arguments->options);
          }};
}

}  // namespace ctrecon::cli
