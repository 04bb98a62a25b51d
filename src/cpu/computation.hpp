#pragma once

#include <memory>

#include "engine/backend.hpp"
#include "engine/step.hpp"

namespace ctrecon::cpu {

/// What one operation does with a step, on the device's threads.
class Computation {
 public:
  virtual ~Computation() = default;

  /// A step can take many seconds, so it calls `pace` several times a second.
  virtual void add(const Step& step, const Pace& pace) = 0;
  /// The samples that were not finite, and were repaired, since the last call.
  virtual RowCounts take_non_finite() { return {}; }
};

/// `setup` must outlive each.
std::unique_ptr<Computation> voxel_backprojection(const ExecutorSetup& setup);
std::unique_ptr<Computation> forward_projection(const ExecutorSetup& setup);
std::unique_ptr<Computation> adjoint_projection(const ExecutorSetup& setup);

}  // namespace ctrecon::cpu
