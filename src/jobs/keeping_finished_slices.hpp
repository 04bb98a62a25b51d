#pragma once

#include "base/stopwatch.hpp"
#include "output/volume_output.hpp"

namespace ctrecon {

/// Returns the result of `write`, which writes and commits the volume. If that fails or is stopped, the finished
/// slices are kept for a later run.
template <class Write>
auto keeping_finished_slices(VolumeOutput& volume, const ProgressCallback& on_progress, Write write) {
  try {
    return write();
  } catch (const Cancelled&) {
    // The record of finished slices lags behind the writing, so it gets a moment to catch up.
    constexpr double kSecondsToCatchUp = 0.5;
    volume.abandon(StopToken([since = Stopwatch()] { return since.seconds() >= kSecondsToCatchUp; }));
    throw;
  } catch (...) {
    volume.abandon(StopToken::at_start(on_progress));
    throw;
  }
}

}  // namespace ctrecon
