#include <memory>

#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct PlanArguments {
  FdkJobArguments job;
  PlanOptions plan;
  bool strict = false;
};

std::string run(const PlanArguments& arguments) {
  Progress progress;
  const ScanArguments& input = arguments.job.scan;
  const ScanOpening opening(input.path, input.reporting_to(progress, arguments.job.options.host_memory));
  const Scan scan = input.options.find_axis == true ? opening.measured() : opening.as_given();
  FdkOptions options = arguments.job.options;
  options.on_notice = progress.on_notice();
  std::string text = plan(scan, arguments.job.grid_for(scan), options, arguments.plan);
  progress.check_strict(arguments.strict);
  return text;
}

}  // namespace

Command plan_command() {
  const auto arguments = std::make_shared<PlanArguments>();
  FlagGroup own = flag_group("Plan", options_of(arguments->plan), OptionGroup::plan);
  own.flags.push_back(flag_of(strict_option(arguments->strict)));
  return {"plan",
          "Show how fdk would split a job, without reading its frames",
          {"scan.h5 --devices 0:memory=4GiB,1", "scan.h5 --size 4096 --machine server.json --json"},
          job_flags(arguments->job, std::move(own)),
          [arguments] { return run(*arguments); }};
}

}  // namespace ctrecon::cli
