#pragma once

#include <string>
#include <vector>

#include "bench.hpp"
#include "ctrecon/projector.hpp"

namespace ctrecon::bench {

/// The tasks that time_projector knows.
const std::vector<std::string>& projector_tasks();

/// On float32 arrays that exist already: pageable ones, or ones on GPU 0. An untimed call comes first.
Measurement time_projector(const std::string& task, const Workload& workload, Place place,
                           const ProjectorOptions& options, int repeats);

}  // namespace ctrecon::bench
