#pragma once

#include <memory>

#include "corrections/stages/orientation.hpp"
#include "ctrecon/scan.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// A Framing that has been checked against the shape of the stored frames, with all its ranges resolved.
struct Selection {
  /// Throws InputError if the crop, the binning or the views do not fit the frames.
  Selection(const Framing& given, const Shape& stored);

  /// Returns a selection with the same orientation, but without the crop and the binning. With `frames`, it selects
  /// all images of another stack of that length, such as the flats.
  Selection uncropped(std::optional<Index> frames = std::nullopt) const;
  Orientation orientation() const { return {framing.transpose, framing.flip_rows, framing.flip_columns}; }
  /// Returns the selection of the same samples as they are stored.
  Selection unoriented() const;
  /// These return the shape of the selected samples before and after binning.
  Shape kept_shape() const { return {ceil_div(kept.z.size(), framing.view_step), kept.y.size(), kept.x.size()}; }
  Shape binned_shape() const;
  Index stored_view(Index view) const { return kept.z.begin + view * framing.view_step; }
  /// These convert a column of the binned frames to a column of the whole detector, and back.
  double detector_column(double binned) const;
  double binned_column(double on_detector) const;

  /// These take the orbit or the geometry of the whole detector and all views, and return that of the binned
  /// selection.
  CircularOrbit of(CircularOrbit orbit) const;
  Geometry of(const Geometry& geometry) const;
  /// Crops an image of the whole detector. An empty image stays empty.
  std::vector<float> cropped(const std::vector<float>& image) const;

  Framing framing;
  /// The shape of the stored frames after any transposition.
  Shape oriented;
  /// The kept samples within `oriented`. Its z range spans the selected views, of which every view_step-th is kept.
  Box kept;
};

/// Returns a source of the kept samples in their stored type, not yet binned. If the selection changes nothing, it
/// returns `stored` itself.
std::shared_ptr<const Source> selected(std::shared_ptr<const Source> stored, const Selection& selection);

/// Returns a source of the same samples as they are stored, for a device that orients them itself.
std::shared_ptr<const Source> selected_as_stored(std::shared_ptr<const Source> stored, const Selection& selection);

}  // namespace ctrecon
