#include "corrections/metal_copy.hpp"

#include <Eigen/Geometry>

#include "geometry/beam.hpp"
#include "geometry/trajectory.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns whether the beam and the detector's normal both climb by over 10 degrees in some view. The model of the
/// metal is made of level slices, and so suits only beams that cross z.
bool has_slanted_views(const Geometry& geometry) {
  constexpr double kSineOfSlant = 0.174;
  return std::ranges::any_of(geometry.views(), [&](const View& view) {
    return std::abs(middle_direction(view, geometry.beam()).z()) > kSineOfSlant &&
           std::abs(view.column_step.cross(view.row_step).normalized().z()) > kSineOfSlant;
  });
}

}  // namespace

Reduction reduction_for_metal(const Geometry& geometry) {
  constexpr double kMostVoxels = 2.4e7;
  const Eigen::Array3d size = grid_for_metal(geometry).size().cast<double>();
  const bool is_helix = Trajectory(geometry).travels();
  const double turns = is_helix ? size.z() / static_cast<double>(geometry.rows()) : 1;
  for (Index bin = 1;; ++bin) {
    const Index bin_rows = std::min(bin, geometry.rows());
    const double width = size.x() / static_cast<double>(bin);
    const double voxels = width * width * size.z() / static_cast<double>(bin_rows);
    const double views =
        std::min(static_cast<double>(geometry.views().size()), turns * std::max(1.4 * width, 360.0));
    // The solver for a helix takes about as long as 40 FDKs.
    const double updates = voxels * views / turns * (is_helix ? 40 : 1);
    if (bin < geometry.columns() && (voxels > kMostVoxels || updates > kMostMetalUpdates)) continue;
    return {
        spread_views(std::ssize(geometry.views()), static_cast<Index>(views)), {0, geometry.rows()}, bin_rows, bin};
  }
}

Grid grid_for_metal(const Geometry& geometry) {
  // The trace is interpolated along the rows, which must therefore cross the axis.
  constexpr double kMostSkew = 45;
  try {
    if (has_slanted_views(geometry))
      throw InputError("this scan is a laminography, or turns about an axis that is over 10 degrees from z");
    if (largest_skew(Trajectory(geometry).geometry) > kMostSkew)
      throw InputError(
          with_option_names("the detector's rows run along the axis; turn the frames with `transpose`"));
    return field_of_view(geometry);
  } catch (const InputError& error) {
    refuse_metal(error);
  }
}

Box largest_prior_box(const Shape& shape) {
  const Index margin = shape[2] / 12;
  return {{-margin, shape[2] + margin}, {-margin, shape[1] + margin}, {0, shape[0]}};
}

MetalModel outline_of_metal(const Geometry& geometry) {
  const Reduction reduction = reduction_for_metal(geometry);
  const Grid grid = grid_for_metal(reduction.geometry(geometry));
  const ByteTable full(whole(grid.shape()));
  return {grid, reduction.bin_columns, full, full, full, ByteTable(largest_prior_box(grid.shape()))};
}

void refuse_metal(const InputError& cause) {
  throw InputError(format_message(
      "`metal` needs a circle that fdk can reconstruct, or a helix, in order to find the metal; leave it out ({})",
      cause.what()));
}

}  // namespace ctrecon
