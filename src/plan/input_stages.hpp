#pragma once

#include "base/box.hpp"

namespace ctrecon {

struct Device;

/// Declares all that the planner and the engine know about the stages through which a device passes a source's
/// samples. The operation gets float32 values, and counts its input in the pixels that leave the last stage.
class InputStages {
 public:
  virtual ~InputStages() = default;

  /// Returns the box of the source that a box of the operation's input needs.
  virtual Box stored(const Box& input) const = 0;
  /// Returns the box of the corrected frames that it needs. The two differ only if the frames are resampled.
  virtual Box corrected(const Box& input) const = 0;
  /// Returns the largest stored box that any box of this shape needs.
  virtual Shape stored_shape(const Shape& input) const = 0;
  /// Returns whether a few rows of the input need all rows of the stored frames.
  virtual bool takes_whole_frames() const = 0;
  /// Returns the device's memory for the scratch space and the tables of steps of this shape.
  virtual Index device_bytes(const Shape& step, const Device& device) const = 0;
  /// Returns the time for one stored sample, as a multiple of the time that the device takes to copy one.
  virtual double cost() const = 0;
  /// Returns the length of the rows in which bad samples are counted.
  virtual Index counted_columns() const = 0;
};

}  // namespace ctrecon
