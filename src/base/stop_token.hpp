#pragma once

#include <functional>

#include "ctrecon/errors.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// Lets the caller stop a step that does not count as progress, such as reading the flats or waiting for the disk.
/// Ask it only on the thread that called the library, because it runs the caller's progress callback.
class StopToken {
 public:
  /// Makes a token that never asks to stop.
  StopToken() = default;
  explicit StopToken(std::function<bool()> stop_requested) : stop_requested_(std::move(stop_requested)) {}

  /// Makes a token for a step before the main loop. It asks `on_progress`, which may be empty, with the fraction 0.
  static StopToken at_start(ProgressCallback on_progress) { return reporting(std::move(on_progress), 0); }
  /// Makes a token for a step after the main loop. It asks `on_progress` with the fraction 1.
  static StopToken at_end(ProgressCallback on_progress) { return reporting(std::move(on_progress), 1); }

  bool stop_requested() const { return stop_requested_ && stop_requested_(); }
  void throw_if_requested(const char* message) const {
    if (stop_requested()) throw Cancelled(message);
  }
  /// Returns a callback for a function that reports progress of its own. The callback ignores that fraction.
  ProgressCallback as_progress_callback() const {
    return [token = *this](double /*fraction*/) { return !token.stop_requested(); };
  }

 private:
  static StopToken reporting(ProgressCallback on_progress, double fraction) {
    if (!on_progress) return {};
    return StopToken([on_progress = std::move(on_progress), fraction] { return !on_progress(fraction); });
  }

  std::function<bool()> stop_requested_;
};

}  // namespace ctrecon
