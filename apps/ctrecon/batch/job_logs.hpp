#pragma once

#include "batch/batch_file.hpp"

namespace ctrecon::cli {

/// Returns the path of each job's log, which is named after the job's output. Where outputs share a name, a hash of
/// the output's path tells the logs apart.
std::vector<std::filesystem::path> log_paths(const std::vector<BatchJob>& jobs,
                                             const std::filesystem::path& folder);

/// Creates the folder. Throws InputError if logs cannot be written there.
void make_log_folder(const std::filesystem::path& folder);

/// Appends a line with a time stamp. Errors are ignored, so that a log that cannot be written fails no job.
void append_to_log(const std::filesystem::path& log, const std::string& line);

}  // namespace ctrecon::cli
