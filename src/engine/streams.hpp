#pragma once

#include "base/box.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

/// A caller's cudaStream_t. Null is the default stream.
using GpuStream = void*;

/// Provides boxes of a job's input. Any thread may call it at any time.
class Source {
 public:
  virtual ~Source() = default;

  virtual Storage storage() const = 0;
  /// Reads the box into `samples`, a dense array in host memory that holds only the box. The values have the type
  /// storage().type.
  virtual void read(const Box& box, void* samples) const = 0;
  /// Returns the whole array if storage().gpu is set.
  virtual const float* gpu_array() const { return nullptr; }
};

/// Receives finished boxes of a job's output. The boxes are disjoint, and arrive in any order and from any thread.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual Storage storage() const = 0;
  /// `values` is a dense array in host memory that holds only the box.
  virtual void write(const Box& box, const float* values) = 0;
  /// Returns the whole array if storage().gpu is set.
  virtual float* gpu_array() { return nullptr; }
  /// Returns whether write() adds to the values that are already there. If so, work in gpu_array() must also add.
  virtual bool adds() const { return false; }
};

}  // namespace ctrecon
