#pragma once

#include <functional>

#include "geometry/block.hpp"
#include "plan/part.hpp"

namespace ctrecon {

/// A box of a part's input, and the part's output to which it is added. Both lie in the memory of the device.
struct Step {
  Part part;
  Box box;
  /// `samples` is a dense array of `samples_box`, which contains `box`. `values` is a dense array of `values_box`,
  /// which contains the part's output.
  const void* samples;
  Box samples_box;
  float* values;
  Box values_box;
  /// The position of `box` among the boxes of its StepInput, which arrive in order, and their number.
  Index box_index = 0;
  Index boxes = 1;

  /// Call it only if the samples are float32.
  Block<const float> input() const { return {static_cast<const float*>(samples), samples_box, box}; }
  Block<float> output(const Box& within_part) const { return {values, values_box, within_part}; }
};

/// Is told the fraction of a step that is done or enqueued. Returns false if the run has failed, so that the rest
/// of the step may be skipped.
using Pace = std::function<bool(double fraction)>;

}  // namespace ctrecon
