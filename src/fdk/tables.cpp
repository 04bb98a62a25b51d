#include "fdk/tables.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "fdk/orbit.hpp"
#include "fdk/ramp.hpp"
#include "geometry/fan.hpp"

namespace ctrecon {
namespace {

double orbit_radius(const View& view, const Grid& /*grid*/) { return view.source.head<2>().norm(); }

void check_source_stays_outside(const Geometry& geometry, const Grid& grid, const Job& job) {
  for (Index view = 0; view < job.views(); ++view) {
    if (job.perspective.lies_ahead(view)) continue;
    const Eigen::Vector3d extent = grid.size().cast<double>().cwiseProduct(grid.voxel_size());
    throw InputError(
        fmt::format("the volume, {:.4g} x {:.4g} x {:.4g} mm about ({:.4g}, {:.4g}, {:.4g}), reaches the source's "
                    "path, {:.4g} mm "
                    "from the axis; all lengths are mm, so check --sod, --voxel-size, --size and --volume-center",
                    extent.x(), extent.y(), extent.z(), grid.center().x(), grid.center().y(), grid.center().z(),
                    geometry.views()[view].source.head<2>().norm()));
  }
}

/// For a flat detector at distance D along its normal n, with the source at radius R and columns t apart, a view
/// that stands for `arc` radians has the scale arc * D / (R t). Lengths along the row count in the orbit's plane.
ViewWeights weights_of(const View& view, double arc, const Box& scan) {
  const SourceFrame frame(view);
  const Eigen::Vector3d normal = frame.column_step.cross(frame.row_step).normalized();
  const double distance = std::abs(normal.dot(frame.middle_ray)) * normal.head<2>().norm();
  const Eigen::Vector3d ray =
      frame.middle_ray + middle_offset(scan.x) * frame.column_step + middle_offset(scan.y) * frame.row_step;

  ViewWeights weights{};
  Eigen::Vector3f::Map(weights.middle_ray) = (ray / frame.radius).cast<float>();
  Eigen::Vector3f::Map(weights.column_step) = (frame.column_step / frame.radius).cast<float>();
  Eigen::Vector3f::Map(weights.row_step) = (frame.row_step / frame.radius).cast<float>();
  weights.scale = static_cast<float>(arc * distance / (frame.radius * frame.column_step.head<2>().norm()));
  return weights;
}

/// A blend twice as wide as the side that is seen once is smooth, and leaves the rest at its lowest noise.
Redundancy redundancy_of(const Fan& fan) {
  const double width = std::min(fan.overlap, 2 * (fan.wide - fan.narrow));
  return {static_cast<float>(fan.wide_sign), static_cast<float>(fan.overlap - width),
          static_cast<float>(1 / width)};
}

/// The ramp spreads each row past its short edge, and voxels that only the long side sees fall there half the time.
Range columns_with_mirror_image(const Fan& fan, Index columns) {
  const auto extra = std::min(static_cast<Index>(std::ceil((fan.wide - fan.overlap) / fan.pixel)), columns);
  return fan.wide_at_last_column ? Range{-extra, columns} : Range{0, columns + extra};
}

}  // namespace

FdkTables::FdkTables(const Geometry& geometry, const Grid& grid, const FdkOptions& options) {
  if (!(options.cutoff > 0 && options.cutoff <= 1)) {
    throw InputError(fmt::format("--cutoff is {}, but must be above 0 and at most 1", options.cutoff));
  }
  if (geometry.beam() == Beam::parallel) {
    throw InputError("fdk needs a cone beam, but this one is parallel; reconstruct it with iterate");
  }
  const Fan fan(geometry);
  check_orbit(geometry, options.on_notice);
  const std::vector<double> arcs = arcs_of_views(geometry, options.on_notice);

  job.volume = whole(grid.shape());
  job.scan = whole(geometry.shape());
  job.perspective = Perspective(geometry, grid, orbit_radius);
  check_source_stays_outside(geometry, grid, job);
  if (options.mask == Mask::fov) {
    job.mask = cylinder_in(grid, fan.field_of_view_radius);
  }
  for (std::size_t i = 0; i < arcs.size(); ++i)
    weights.push_back(weights_of(geometry.views()[i], arcs[i], job.scan));

  job.filtered_columns = job.scan.x;
  if (fan.wide - fan.narrow >= fan.pixel) {
    redundancy = redundancy_of(fan);
    job.filtered_columns = columns_with_mirror_image(fan, geometry.columns());
  }
  if (part_of(job, job.volume).input.empty()) {
    notify(options.on_notice,
           "the volume lies outside the field of view, so it will be all zeros; check --volume-center, which is in "
           "mm");
  }
  job.fft_length = fft_length_for(job.filtered_columns.size());
  spectrum = ramp_spectrum(options.filter, options.cutoff, job.fft_length);
}

}  // namespace ctrecon
