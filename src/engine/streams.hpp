#pragma once

#include "base/box.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

/// A caller's cudaStream_t. Null is the default stream.
using GpuStream = void*;

/// Hands out windows of a job's input. Any thread may call it at any time.
class Source {
 public:
  virtual ~Source() = default;

  virtual Storage storage() const = 0;
  /// Fills `samples`, in host memory, with the box alone: dense, and of type storage().type.
  virtual void read(const Box& box, void* samples) const = 0;
  /// The whole array, if storage().gpu is set.
  virtual const float* gpu_array() const { return nullptr; }
};

/// Takes finished boxes of a job's output: disjoint, in any order, from any thread at any time.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual Storage storage() const = 0;
  /// `values`, in host memory, holds the box alone.
  virtual void write(const Box& box, const float* values) = 0;
  /// The whole array, if storage().gpu is set.
  virtual float* gpu_array() { return nullptr; }
  /// Whether write() adds to the values that are there, as work in gpu_array() then must.
  virtual bool adds() const { return false; }
};

}  // namespace ctrecon
