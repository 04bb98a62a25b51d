#include <memory>

#include "ctrecon/run.hpp"
#include "flags.hpp"

namespace ctrecon::cli {

Command devices_command() {
  const auto format = std::make_shared<Format>(Format::text);
  return {"devices",
          "List the GPUs and the CPU, with their memory, limits and speed",
          {"--json > server.json"},
          {{"Options", {switch_flag("--json", "Print a machine description for 'plan'", *format, Format::json)}}},
          [format] { return describe_devices(*format); },
          /*takes_settings=*/false};
}

}  // namespace ctrecon::cli
