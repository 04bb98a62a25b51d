#pragma once

// A file of unfinished work ends with a JSON object that says what it holds. As the two are one file, neither can
// outlive the other, or be taken for another's.

#include <optional>

#include "base/json.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

void append_tail(const PosixFile& file, Json tail);

/// Nothing unless the file ends with a whole one. Throws InputError for that of a later release.
std::optional<Json> read_tail(const PosixFile& file);

}  // namespace ctrecon
