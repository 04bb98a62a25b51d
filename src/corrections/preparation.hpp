#pragma once

// The pass before the loop: it reads the flats and a sample of the frames, and turns options into a Correction.

#include "base/stop_token.hpp"
#include "corrections/correction.hpp"
#include "corrections/framing.hpp"

namespace ctrecon {

/// Stored images with their count. They have the frames' size.
struct Stack {
  std::shared_ptr<const Source> images{};
  Index count = 0;
};

/// What a format hands over, whatever it is.
struct RawScan {
  std::shared_ptr<const Source> frames;
  Selection selection;
  Values values = Values::line_integrals;
  /// Each is empty unless it is used.
  Stack flats{};
  Stack darks{};
  std::optional<double> open_beam{};
  Corrections corrections{};

  /// The normalization differs from pixel to pixel.
  bool has_flat_images() const { return flats.images || darks.images; }
  /// There is more to do than the Normalization, which a device can apply itself.
  bool is_corrected_on_host() const;
  /// Throws InputError for corrections that make no sense for it. It reads no pixels.
  void check() const;
};

struct Preparation {
  NoticeCallback on_notice{};
  StopToken stop{};
  /// The binned rows that will be read. By default all.
  std::optional<Range> rows{};
};

/// For the selected frames.
Correction prepare(const RawScan& scan, const Preparation& preparation);

}  // namespace ctrecon
