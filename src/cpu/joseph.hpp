#pragma once

#include "cpu/computation.hpp"

namespace ctrecon::cpu {

/// Returns a computation that follows Joseph's rays with SIMD, through bricks that it copies. It leaves a step to
/// `ray_by_ray` if the step has too few rays to repay the copying.
std::unique_ptr<Computation> in_paired_bricks(const ForwardOperation& forward, const ExecutorSetup& setup,
                                              std::unique_ptr<Computation> ray_by_ray);
std::unique_ptr<Computation> in_paired_bricks(const AdjointOperation& adjoint, const ExecutorSetup& setup,
                                              std::unique_ptr<Computation> ray_by_ray);

}  // namespace ctrecon::cpu
