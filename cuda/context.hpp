#pragma once

#include <functional>
#include <optional>

#include "base/box.hpp"
#include "check.hpp"

namespace ctrecon::cuda {

/// A card's primary context, which the caller's CUDA code shares, or a green context on some of its
/// multiprocessors.
class Context {
 public:
  /// `multiprocessors` is in whole groups, and wraps around if it passes the card's last one.
  explicit Context(int gpu, std::optional<Range> multiprocessors = std::nullopt);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// It does not wait for the default stream. Call it within a Scope.
  cudaStream_t create_stream() const;

  /// Makes the context current on this thread, and then puts back whatever was.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

  /// For destructors: runs `release` within the context, unless the context is lost.
  void while_current(const std::function<void()>& release) const noexcept;

 private:
  void confine_to(Range multiprocessors);
  void release() noexcept;

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
#if CUDA_VERSION >= 12050
  CUgreenCtx green_ = nullptr;
#endif
};

}  // namespace ctrecon::cuda
