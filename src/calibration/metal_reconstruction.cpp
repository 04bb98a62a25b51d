#include "calibration/metal_reconstruction.hpp"

#include "base/notice.hpp"
#include "base/units.hpp"
#include "calibration/metal_voxels.hpp"
#include "calibration/repeated_rows.hpp"
#include "corrections/metal_copy.hpp"
#include "ctrecon/solvers.hpp"
#include "engine/arrays.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {
namespace {

Geometry with_repeated_rows(const Geometry& geometry) {
  return geometry.with_views(geometry.rows() + 2 * rows_to_repeat(geometry), geometry.columns(), geometry.views());
}

/// Returns the host memory for the buffers of FDK or of the projector. It follows from the geometry alone, so that
/// the user's limit cannot change the estimate.
Index coarse_buffer_bytes(const Geometry& geometry) {
  return (whole(grid_for_metal(geometry).shape()).count() + whole(geometry.shape()).count() / 2) * kFloatBytes +
         4 * kMiB;
}

}  // namespace

Index CoarseReconstruction::host_bytes(const Geometry& geometry) {
  const Index values = whole(grid_for_metal(geometry).shape()).count() + whole(geometry.shape()).count();
  // The solver for a helix keeps three more of each.
  return coarse_buffer_bytes(geometry) + (Trajectory(geometry).travels() ? 3 * values * kFloatBytes : 0);
}

CoarseReconstruction::CoarseReconstruction(const Geometry& geometry, const StopToken& stop)
    : geometry_(geometry), grid_(grid_for_metal(geometry)), stop_(stop) {
  if (Trajectory(geometry).travels()) return;
  try {
    fdk_.emplace(with_repeated_rows(geometry), grid_,
                 FdkOptions{.filter = Filter::shepp_logan,
                            .mask = Mask::cylinder,
                            .devices = "cpu",
                            .host_memory = coarse_buffer_bytes(geometry),
                            .on_progress = stop.as_progress_callback(),
                            .on_notice = drop_notice});
  } catch (const InputError& error) {
    refuse_metal(error);
  }
}

void CoarseReconstruction::operator()(const Array& line_integrals, Array& volume) {
  if (fdk_) {
    HostArraySink sink(volume.data(), volume.shape());
    fdk_->run(RepeatedRows(line_integrals, rows_to_repeat(geometry_)), sink);
  } else {
    solve_helix(line_integrals, volume);
  }
}

void CoarseReconstruction::solve_helix(const Array& line_integrals, Array& volume) const {
  Projector projector(grid_, geometry_,
                      {.devices = "cpu", .host_memory = coarse_buffer_bytes(geometry_), .on_notice = drop_notice});
  std::fill_n(volume.data(), volume.size(), 0.0F);
  solve(projector, line_integrals, volume,
        {.method = Method::os_sart,
         .iterations = 3,
         .non_negative = true,
         .on_progress = stop_.as_progress_callback()});
}

}  // namespace ctrecon
