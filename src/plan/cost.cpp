#include "plan/cost.hpp"

#include "plan/steps.hpp"

namespace ctrecon {

Cost::Cost(const Job& job, const Device& device, const Tiling& tiling) {
  constexpr double kBytesPerSecond = 20e9;
  // Filtering a pixel, or preparing a sample for the rays, takes about as long as this many voxel updates.
  const double updates_per_sample = job.traces_rays() ? 4 : (device.gpu ? 32 : 100);
  constexpr double kSecondsPerStep = 2e-5;
  double updates = 0;
  double steps = 0;
  for (const Part& part : tiling.parts) {
    const double weight = static_cast<double>(tiling.count) / static_cast<double>(tiling.parts.size());
    updates += weight * job.updates(part.output);
    if (job.traces_rays()) steps += weight * static_cast<double>(count_steps(tiling.buffers, part.input));
    passes += weight * static_cast<double>(part.input.count()) / static_cast<double>(job.input().count());
  }
  const double samples = passes * static_cast<double>(job.input().count());
  compute_seconds =
      (updates / speed_up(tiling.buffers.kernel) + updates_per_sample * samples) / (device.speed * 1e9) +
      steps * kSecondsPerStep;
  if (!in_place(job.source, device)) {
    read_seconds = samples * static_cast<double>(size_of(job.source.type)) / kBytesPerSecond;
  }
}

}  // namespace ctrecon
