#include "computation.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {
namespace {

class Copy final : public Computation {
 public:
  explicit Copy(const Workplace& workplace) : workplace_(workplace) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    workplace_.launch([&](cudaStream_t stream) {
      run_row_function(step.box, copying(step.input(), step.output(step.box)), stream);
    });
  }

 private:
  const Workplace workplace_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const CopyOperation& /*copy*/, const Workplace& workplace) {
  return std::make_unique<Copy>(workplace);
}

}  // namespace ctrecon::cuda
