#include <sys/resource.h>

#include <cstdio>
#include <exception>
#include <new>

#include "command.hpp"
#include "ctrecon/errors.hpp"

namespace {

constexpr int kFailure = 1;
constexpr int kUnusableInput = 2;
constexpr int kTryAgainLater = 75;  // EX_TEMPFAIL

int fail(int status, const char* message) {
  std::fprintf(stderr, "ctrecon: error: %s\n", message);
  return status;
}

/// HDF5 keeps all the sources of a virtual dataset open.
void allow_many_open_files() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace ctrecon::cli;
  allow_many_open_files();
  try {
    const std::string result = parse_and_run(
        {fdk_command(), iterate_command(), project_command(), backproject_command(), calibrate_command(),
         plan_command(), simulate_command(), convert_command(), info_command(), devices_command()},
        argc, argv);
    std::fwrite(result.data(), 1, result.size(), stdout);
    if (!result.empty() && !result.ends_with('\n')) std::fputc('\n', stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      return fail(kFailure, "cannot write to standard output");
    return 0;
  } catch (const ctrecon::InputError& error) {
    return fail(kUnusableInput, error.what());
  } catch (const ctrecon::DevicesBusy& error) {
    return fail(kTryAgainLater, error.what());
  } catch (const ctrecon::Cancelled&) {
    return fail(kFailure, "stopped by a signal; the unfinished output was removed");
  } catch (const std::bad_alloc&) {
    return fail(kFailure, "out of host memory; free some, or lower --host-memory");
  } catch (const std::exception& error) {
    return fail(kFailure, error.what());
  }
}
