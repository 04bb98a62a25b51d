#include "devices/array_streams.hpp"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "devices/gpus.hpp"
#include "engine/arrays.hpp"

namespace ctrecon {
namespace {

/// Asks the kernel, so that a pointer to GPU memory costs no crash and the question no start of CUDA.
bool host_cannot_read(const float* address) {
  float value = 0;
  const iovec to{&value, sizeof value};
  const iovec from{const_cast<float*>(address), sizeof value};
  return ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

void check_array(ConstArrayView array, const Shape& expected, const char* what) {
  if (array.data == nullptr) throw InputError(fmt::format("the array of {} is null", what));
  if (array.shape != expected) {
    throw InputError(fmt::format("the array of {} has the shape {} x {} x {}, but must have {} x {} x {}", what,
                                 array.shape[0], array.shape[1], array.shape[2], expected[0], expected[1],
                                 expected[2]));
  }
  if (array.memory == Memory::host && host_cannot_read(array.data)) {
    throw InputError(
        fmt::format("the array of {} is not in host memory; if it is on a GPU, mark it Memory::gpu", what));
  }
}

}  // namespace

std::unique_ptr<Source> array_source(ConstArrayView projections, const Shape& expected) {
  check_array(projections, expected, "projections [view, row, column]");
  if (projections.memory == Memory::gpu) return cuda::array_source(projections);
  return std::make_unique<HostArraySource>(projections.data, projections.shape);
}

std::unique_ptr<Sink> array_sink(ArrayView volume, const Shape& expected) {
  check_array(volume, expected, "voxels [z, y, x]");
  if (volume.memory == Memory::gpu) return cuda::array_sink(volume);
  return std::make_unique<HostArraySink>(volume.data, volume.shape);
}

}  // namespace ctrecon
