#include <memory>

#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct PlanArguments {
  FdkJobArguments job;
  PlanOptions plan;
};

std::string run(const PlanArguments& arguments) {
  Progress progress;
  ScanArguments input = arguments.job.scan;
  input.options.find_axis = input.options.find_axis.value_or(false);
  const Scan scan = input.open(progress, arguments.job.options.host_memory);
  return plan(scan, arguments.job.grid_for(scan), arguments.job.options, arguments.plan);
}

}  // namespace

Command plan_command() {
  const auto arguments = std::make_shared<PlanArguments>();
  return {"plan",
          "Show how fdk would split a job, without reading its frames",
          {"scan.h5 --devices 0:memory=4GiB,1", "scan.h5 --size 4096 --machine server.json --json"},
          job_flags(arguments->job, flag_group("Plan", options_of(arguments->plan), OptionGroup::plan)),
          [arguments] { return run(*arguments); }};
}

}  // namespace ctrecon::cli
