#include "calibration/metal_reconstruction.hpp"

#include <cmath>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "calibration/metal_voxels.hpp"
#include "corrections/metal_copy.hpp"
#include "ctrecon/solvers.hpp"
#include "engine/arrays.hpp"
#include "geometry/beam.hpp"
#include "geometry/coverage.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {
namespace {

/// Returns the number of rows that must be added at either end of the detector, so that every view sees all voxels
/// of the field of view. Without them, the cones at its ends would come out too light.
Index rows_to_repeat(const Geometry& geometry) {
  if (is_parallel(geometry.beam()) || geometry.rows() == 1) return 1;
  const Geometry about_z = Trajectory(geometry).geometry;
  const double radius = Coverage(about_z).field_of_view_radius() / about_z.views().front().source.head<2>().norm();
  const double nearness = std::min(radius, 0.5);
  return 1 + static_cast<Index>(std::ceil(static_cast<double>(geometry.rows()) / 2 * nearness / (1 - nearness)));
}

Geometry with_repeated_rows(const Geometry& geometry) {
  return geometry.with_views(geometry.rows() + 2 * rows_to_repeat(geometry), geometry.columns(), geometry.views());
}

/// Delivers line integrals with their first and last row repeated.
class RepeatedRows final : public Source {
 public:
  RepeatedRows(const Array& line_integrals, Index repeats) : line_integrals_(line_integrals), repeats_(repeats) {}

  Storage storage() const override { return {.parallel = true, .in_memory = true}; }
  void read(const Box& box, void* samples) const override {
    const Box all = whole(line_integrals_.shape());
    for (const Box& row : contiguous_pieces(box, box.x.size())) {
      const Index from = std::clamp<Index>(row.y.begin - repeats_, 0, all.y.end - 1);
      std::copy_n(line_integrals_.data() + all.offset(box.x.begin, from, row.z.begin), box.x.size(),
                  static_cast<float*>(samples) + box.offset(row));
    }
  }

 private:
  const Array& line_integrals_;
  Index repeats_;
};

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
