#include "plan/cost.hpp"

namespace ctrecon {

Cost::Cost(const Job& job, const Device& device, const Tiling& tiling) {
  constexpr double kBytesPerSecond = 20e9;
  const Operation& operation = *job.operation;
  const Rates rates = operation.rates(device);
  double updates = 0;
  double steps = 0;
  for (const Part& part : tiling.parts) {
    const double weight = static_cast<double>(tiling.count) / static_cast<double>(tiling.parts.size());
    updates += weight * job.updates(part.output);
    steps += weight * static_cast<double>(operation.count_steps(tiling.buffers, part.input));
    passes += weight * static_cast<double>(part.input.count()) / static_cast<double>(job.input().count());
  }
  const double samples = passes * static_cast<double>(job.input().count());
  const double speed_up = operation.kernel_traits(tiling.buffers.kernel).speed_up;
  compute_seconds = (updates / speed_up + rates.updates_per_sample * samples) / (device.speed * 1e9) +
                    steps * rates.seconds_per_step;
  if (!in_place(job.source, device)) {
    read_seconds = samples * static_cast<double>(size_of(job.source.type)) / kBytesPerSecond;
  }
}

}  // namespace ctrecon
