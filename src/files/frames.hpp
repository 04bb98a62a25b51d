#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/streams.hpp"

namespace ctrecon {

/// Images of one size in files, whatever their format. Making one reads no pixels.
class Frames : public Source {
 public:
  struct Info {
    Shape shape{};
    bool is_integer = false;
    std::string label{};    ///< such as "/exchange/data in scan.h5"
    std::string type{};     ///< such as "big-endian uint16"
    std::string storage{};  ///< such as "chunks of 1 x 256 x 256, deflate"
    double fill = 0;        ///< what a sample reads as if it was never written
    std::string warning{};
  };

  const Info& info() const { return info_; }
  const Shape& shape() const { return info_.shape; }
  const std::string& label() const { return info_.label; }
  /// For a message.
  virtual std::string name_of(Index frame) const { return "frame " + std::to_string(frame) + " of " + label(); }
  /// Those in which all that was read so far is zeros, if it watches for them.
  virtual std::vector<Index> seen_as_zeros() const { return {}; }
  /// So that those are judged by the rows that are read from now on.
  virtual void forget_what_was_seen() const {}
  /// Those that hold its pixels.
  virtual std::vector<std::filesystem::path> files() const = 0;
  /// Throws InputError if reading those frames would fail, or would return pixels that nobody wrote. It reads none.
  virtual void check_complete(Range frames) const = 0;

 protected:
  Info info_;
};

using SharedFrames = std::shared_ptr<const Frames>;

/// Only these, which rise.
SharedFrames picked(SharedFrames frames, std::vector<Index> indices);

/// The frames of an array that holds sinograms: [row, frame, column].
SharedFrames from_sinograms(SharedFrames sinograms);

/// Frames whose size is known but whose files are not there. Reading or checking them throws the problem.
SharedFrames missing_frames(const Shape& shape, std::string label, std::string problem);

/// The same frames, but reading from one that is all NaN or all the fill value, or all zeros if `zeros_are_blank`,
/// throws InputError. That is how a file shows what was never written. In the remedy, {0} is the frame.
SharedFrames refusing_blanks(SharedFrames frames, bool zeros_are_blank, std::string remedy);

}  // namespace ctrecon
