#pragma once

#include <string>
#include <vector>

#include "ctrecon/solvers.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

struct IteratedVolume {
  Array values;
  /// The relative residual after each iteration.
  std::vector<double> residuals{};
};

/// Solves for the volume that iterate_to_file() would write, and returns it in host memory. It keeps no
/// checkpoints. Vectors that do not fit in memory spill to the system's temporary folder.
IteratedVolume iterate(const Scan& scan, const Grid& grid, const IterateOptions& options = {});

/// Explains where iterate_to_file() would keep its vectors, what would travel, and how long it would take. It reads
/// no frames.
std::string plan_iterate(const Scan& scan, const Grid& grid, const IterateOptions& options = {},
                         const PlanOptions& plan_options = {});

/// Returns the volume that backproject_to_file() would write.
Array backproject(const Scan& scan, const Grid& grid, const BackprojectOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
