#include "corrections/copy_operation.hpp"

namespace ctrecon {

std::vector<StepInput> CopyOperation::steps_of(const Buffers& buffers, const Part& part) const {
  std::vector<StepInput> steps;
  for (const Range z : cut(part.input.z, buffers.layers)) {
    for (const Range y : cut(part.input.y, buffers.scratch)) steps.push_back({{part.input.x, y, z}});
  }
  return steps;
}

Index CopyOperation::count_steps(const Buffers& buffers, const Box& input) const {
  return ceil_div(input.z.size(), buffers.layers) * ceil_div(input.y.size(), buffers.scratch);
}

void CopyOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  // Longer steps would only take longer to allocate.
  const Index most_samples = Index{1} << (budget.device.gpu ? 25 : 22);
  buffers.scratch = scan.y.size();
  buffers.layers = std::clamp<Index>(most_samples / job.stored({scan.x, scan.y, {0, 1}}).count(), 1, views());
  for (Index* const side : {&buffers.layers, &buffers.scratch}) {
    while (*side > 1 && !leaves_room_for_tiles(input_bytes(job, budget.device, buffers), budget))
      *side = ceil_div(*side, 2);
    // Fewer rows would not make the step much smaller, and the stages would take each frame again and again.
    if (job.takes_whole_frames()) break;
  }
}

InputBytes CopyOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  return job.bytes_for_steps(device, buffers, {buffers.layers, buffers.scratch, scan.x.size()});
}

}  // namespace ctrecon
