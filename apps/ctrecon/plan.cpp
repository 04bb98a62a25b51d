#include <algorithm>
#include <memory>

#include "ctrecon/scan_jobs.hpp"
#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct PlanArguments {
  FdkJobArguments job;
  /// Any flag that only `iterate` has makes the plan that of a solver.
  IterateOptions iterate;
  bool is_for_iterate = false;
  PlanOptions plan;
  bool strict = false;
};

std::string run(const PlanArguments& arguments) {
  Progress progress;
  const ScanArguments& input = arguments.job.scan;
  const StackOpening opening(input.path, input.reporting_to(progress, arguments.job.options.host_memory));
  const Scan scan = input.options.find_axis == true || opening.finds_step() || arguments.job.volume.find_size
                        ? opening.measured()
                        : opening.as_given();
  FdkOptions options = arguments.job.options;
  options.on_notice = progress.on_notice();
  IterateOptions iterate = arguments.iterate;
  iterate.projector = {iterate.projector.model, options.precision, options.devices, options.host_memory,
                       options.on_notice};
  const Grid grid = arguments.job.grid_for(scan, progress);
  std::string text = arguments.is_for_iterate ? plan_iterate(scan, grid, iterate, arguments.plan)
                                              : plan(scan, grid, options, arguments.plan);
  progress.check_strict(arguments.strict);
  return text;
}

/// Returns the flags of `iterate` that `fdk` lacks.
FlagGroup solver_flags(PlanArguments& arguments) {
  OptionList rows = in_group(options_of(arguments.iterate), OptionGroup::method);
  const OptionList of_fdk = options_of(arguments.job.options);
  std::erase_if(rows,
                [&](const Option& row) { return std::ranges::count(of_fdk, row.keyword, &Option::keyword) > 0; });
  return {"Solver, to plan iterate in place of fdk", flags_of(rows)};
}

}  // namespace

Command plan_command() {
  const auto arguments = std::make_shared<PlanArguments>();
  FlagGroup own = flag_group("Plan", options_of(arguments->plan), OptionGroup::plan);
  own.flags.push_back(flag_of(strict_option(arguments->strict)));
  std::vector<FlagGroup> groups = arguments->job.scan.taking_a_stack(job_flags(arguments->job, std::move(own)));
  const FlagGroup solver = solver_flags(*arguments);
  groups.insert(groups.begin() + 2, solver);
  // A settings file that also serves `iterate` does not change what is planned.
  const auto note_own_flags = [arguments, solver](const std::vector<std::string>& names) {
    arguments->is_for_iterate = std::ranges::any_of(
        solver.flags, [&](const Flag& flag) { return std::ranges::count(names, flag.long_name()) > 0; });
  };
  return {"plan",
          "Show how fdk or iterate would split a job",
          {"scan.h5 --devices 0:memory=4GiB,1", "scan.h5 --size 4096 --machine server.json --json",
           "scan.h5 --method cgls --iterations 30"},
          std::move(groups),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          /*outline=*/{},
          note_own_flags};
}

}  // namespace ctrecon::cli
