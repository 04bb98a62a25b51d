#pragma once

#include <filesystem>

#include "reference/fdk.hpp"
#include "workload.hpp"

namespace ctrecon::bench {

/// Writes noise as uint16 counts with a flat and a dark, and waits until it is on the disk. With `gzip`, each frame
/// is a deflated chunk.
void write_scan(const std::filesystem::path& path, const Workload& workload, bool gzip);

/// Returns the line integral that a count of write_scan() stands for.
double line_integral_in_scan(Index view, Index row, Index column);

}  // namespace ctrecon::bench
