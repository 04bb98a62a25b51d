#pragma once

#include <vector>

#include "base/box.hpp"
#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Describes a reduced copy of a scan. Each of its values is the mean line integral of a bin of pixels, in one view
/// or over an arc of views.
struct Reduction {
  /// The views, in the order of the copy. They must ascend if the copy has arcs.
  std::vector<Index> views;
  /// Rows and columns at the end that do not fill a bin are left out.
  Range rows;
  Index bin_rows = 1;
  Index bin_columns = 1;
  /// If this is not 0, the views are cut into so many arcs of about equal length, and the copy has one frame for
  /// each arc. There must be at least as many views.
  Index arcs = 0;

  /// Returns the shape of the copy of a scan with so many columns.
  Shape shape(Index columns) const {
    return {arcs > 0 ? arcs : std::ssize(views), rows.size() / bin_rows, columns / bin_columns};
  }
  /// Returns the geometry of the copy, which must have no arcs.
  Geometry geometry(const Geometry& scan) const;
};

/// A reduced copy without arcs, in which all corrections before the one that is being estimated have been made.
struct ReducedScan {
  Reduction reduction;
  Geometry geometry;
  Array line_integrals;
};

/// Returns a view whose detector is cropped to the columns and rows of `kept`, and then binned.
View binned_view(const View& view, const Box& kept, const Shape& scan, Index bin_columns, Index bin_rows);

/// Returns the indices of up to `count` views, spread evenly over the scan.
std::vector<Index> spread_views(Index views, Index count);

}  // namespace ctrecon
