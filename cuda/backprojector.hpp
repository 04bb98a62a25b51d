#pragma once

#include <memory>

#include "computation.hpp"
#include "fdk/view_batch.hpp"
#include "filter_kernels.hpp"

namespace ctrecon::cuda {

/// One of the Kernels, with the memory in which it takes filtered views. Every call needs the context current.
class Backprojector {
 public:
  virtual ~Backprojector() = default;

  /// Where the filter is to put the step's views.
  virtual FilterOutput begin(const Step& step) = 0;
  /// Enqueues adding them, once the step's last quarter is filtered. `batch` is its first quarter's.
  virtual void add(const Step& step, const Batch& batch, const KernelVoxels& voxels) = 0;
};

/// For the kernel that the buffers name.
std::unique_ptr<Backprojector> make_backprojector(const FdkOperation& fdk, const Workplace& workplace);

}  // namespace ctrecon::cuda
