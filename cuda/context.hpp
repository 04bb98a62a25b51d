#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "base/box.hpp"
#include "check.hpp"

namespace ctrecon::cuda {

/// A card's primary context, which the caller's CUDA code shares, or a green context on some of its
/// multiprocessors.
class Context {
 public:
  explicit Context(int gpu, std::optional<Range> multiprocessors = std::nullopt);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes the context current on this thread, and restores the previous context at the end of the scope.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

  /// Hold the first lock to launch a kernel, and the second to make or destroy a cuFFT plan. Under
  /// compute-sanitizer, loading a module deadlocks with another thread's launch on the same card.
  std::shared_lock<std::shared_mutex> lock_for_launch() const { return std::shared_lock(card_mutex_); }
  std::unique_lock<std::shared_mutex> lock_for_modules() const { return std::unique_lock(card_mutex_); }

  /// Runs `release` with the context current, or does nothing if the context is lost. It is meant for destructors.
  void while_current(const std::function<void()>& release) const noexcept;

 private:
  std::shared_mutex& card_mutex_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace ctrecon::cuda
