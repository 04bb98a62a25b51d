#include "plan/cost.hpp"

namespace ctrecon {

Cost::Cost(const Job& job, const Device& device, const Tiling& tiling) {
  constexpr double kBytesPerSecond = 20e9;
  // Filtering one pixel takes about as long as this many voxel updates.
  const double updates_per_pixel = device.gpu ? 32 : 100;
  double updates = 0;
  for (const Part& part : tiling.parts) {
    const double weight = static_cast<double>(tiling.count) / static_cast<double>(tiling.parts.size());
    updates += weight * job.updates(part.voxels);
    passes += weight * static_cast<double>(part.rows.size()) / static_cast<double>(job.rays.scan.y.size());
  }
  const double pixels = passes * static_cast<double>(job.rays.scan.count());
  compute_seconds = (updates + updates_per_pixel * pixels) / (device.speed * 1e9);
  if (!in_place(job.source, device)) {
    read_seconds = pixels * static_cast<double>(size_of(job.source.type)) / kBytesPerSecond;
  }
}

}  // namespace ctrecon
