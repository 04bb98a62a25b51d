#pragma once

#include <functional>

#include "geometry/block.hpp"
#include "plan/part.hpp"

namespace ctrecon {

/// A box of a part's input and the part's output, both in the memory of the device that adds the one to the other.
struct Step {
  Part part;
  Box box;
  /// Dense arrays that hold `samples_box`, and so `box`, and `values_box`, and so the part's output.
  const void* samples;
  Box samples_box;
  float* values;
  Box values_box;
  /// The position of `box` among the boxes of its StepInput, which arrive in order, and their number.
  Index box_index = 0;
  Index boxes = 1;

  /// Only if the samples are float32.
  Block<const float> input() const { return {static_cast<const float*>(samples), samples_box, box}; }
  Block<float> output(const Box& within_part) const { return {values, values_box, within_part}; }
};

/// Takes the fraction of a step that is done or enqueued. False if the run has failed, and the rest may be left.
using Pace = std::function<bool(double fraction)>;

}  // namespace ctrecon
