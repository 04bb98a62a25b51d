#include "batch/job_logs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <fstream>
#include <map>

#include "base/digest.hpp"
#include "base/printable.hpp"
#include "batch/name_patterns.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon::cli {

std::vector<std::filesystem::path> log_paths(const std::vector<BatchJob>& jobs,
                                             const std::filesystem::path& folder) {
  constexpr std::size_t kLongestName = 200;
  const auto name_of = [](const BatchJob& job) {
    return printable(canonical_path(job.output).filename().string()).substr(0, kLongestName);
  };
  std::map<std::string, Index> uses;
  for (const BatchJob& job : jobs) ++uses[name_of(job)];
  std::vector<std::filesystem::path> paths;
  for (const BatchJob& job : jobs) {
    std::string name = name_of(job);
    if (uses[name] > 1) name += "." + Digest().add(canonical_path(job.output).string()).text();
    paths.push_back(folder / (name + ".log"));
  }
  return paths;
}

void make_log_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || ::access(folder.c_str(), W_OK | X_OK) != 0)
    throw InputError(fmt::format("cannot write logs in {}; name another folder with --logs", folder.string()));
}

void append_to_log(const std::filesystem::path& log, const std::string& line) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%F %T", ::localtime_r(&now, &local));
  std::ofstream(log, std::ios::app) << fmt::format("{} {}\n", time.data(), printable(line));
}

}  // namespace ctrecon::cli
