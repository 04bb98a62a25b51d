#include <fmt/core.h>

#include <memory>

#include "jobs/convert_job.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct ConvertArguments {
  ScanArguments scan;
  Output output;
};

const char* in_words(Values values) {
  switch (values) {
    case Values::counts: return "counts";
    case Values::transmission: return "transmission";
    case Values::line_integrals: return "line integrals";
  }
  return "";
}

JobRequest request_of(const ConvertArguments& arguments, const ScanOptions& options) {
  return {"convert", arguments.scan.path, options, {}, arguments.output};
}

std::string run(const ConvertArguments& arguments) {
  Progress progress;
  const Scan scan = request_of(arguments, arguments.scan.reporting_to(progress)).scan_unless_done().value();
  const Values values = convert_scan(scan, arguments.output, {progress.on_notice(), progress.on_progress()});
  progress.print(fmt::format("{} in {}", wrote_scan(arguments.output, scan.geometry(), in_words(values)),
                             format_duration(progress.seconds())));
  return {};
}

}  // namespace

Command convert_command() {
  const auto arguments = std::make_shared<ConvertArguments>();
  std::vector<FlagGroup> groups = scan_flags(options_of(arguments->scan.options));
  groups.insert(groups.begin(), output_flags("SCAN.h5", "The HDF5 scan file to write", arguments->output));
  groups.front().flags.push_back(scan_argument(arguments->scan.path));
  return {"convert",
          "Write any scan as one HDF5 scan file, which then needs no flags",
          {"part.xtekct -o scan.h5", "tiffs/ -o scan.h5 --sod 300 --sdd 450 --pixel-size 0.2 --angles angles.txt",
           "scan.nxs -o small.h5 --bin 4 --views ::2"},
          std::move(groups),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = request_of(*arguments, arguments->scan.options).outline([&](const Scan& scan) {
              return ConvertJob(scan, arguments->output).outline();
            });
          }};
}

}  // namespace ctrecon::cli
