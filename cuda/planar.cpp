// Runs a PlanarOperation on a GPU.

#include "computation.hpp"
#include "planar_kernels.hpp"

namespace ctrecon::cuda {
namespace {

class PlanarProjection final : public Computation {
 public:
  PlanarProjection(const PlanarOperation& operation, const Workplace& workplace)
      : operation_(operation),
        workplace_(workplace),
        interleaved_(workplace.allocator.device_memory(operation.interleaved_bytes(workplace.setup.buffers))),
        views_(workplace.copy_of(operation.all_views)) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    const auto run = [&](const Shape& elements, const PlanarFunction& function) {
      workplace_.launch([&](cudaStream_t stream) { run_planar_function(elements, function, stream); });
      return true;
    };
    operation_.add(step, interleaved_.get(), static_cast<const PlanarView*>(views_.get()), run);
  }

 private:
  const PlanarOperation& operation_;
  const Workplace workplace_;
  const DeviceMemory interleaved_;
  const DeviceMemory views_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const PlanarOperation& planar, const Workplace& workplace) {
  return std::make_unique<PlanarProjection>(planar, workplace);
}

}  // namespace ctrecon::cuda
