#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "engine/step.hpp"
#include "launch.hpp"
#include "ring.hpp"

namespace ctrecon::cuda {

/// What an executor lends its computation.
struct Workplace {
  const Allocator& allocator;
  const ExecutorSetup& setup;
  const Stream& stream;

  /// `enqueue` takes the stream.
  template <class Enqueue>
  void launch(Enqueue enqueue) const {
    cuda::launch(allocator.context(), setup, [&] { enqueue(stream.get()); });
  }
};

/// What one operation does with a step that is on the GPU. Every call needs the context current.
class Computation {
 public:
  virtual ~Computation() = default;

  /// Before the first step of each part, if the executor uploads anything.
  virtual void upload_tables(const Part& /*part*/, Ring& /*uploads*/) {}
  /// Enqueues it.
  virtual void add(const Step& step, const Pace& pace) = 0;
  /// The samples that were not finite, and were repaired, since the last call. It may wait.
  virtual RowCounts take_non_finite() { return {}; }
};

/// The operation must outlive the computation.
std::unique_ptr<Computation> make_computation(const FdkOperation& fdk, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const AdjointOperation& adjoint, const Workplace& workplace);

}  // namespace ctrecon::cuda
