#pragma once

#include "batch/batch_file.hpp"

namespace ctrecon::cli {

/// One for each job, named after its output.
std::vector<std::filesystem::path> log_paths(const std::vector<BatchJob>& jobs,
                                             const std::filesystem::path& folder);

/// Throws InputError if no log can be written there.
void make_log_folder(const std::filesystem::path& folder);

/// Adds a line with the time. A log that cannot be written costs no job.
void append_to_log(const std::filesystem::path& log, const std::string& line);

/// With control characters spelt out, so that a name can neither start a line nor steer a terminal.
std::string printable(const std::string& text);

}  // namespace ctrecon::cli
