#include <memory>

#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct InfoArguments {
  std::filesystem::path input;
  ScanOptions scan;
  Format format = Format::text;
};

}  // namespace

Command info_command() {
  const auto arguments = std::make_shared<InfoArguments>();
  std::vector<FlagGroup> groups = scan_flags(options_without_calibration(arguments->scan));
  groups.push_back({"Options",
                    {path_flag("FILE", "FILE", "Any scan or volume", arguments->input, /*required=*/true),
                     switch_flag("--json", "Print JSON", arguments->format, Format::json)}});
  return {"info",
          "Show what a file holds, and how it is understood",
          {"scan.h5", "part.xtekct", "scan.h5 --sod 300 --open-beam 50000", "volume.h5 --json"},
          std::move(groups),
          [arguments] { return describe_file(arguments->input, arguments->scan, arguments->format); }};
}

}  // namespace ctrecon::cli
