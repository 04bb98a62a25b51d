#include "calibration/metal_reconstruction.hpp"

#include <cmath>

#include "base/units.hpp"
#include "calibration/metal_voxels.hpp"
#include "corrections/metal_copy.hpp"
#include "ctrecon/solvers.hpp"
#include "geometry/beam.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon {
namespace {

/// The host memory for the buffers of FDK or of the projector. It is fixed, so that the user's limit cannot change
/// the estimate.
constexpr Index kCoarseBufferBytes = 256 * kMiB;

void drop_notice(std::string_view /*message*/) {}

/// Returns the number of rows that must be added at either end of the detector, so that every view sees all voxels
/// of the field of view. Without them, the cones at its ends would come out too light.
Index rows_to_repeat(const Geometry& geometry) {
  if (is_parallel(geometry.beam()) || geometry.rows() == 1) return 1;
  const double radius =
      Coverage(geometry).field_of_view_radius() / geometry.views().front().source.head<2>().norm();
  const double nearness = std::min(radius, 0.5);
  return 1 + static_cast<Index>(std::ceil(static_cast<double>(geometry.rows()) / 2 * nearness / (1 - nearness)));
}

Geometry with_repeated_rows(const Geometry& geometry) {
  return {geometry.rows() + 2 * rows_to_repeat(geometry), geometry.columns(), geometry.views(), geometry.beam()};
}

Array with_repeated_rows(const Array& line_integrals, Index repeats) {
  const Shape& shape = line_integrals.shape();
  Array taller({shape[0], shape[1] + 2 * repeats, shape[2]});
  for_each_voxel(whole({shape[0], taller.shape()[1], 1}), [&](Index /*x*/, Index row, Index view) {
    const Index from = std::clamp<Index>(row - repeats, 0, shape[1] - 1);
    std::copy_n(line_integrals.data() + (view * shape[1] + from) * shape[2], shape[2], &taller(view, row, 0));
  });
  return taller;
}

}  // namespace

Index CoarseReconstruction::host_bytes(const Geometry& geometry) {
  const Index voxels = whole(grid_for_metal(geometry).shape()).count();
  const bool is_helix = helix_travel(geometry) > 0;
  const Index pixels = whole((is_helix ? geometry : with_repeated_rows(geometry)).shape()).count();
  const Index both = (voxels + pixels) * Index{sizeof(float)};
  // The buffers of a small job hold little more than its filtered views and its volume.
  return (is_helix ? 3 * both : pixels * Index{sizeof(float)}) + std::min(3 * both + 4 * kMiB, kCoarseBufferBytes);
}

CoarseReconstruction::CoarseReconstruction(const Geometry& geometry, const StopToken& stop)
    : geometry_(geometry), grid_(grid_for_metal(geometry)), stop_(stop) {
  if (helix_travel(geometry) > 0) return;
  try {
    fdk_.emplace(with_repeated_rows(geometry), grid_,
                 FdkOptions{.filter = Filter::shepp_logan,
                            .mask = Mask::cylinder,
                            .devices = "cpu",
                            .host_memory = kCoarseBufferBytes,
                            .on_progress = stop.as_progress_callback(),
                            .on_notice = drop_notice});
  } catch (const InputError& error) {
    refuse_metal(error);
  }
}

void CoarseReconstruction::operator()(const Array& line_integrals, Array& volume) {
  if (fdk_) {
    (*fdk_)(with_repeated_rows(line_integrals, rows_to_repeat(geometry_)), volume);
  } else {
    solve_helix(line_integrals, volume);
  }
}

void CoarseReconstruction::solve_helix(const Array& line_integrals, Array& volume) const {
  Projector projector(grid_, geometry_,
                      {.devices = "cpu", .host_memory = kCoarseBufferBytes, .on_notice = drop_notice});
  std::fill_n(volume.data(), volume.size(), 0.0F);
  solve(projector, line_integrals, volume,
        {.method = Method::os_sart,
         .iterations = 3,
         .non_negative = true,
         .on_progress = stop_.as_progress_callback()});
}

}  // namespace ctrecon
