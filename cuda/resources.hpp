#pragma once

#include <cstddef>
#include <thread>
#include <utility>

#include "base/stopwatch.hpp"
#include "context.hpp"

namespace ctrecon::cuda {

/// The sole owner of a CUDA handle. It remembers the handle's context, so any thread may destroy it. The context
/// must outlive it.
template <class Handle, auto destroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Context& context, Handle handle) : context_(&context), handle_(handle) {}
  Owned(Owned&& other) noexcept : context_(std::exchange(other.context_, nullptr)), handle_(other.handle_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (context_ != nullptr) context_->while_current([this] { destroy(handle_); });
  }

  Handle get() const { return handle_; }

 private:
  const Context* context_ = nullptr;
  Handle handle_{};
};

using DeviceMemory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

/// Makes resources in a context, which must be current. It calls `before_each` before it makes each one.
class Allocator {
 public:
  explicit Allocator(const Context& context, std::function<void()> before_each = {})
      : context_(context), before_each_(std::move(before_each)) {}

  const Context& context() const { return context_; }

  /// `create` takes a pointer to the handle and returns a status.
  template <class Owner, class Create>
  Owner make(const char* doing, Create create) const {
    if (before_each_) before_each_();
    decltype(Owner().get()) handle{};
    check(create(&handle), doing);
    return {context_, handle};
  }

  /// Returns a null pointer for 0 bytes.
  DeviceMemory device_memory(Index bytes) const {
    if (bytes == 0) return {};
    return make<DeviceMemory>("allocating GPU memory", [&](void** memory) { return cudaMalloc(memory, bytes); });
  }
  PinnedMemory pinned_memory(Index bytes) const {
    return make<PinnedMemory>("pinning host memory", [&](void** memory) { return cudaMallocHost(memory, bytes); });
  }
  /// Makes a stream that does not synchronize with the default stream.
  Stream stream() const {
    return make<Stream>("creating a stream", [](cudaStream_t* stream) {
      return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
    });
  }
  /// Makes an event for which a waiting thread sleeps, and so leaves its core to other threads.
  Event event(unsigned flags = cudaEventDisableTiming) const {
    return make<Event>("creating an event", [&](cudaEvent_t* event) {
      return cudaEventCreateWithFlags(event, flags | cudaEventBlockingSync);
    });
  }

 private:
  const Context& context_;
  std::function<void()> before_each_;
};

inline void record(const Event& event, const Stream& stream) {
  check(cudaEventRecord(event.get(), stream.get()), "recording an event");
}

/// Waits for an event, and returns at once if the event was never recorded. Waking a thread can take a tenth of a
/// small job's time, so this polls for a moment before it sleeps.
inline void wait_for(const Event& event) {
  constexpr double kPollSeconds = 3e-3;
  const Stopwatch stopwatch;
  cudaError_t status = cudaErrorNotReady;
  while ((status = cudaEventQuery(event.get())) == cudaErrorNotReady && stopwatch.seconds() < kPollSeconds) {
    std::this_thread::yield();
  }
  check(status == cudaErrorNotReady ? cudaEventSynchronize(event.get()) : status, "computing or copying");
}

inline void wait_for(const Event& event, const Stream& waiting) {
  check(cudaStreamWaitEvent(waiting.get(), event.get()), "ordering two streams");
}

/// Waits for `end`, and returns the seconds between the two events, which must have timing enabled.
inline double seconds_between(const Event& start, const Event& end) {
  wait_for(end);
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "reading a timer");
  return milliseconds / 1e3;
}

/// Describes a box within a dense array of floats, in the form that CUDA's 3D copies take.
inline cudaPitchedPtr pitched(const float* array, const Box& array_box, const Box& box) {
  const std::size_t line_bytes = array_box.x.size() * sizeof(float);
  return {const_cast<float*>(array) + array_box.offset(box), line_bytes, line_bytes,
          static_cast<std::size_t>(array_box.y.size())};
}

inline cudaExtent extent_in_bytes(const Box& box) {
  return {box.x.size() * sizeof(float), static_cast<std::size_t>(box.y.size()),
          static_cast<std::size_t>(box.z.size())};
}

}  // namespace ctrecon::cuda
