#pragma once

#include <memory>

#include "backend/backend.hpp"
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

/// Both arguments must outlive the computation.
std::unique_ptr<Computation> make_computation(const FdkOperation& fdk, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const AdjointOperation& adjoint, const ExecutorSetup& setup);

}  // namespace ctrecon::cpu
