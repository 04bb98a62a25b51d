#include "cpu/computation.hpp"

namespace ctrecon::cpu {
namespace {

class Copy final : public Computation {
 public:
  explicit Copy(const Box& copied) : copied_(copied) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    copy_region(step.box, kFloatBytes, step.samples, step.samples_box, step.values,
                shifted(step.values_box, copied_));
  }

 private:
  const Box copied_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const CopyOperation& copy, const ExecutorSetup& /*setup*/) {
  return std::make_unique<Copy>(copy.copied);
}

}  // namespace ctrecon::cpu
