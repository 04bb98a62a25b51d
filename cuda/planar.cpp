// Runs a PlanarOperation on a GPU.

#include "computation.hpp"
#include "planar_kernels.hpp"

namespace ctrecon::cuda {
namespace {

class PlanarComputation final : public Computation {
 public:
  PlanarComputation(const PlanarOperation& operation, const Workplace& workplace)
      : operation_(operation),
        scratch_(workplace.allocator.device_memory(operation.scratch_quads(workplace.setup.buffers) *
                                                   Index{sizeof(Quad)})) {
    work_.scratch = static_cast<Quad*>(scratch_.get());
    for (const std::span<const std::byte> table : operation.tables())
      work_.tables.push_back(tables_.emplace_back(workplace.copy_of(table)).get());
    work_.run = [workplace](const Shape& elements, const PlanarFunction& function) {
      workplace.launch([&](cudaStream_t stream) { run_planar_function(elements, function, stream); });
      return true;
    };
  }

  void add(const Step& step, const Pace& /*pace*/) override { operation_.add(step, work_); }

 private:
  const PlanarOperation& operation_;
  const DeviceMemory scratch_;
  std::vector<DeviceMemory> tables_;
  PlanarWork work_{};
};

}  // namespace

std::unique_ptr<Computation> make_computation(const PlanarOperation& planar, const Workplace& workplace) {
  return std::make_unique<PlanarComputation>(planar, workplace);
}

}  // namespace ctrecon::cuda
