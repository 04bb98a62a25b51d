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
  /// Whether a sample was not finite, and was replaced, since the last call.
  virtual bool take_non_finite() { return false; }
};

/// `setup` must outlive each.
std::unique_ptr<Computation> voxel_backprojection(const ExecutorSetup& setup);
std::unique_ptr<Computation> forward_projection(const ExecutorSetup& setup);
std::unique_ptr<Computation> adjoint_projection(const ExecutorSetup& setup);

}  // namespace ctrecon::cpu
