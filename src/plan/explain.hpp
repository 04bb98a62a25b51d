#pragma once

#include <string>

#include "ctrecon/run.hpp"
#include "plan/plan.hpp"

namespace ctrecon {

std::string explain(const Job& job, const Plan& plan, Format format);

/// Such as "x 0:501, y 0:501, z 64:128".
std::string describe(const Job& job, const Box& output);

/// If the disk keeps up and no voxel is masked.
double expected_seconds(const Job& job, const Plan& plan);

}  // namespace ctrecon
