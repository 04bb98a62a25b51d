#pragma once

// The command `view`: a server on the loopback interface, whose one page shows a scan or a volume.

#include <filesystem>
#include <functional>

#include "ctrecon/output.hpp"
#include "options/settings_text.hpp"

namespace ctrecon::viewer {

struct Setup {
  /// A volume, a scan, or the scans of a stack.
  std::vector<std::filesystem::path> inputs{};
  bool input_is_volume = false;
  /// The flags of `fdk` that the user has given, apart from -o.
  std::vector<FlagValue> flags{};
  /// The only place where a job may write. If it is empty, no job can run.
  std::filesystem::path output{};
  /// This throws InputError if a volume cannot be written as the flags ask.
  std::function<void(const Output&)> check_output{};
  /// With 0, the system chooses a free port.
  int port = 0;
  /// This is called once with the page's address, when the input is open and the server answers.
  std::function<void(const std::string& address)> on_ready{};
  /// Any thread may ask this function whether the user wants the server to end.
  std::function<bool()> should_stop{};
};

/// Serves until Setup::should_stop says so. Notices go to standard error. Throws InputError if the input cannot be
/// opened or the port is taken.
void serve(const Setup& setup);

}  // namespace ctrecon::viewer
