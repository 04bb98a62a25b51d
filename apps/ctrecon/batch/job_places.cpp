#include "batch/job_places.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "batch/name_patterns.hpp"
#include "files/output_places.hpp"
#include "jobs/job_outline.hpp"
#include "output/slab_file.hpp"

namespace ctrecon::cli {
namespace {

/// Returns the path's folder, or its nearest ancestor that exists. Throws InputError unless that folder is
/// writable.
std::filesystem::path writable_folder_for(const std::filesystem::path& path) {
  std::filesystem::path folder = folder_of(path);
  std::error_code ignored;
  while (!std::filesystem::exists(folder, ignored) && folder != folder_of(folder)) folder = folder_of(folder);
  if (std::filesystem::is_directory(folder, ignored) && ::access(folder.c_str(), W_OK | X_OK) == 0) return folder;
  throw InputError(fmt::format("cannot write {}: {} is not a writable folder; choose another place", path.string(),
                               folder.string()));
}

}  // namespace

void check_output_is_not_a_scan(const BatchJob& job) {
  if (!job.output_is_matched || is_result_of(job.command, job.output)) return;
  throw InputError(
      fmt::format("its output {} matches a pattern of inputs, and no such job wrote it; it is left as it is, "
                  "so choose other names for the outputs",
                  job.output.string()));
}

void check_places(const BatchJob& job, const JobOutline& outline) {
  const std::filesystem::path folder = writable_folder_for(job.output);
  // The disk space of an unfinished output is already allocated.
  if (std::error_code ignored; !std::filesystem::exists(partial_path(canonical_path(job.output)), ignored) &&
                               !std::filesystem::exists(slab_path(job.output, {}), ignored))
    check_free_space({::open(folder.c_str(), O_PATH | O_CLOEXEC), folder}, outline.written_bytes, job.output);
  if (job.preview.empty()) return;
  writable_folder_for(job.preview);
  if (std::error_code ignored; !outline.overwrites && std::filesystem::exists(job.preview, ignored))
    throw InputError(fmt::format("{} exists; remove it, or replace it with --overwrite", job.preview.string()));
}

}  // namespace ctrecon::cli
