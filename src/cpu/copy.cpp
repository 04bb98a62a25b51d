#include "cpu/computation.hpp"

namespace ctrecon::cpu {
namespace {

class Copy final : public Computation {
 public:
  void add(const Step& step, const Pace& /*pace*/) override {
    copy_region(step.box, kFloatBytes, step.samples, step.samples_box, step.values, step.values_box);
  }
};

}  // namespace

std::unique_ptr<Computation> make_computation(const CopyOperation& /*copy*/, const ExecutorSetup& /*setup*/) {
  return std::make_unique<Copy>();
}

}  // namespace ctrecon::cpu
