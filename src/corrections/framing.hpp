#pragma once

#include <memory>

#include "ctrecon/scan.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// A Framing, checked against the stored frames.
struct Selection {
  /// Throws InputError.
  Selection(const Framing& given, const Shape& stored);

  /// The same pixels and no crop, of `frames` other images such as flats.
  Selection uncropped(std::optional<Index> frames = std::nullopt) const;
  /// Before binning, and after.
  Shape kept_shape() const { return {ceil_div(kept.z.size(), framing.view_step), kept.y.size(), kept.x.size()}; }
  Shape binned_shape() const;
  Index stored_view(Index view) const { return kept.z.begin + view * framing.view_step; }
  /// Where a position among the binned columns lies on the whole detector, and the reverse.
  double detector_column(double binned) const;
  double binned_column(double on_detector) const;

  /// Each takes that of the whole detector and all views.
  CircularOrbit of(CircularOrbit orbit) const;
  Geometry of(const Geometry& geometry) const;
  /// An image of the whole detector, or none.
  std::vector<float> cropped(const std::vector<float>& image) const;

  Framing framing;
  /// After the transposition.
  Shape oriented;
  /// Within that. z holds the first to the last view, between which it steps.
  Box kept;
};

/// The kept samples in their stored type, not yet binned. It is `stored` itself if that changes nothing.
std::shared_ptr<const Source> selected(std::shared_ptr<const Source> stored, const Selection& selection);

}  // namespace ctrecon
