#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "engine/step.hpp"
#include "launch.hpp"
#include "ring.hpp"

namespace ctrecon::cuda {

/// The resources that an executor lends to its computation.
struct Workplace {
  const Allocator& allocator;
  const ExecutorSetup& setup;
  const Stream& stream;

  /// Calls `enqueue` with the stream, through cuda::launch().
  template <class Enqueue>
  void launch(Enqueue enqueue) const {
    cuda::launch(allocator.context(), setup, [&] { enqueue(stream.get()); });
  }
  /// Returns a copy of a table in the GPU's memory. It waits for the copy, so the table may be a temporary one.
  DeviceMemory copy_of(const auto& table) const {
    constexpr const char* kDoing = "copying a table to the GPU";
    const Index bytes = std::ssize(table) * Index{sizeof(table[0])};
    DeviceMemory copy = allocator.device_memory(bytes);
    check(cudaMemcpyAsync(copy.get(), table.data(), bytes, cudaMemcpyHostToDevice, stream.get()), kDoing);
    check(cudaStreamSynchronize(stream.get()), kDoing);
    return copy;
  }
};

/// The part of a GPU executor that differs between operations. The context must be current in every call.
class Computation {
 public:
  virtual ~Computation() = default;

  /// Uploads the part's InputBytes::part_tables. An executor that uploads anything calls it before each part's
  /// first step.
  virtual void upload_tables(const Part& /*part*/, Ring& /*uploads*/) {}
  /// Enqueues adding a step's input, which is already on the GPU, to its output.
  virtual void add(const Step& step, const Pace& pace) = 0;
  /// Prepares one box of a step in one of the Buffers::held_steps slots, without adding it to the output. The
  /// step's samples are then no longer needed. Call it only if Operation::can_hold_steps() is true.
  virtual void hold(const Step& /*step*/, Index /*slot*/) {}
  /// Adds the step that hold() left in the slot to one slab of the part. A slab must take the slots in order.
  virtual void add_held(Index /*slot*/, const Box& /*slab*/) {}
  /// Returns the counts of bad samples since the last call. It may wait for the GPU.
  virtual RowCounts take_bad_samples() { return {}; }
};

/// The operation must outlive the computation.
std::unique_ptr<Computation> make_computation(const FdkOperation& fdk, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const AdjointOperation& adjoint, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const FootprintForward& forward, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const FootprintAdjoint& adjoint, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const CopyOperation& copy, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const FilterOperation& filter, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const FdkAdjoint& adjoint, const Workplace& workplace);
std::unique_ptr<Computation> make_computation(const PlanarOperation& planar, const Workplace& workplace);

}  // namespace ctrecon::cuda
