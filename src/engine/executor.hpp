#pragma once

#include <functional>
#include <memory>

#include "engine/row_counts.hpp"
#include "engine/streams.hpp"
#include "plan/buffers.hpp"

namespace ctrecon {

struct Findings {
  double compute_seconds = 0;
  RowCounts non_finite{};
};

/// Counts voxel updates, from any thread. False if the run has failed, and the part's values no longer matter.
using Meter = std::function<bool(double updates)>;

/// A device's buffers and the steps on them. One thread calls begin, add and finish for part after part; another
/// drains finished tiles meanwhile. Any step may throw OutOfMemory or DeviceError, after which the executor is only
/// fit to drain earlier tiles, to give its findings and to be destroyed. The destructor waits for work in flight.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Starts a part at zero in a tile that is not being drained. An executor without tiles works in the sink's
  /// array, and starts from its values if the sink adds.
  virtual void begin(const Part& part, Index tile, Sink& sink) = 0;
  /// Reads and adds one of the part's steps with its quarters, and counts their `updates` on `meter`, which must
  /// outlive the part. It may return while one or two steps are still in flight.
  virtual void add(const StepInput& input, double updates, const Source& source, const Meter& meter) = 0;
  /// No more steps follow.
  virtual void finish() = 0;
  /// Only for a GPU that holds both arrays, in place of drain. The next part comes after the stream's work so far,
  /// and once it is finished, before the stream's later work. No call for that part waits for the GPU.
  virtual void join(GpuStream /*stream*/) {}
  /// Waits for a finished part and writes it.
  virtual void drain(const Part& part, Index tile, Sink& sink) = 0;
  /// Since the last call. Call it when all parts are drained.
  virtual Findings take_findings() = 0;
};

using ExecutorFactory = std::function<std::unique_ptr<Executor>(const Buffers&)>;

}  // namespace ctrecon
