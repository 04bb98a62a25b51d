#pragma once

// What a batch can tell of a job's outputs before it runs. Both throw InputError.

#include "batch/batch_file.hpp"

namespace ctrecon::cli {

/// A file that a pattern matched, and that was taken for an earlier output, must really be one.
void check_spares_scans(const BatchJob& job);

/// That the folders can be made, the preview is free, and the disk has room.
void check_places(const BatchJob& job, const JobOutline& outline);

}  // namespace ctrecon::cli
