#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "engine/step.hpp"

namespace ctrecon::cpu {

/// The part of a CPU executor that differs between operations. It computes steps on the device's threads.
class Computation {
 public:
  virtual ~Computation() = default;

  /// Adds a step's input to its output. A step can take many seconds, so this calls `pace` several times a second.
  virtual void add(const Step& step, const Pace& pace) = 0;
  /// Returns the counts of bad samples since the last call.
  virtual RowCounts take_bad_samples() { return {}; }
};

/// Both arguments must outlive the computation.
std::unique_ptr<Computation> make_computation(const FdkOperation& fdk, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const AdjointOperation& adjoint, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const FootprintForward& forward, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const FootprintAdjoint& adjoint, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const CopyOperation& copy, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const FilterOperation& filter, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const FdkAdjoint& adjoint, const ExecutorSetup& setup);
std::unique_ptr<Computation> make_computation(const PlanarOperation& planar, const ExecutorSetup& setup);

}  // namespace ctrecon::cpu
