#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command.hpp"
#include "ctrecon/array.hpp"
#include "toml_file.hpp"

namespace ctrecon::cli {

/// One job of a batch: a command with one input, or a stack of them, and one output.
struct BatchJob {
  /// Returns a new Command with all of the job's flags set. Throws InputError for a bad value or a missing key.
  Command configured() const;

  /// Where the [[job]] stands, such as "jobs.toml, line 3".
  std::string place;
  std::string command;
  std::filesystem::path input{};
  /// The further scans of a stack.
  std::vector<std::filesystem::path> stacked_inputs{};
  std::filesystem::path output{};
  std::filesystem::path preview{};
  /// The job's keys, its settings file, the [defaults] and their settings file. An earlier layer overrides a later
  /// one.
  std::vector<std::vector<Entry>> layers{};
  /// The job's own device list and limit on host memory in bytes. They are empty and 0 if it sets none.
  std::string devices{};
  Index host_memory = 0;
  /// Why the job cannot run, if reading the batch file shows that already. It is empty otherwise.
  std::string problem{};
  /// True if a glob found the input.
  bool input_is_matched = false;
  /// True if a glob also found the job's output, which was then taken for an earlier result and not for an input.
  bool output_is_matched = false;
  /// With N shards, shard number shard_key % N runs the job.
  std::uint64_t shard_key = 0;
};

struct BatchFile {
  std::vector<BatchJob> jobs;
  /// The device list and the limit on host memory in [defaults], which apply to the batch as a whole.
  std::string devices{};
  Index host_memory = 0;
};

/// Reads a batch file and expands its globs, but opens no scan. Throws InputError for a mistake in the file itself.
BatchFile read_batch_file(const std::filesystem::path& path);

}  // namespace ctrecon::cli
