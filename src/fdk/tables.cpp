#include "fdk/tables.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>

#include "corrections/repair.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "fdk/mask.hpp"
#include "fdk/orbit.hpp"
#include "fdk/ramp.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

double orbit_radius(const View& view, const Grid& /*grid*/) { return view.source.head<2>().norm(); }

void check_source_stays_outside(const Geometry& geometry, const Grid& grid, const Perspective& perspective) {
  for (Index view = 0; view < std::ssize(geometry.views()); ++view) {
    if (perspective.lies_ahead(view)) continue;
    const Eigen::Vector3d extent = grid.size().cast<double>().cwiseProduct(grid.voxel_size());
    throw InputError(format_message(
        "the volume, {:.4g} x {:.4g} x {:.4g} mm about ({:.4g}, {:.4g}, {:.4g}), reaches the source's path, {:.4g} "
        "mm from the axis; all lengths are mm, so check `source_to_axis`, `voxel_size`, `shape` and `center`",
        extent.x(), extent.y(), extent.z(), grid.center().x(), grid.center().y(), grid.center().z(),
        geometry.views()[view].source.head<2>().norm()));
  }
}

/// Returns the weights of a view that stands for `arc` radians. Its scale is arc * D / (R t), for a flat detector
/// at distance D along its normal, a source at radius R and a column pitch t. D and t are projected onto the
/// orbit's plane.
ViewWeights weights_of(const SourceFrame& frame, double arc, double angle, const Box& scan) {
  const Eigen::Vector3d normal = frame.column_step.cross(frame.row_step).normalized();
  const double distance = std::abs(normal.dot(frame.middle_ray)) * normal.head<2>().norm();
  const Eigen::Vector3d ray =
      frame.middle_ray + middle_offset(scan.x) * frame.column_step + middle_offset(scan.y) * frame.row_step;

  ViewWeights weights{};
  Eigen::Vector3f::Map(weights.middle_ray) = (ray / frame.radius).cast<float>();
  Eigen::Vector3f::Map(weights.column_step) = (frame.column_step / frame.radius).cast<float>();
  Eigen::Vector3f::Map(weights.row_step) = (frame.row_step / frame.radius).cast<float>();
  weights.scale = static_cast<float>(arc * distance / (frame.radius * frame.column_step.head<2>().norm()));
  weights.angle = static_cast<float>(angle);
  return weights;
}

/// Each of a row's two tails may take half of the zeros that pad the row for the filter.
Extension extension_of(const Fan& fan, Index columns) {
  const auto wide = static_cast<float>(fan.wide / fan.pixel);
  const auto narrow = static_cast<float>(fan.narrow / fan.pixel);
  const Index longest = (columns - 1) / 2;
  return {{fan.wide_at_last_column ? narrow : wide, fan.wide_at_last_column ? wide : narrow},
          static_cast<float>(longest),
          static_cast<float>(probe_inset(static_cast<int>(columns)))};
}

/// Returns the columns that an offset detector keeps after filtering. The ramp filter spreads each row past its
/// short edge, and voxels that only the long side sees fall there in half of the views.
Range columns_with_mirror_image(const Fan& fan, Index columns) {
  const auto extra = std::min(static_cast<Index>(std::ceil((fan.wide - fan.overlap) / fan.pixel)), columns);
  return fan.wide_at_last_column ? Range{-extra, columns} : Range{0, columns + extra};
}

}  // namespace

FdkTables::FdkTables(const Geometry& geometry, const Grid& grid, const FdkOptions& options) {
  if (!(options.cutoff > 0 && options.cutoff <= 1)) {
    throw InputError(format_message("`cutoff` is {}, but must be above 0 and at most 1", options.cutoff));
  }
  check_orbit(geometry, options.on_notice);
  const Coverage coverage(geometry);
  const Fan& fan = coverage.fan;
  const Weighting chosen(coverage, geometry.beam(), options.on_notice);
  redundancy = chosen.redundancy;
  weighting = chosen.name;
  if (options.extend_rows) extension = extension_of(fan, geometry.columns());

  halo_rows = kRepairRows;
  const Box scan = whole(geometry.shape());
  perspective = Perspective(geometry, grid, orbit_radius);
  check_source_stays_outside(geometry, grid, perspective);
  if (is_fan_beam(geometry, grid)) {
    for (ViewMatrix<double>& matrix : perspective.matrices) std::ranges::fill(matrix.row, 0);
    weighting = "fan beam, " + weighting;
  } else {
    // Repeating the first and the last row gives a voxel its full value up to the detector's very edge.
    perspective.sampled_rows = {-1, geometry.rows() + 1};
  }
  regularity = Regularity(perspective);
  mask = voxels_to_keep(options.mask, grid, geometry, options.on_notice);
  for (std::size_t i = 0; i < chosen.arcs.size(); ++i) {
    weights.push_back(weights_of({geometry.views()[i], geometry.beam()}, chosen.arcs[i], chosen.angles[i], scan));
  }
  filtered_columns = redundancy.wide_sign != 0 ? columns_with_mirror_image(fan, geometry.columns()) : scan.x;
  fft_length = fft_length_for(filtered_columns.size());
  spectrum = ramp_spectrum(options.filter, options.cutoff, fft_length);
}

}  // namespace ctrecon
