#include <fmt/core.h>

#include <cstdio>
#include <memory>

#include "ctrecon/errors.hpp"
#include "jobs/input_kind.hpp"
#include "options/parsers.hpp"
#include "output/volume_output.hpp"
#include "preview_flags.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "viewer/viewer.hpp"

namespace ctrecon::cli {
namespace {

/// The parser checks the flags of `fdk` by setting `job` and `output`. The viewer takes only their texts.
struct ViewArguments {
  FdkJobArguments job;
  Output output;
  viewer::Setup setup;
  std::vector<std::string> own_flags;
};

void check_flags_for_volume(const ViewArguments& arguments) {
  for (const std::string& flag : arguments.own_flags) {
    if (flag == "--port" || flag == "SCAN") continue;
    throw InputError(fmt::format("{} is a volume, which is shown alone and as it is; leave out {}",
                                 arguments.job.scan.path.string(), flag == "MORE" ? "the other inputs" : flag));
  }
}

std::string run(const ViewArguments& arguments) {
  const ScanArguments& input = arguments.job.scan;
  viewer::Setup setup = arguments.setup;
  setup.inputs = input.options.stacked_scans;
  setup.inputs.insert(setup.inputs.begin(), input.path);
  setup.input_is_volume = volume_format_at(Location(input.path), input.options) != nullptr;
  setup.output = arguments.output.path;
  if (setup.input_is_volume) check_flags_for_volume(arguments);
  setup.check_output = [&](const Output& output) {
    check_volume_output(with_preview_flags(output, arguments.own_flags));
  };
  Progress progress;
  setup.should_stop = Progress::stop_is_requested;
  setup.on_ready = [&](const std::string& address) {
    std::puts(address.c_str());
    std::fflush(stdout);
    progress.print(
        "open that address in a browser; from another machine, forward its port with ssh -L; "
        "Ctrl-C ends the viewer");
  };
  viewer::serve(setup);
  return {};
}

Flag port_flag(int& port) {
  return {"--port", "N", "On the loopback interface (default: any free port)", [&port](const std::string& text) {
            constexpr Index kHighestPort = 65535;
            const Index number = parse_whole(text, 0);
            if (number > kHighestPort) throw InputError(fmt::format("'{}' is above {}", text, kHighestPort));
            port = static_cast<int>(number);
          }};
}

}  // namespace

Command view_command() {
  const auto arguments = std::make_shared<ViewArguments>();
  FlagGroup output = volume_output_flags("Lets the page run the job, in 1/mm", arguments->output);
  output.flags.front().required = false;
  output.add(flags_of(in_group(options_of(arguments->output), OptionGroup::resuming)));
  std::vector<FlagGroup> groups = arguments->job.scan.taking_a_stack(job_flags(arguments->job, std::move(output)));
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      if (flag.names == "SCAN") flag.help = "Any scan that fdk takes, or a volume that ctrecon wrote";
      if (!flag.names.starts_with("--")) continue;
      flag.listen([&given = arguments->setup.flags, name = flag.names](const std::string& text) {
        given.push_back({name, text});
      });
    }
  }
  groups.insert(groups.begin(), {"Viewer", {port_flag(arguments->setup.port)}});
  return {"view",
          "Serve a page on which to look at a scan and tune its reconstruction, or to browse a volume",
          {"scan.h5", "scan.h5 -o volume.h5 --center-column auto --port 8800", "volume.h5"},
          std::move(groups),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          /*outline=*/{},
          [arguments](const std::vector<std::string>& flags) { arguments->own_flags = flags; }};
}

}  // namespace ctrecon::cli
