#pragma once

// The checks that a batch makes on a job's outputs before the job runs.

#include "batch/batch_file.hpp"

namespace ctrecon::cli {

/// Protects scans from being overwritten. Throws InputError if a glob matched the job's output, and that file is
/// not an earlier result of the job's command.
void check_output_is_not_a_scan(const BatchJob& job);

/// Throws InputError unless the output folders can be created, the preview may be written, and the disk has room.
void check_places(const BatchJob& job, const JobOutline& outline);

}  // namespace ctrecon::cli
