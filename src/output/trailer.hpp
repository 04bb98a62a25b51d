#pragma once

// A file of unfinished work ends with a trailer, a JSON object that says what the file holds. Because the work and
// its description are one file, neither can outlive the other or be paired with that of another job.

#include <optional>

#include "base/json.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// `trailer` must have an object under "job", which holds the facts of the job's identity.
void append_trailer(const PosixFile& file, Json trailer);

/// Returns nothing unless the file ends with a complete trailer. Throws InputError if a later release wrote it.
std::optional<Json> read_trailer(const PosixFile& file);

}  // namespace ctrecon
