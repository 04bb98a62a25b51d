#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command.hpp"
#include "ctrecon/array.hpp"
#include "toml_file.hpp"

namespace ctrecon::cli {

/// One input and one output.
struct BatchJob {
  /// A new command with all of the job's flags set. Throws InputError.
  Command configured() const;

  std::string place;
  std::string command;
  std::filesystem::path input{};
  std::filesystem::path output{};
  std::filesystem::path preview{};
  /// Each overrides those after it.
  std::vector<std::vector<Entry>> layers{};
  /// Its own, if it has any.
  std::string devices{};
  Index host_memory = 0;
  /// Why it cannot run, if the file alone shows that.
  std::string problem{};
  /// A glob found its input; and its output, which therefore is no input.
  bool input_is_matched = false;
  bool output_is_matched = false;
  /// Modulo N, the shard that does it.
  std::uint64_t lot = 0;
};

struct BatchFile {
  std::vector<BatchJob> jobs;
  /// From [defaults], for the whole batch.
  std::string devices{};
  Index host_memory = 0;
};

/// Throws InputError for any mistake in the file itself. It opens no scan.
BatchFile read_batch_file(const std::filesystem::path& path);

}  // namespace ctrecon::cli
