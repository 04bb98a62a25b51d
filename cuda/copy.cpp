#include "computation.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {
namespace {

class Copy final : public Computation {
 public:
  Copy(const Box& copied, const Workplace& workplace) : copied_(copied), workplace_(workplace) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    workplace_.launch([&](cudaStream_t stream) {
      run_row_function(step.box, copying(step.input(), {step.values, shifted(step.values_box, copied_), step.box}),
                       stream);
    });
  }

 private:
  const Box copied_;
  const Workplace workplace_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const CopyOperation& copy, const Workplace& workplace) {
  return std::make_unique<Copy>(copy.copied, workplace);
}

}  // namespace ctrecon::cuda
