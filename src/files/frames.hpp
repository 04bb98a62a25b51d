#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/streams.hpp"

namespace ctrecon {

/// A stack of equally sized images that is stored in files of any format. Opening a stack reads no pixels.
class Frames : public Source {
 public:
  struct Info {
    Shape shape{};
    bool is_integer = false;
    std::string label{};    ///< such as "/exchange/data in scan.h5"
    std::string type{};     ///< such as "big-endian uint16"
    std::string storage{};  ///< such as "chunks of 1 x 256 x 256, deflate"
    double fill = 0;        ///< the value that an unwritten sample reads as
    std::string warning{};
  };

  const Info& info() const { return info_; }
  const Shape& shape() const { return info_.shape; }
  const std::string& label() const { return info_.label; }
  /// Returns the name of one frame, for use in a message.
  virtual std::string name_of(Index frame) const { return "frame " + std::to_string(frame) + " of " + label(); }
  /// Returns the frames in which every sample read so far was zero. Only refusing_blanks() keeps track of them.
  virtual std::vector<Index> seen_as_zeros() const { return {}; }
  /// Resets seen_as_zeros(), which then depends only on the rows that are read from now on.
  virtual void forget_what_was_seen() const {}
  /// Returns the bytes that a frame takes in its file, if it is compressed on its own. The call decodes no pixels.
  virtual std::optional<Index> compressed_bytes(Index /*frame*/) const { return std::nullopt; }
  /// Returns the files that hold the pixels.
  virtual std::vector<std::filesystem::path> files() const = 0;
  /// Throws InputError if reading `frames` would fail, or would return pixels that were never written. The check
  /// itself reads no pixels.
  virtual void check_complete(Range frames) const = 0;

 protected:
  Info info_;
};

using SharedFrames = std::shared_ptr<const Frames>;

/// Returns the frames with the given indices, which must be in ascending order.
SharedFrames picked(SharedFrames frames, std::vector<Index> indices);

/// Presents a stack of sinograms, stored as [row, frame, column], as frames.
SharedFrames from_sinograms(SharedFrames sinograms);

/// Stands in for frames whose shape is known but whose files are unusable. Reading or checking them throws
/// InputError with `problem` as the message.
SharedFrames missing_frames(const Shape& shape, std::string label, std::string problem);

/// Wraps frames so that reading a blank one throws InputError, because a blank frame was probably never written. A
/// frame is blank if it is all NaN, all the fill value or, with `zeros_are_blank`, all zeros. The message ends with
/// `remedy`, in which {0} stands for the frame's index.
SharedFrames refusing_blanks(SharedFrames frames, bool zeros_are_blank, std::string remedy);

}  // namespace ctrecon
