// Runs a FilterOperation on a GPU.

#include "computation.hpp"
#include "filter.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {
namespace {

class Filtering final : public Computation {
 public:
  Filtering(const FilterOperation& operation, const Workplace& workplace)
      : operation_(operation),
        workplace_(workplace),
        buffers_(workplace.setup.buffers),
        filter_(operation.fdk, workplace.allocator, workplace.setup, workplace.stream),
        filtered_(
            workplace.allocator.device_memory(buffers_.width * buffers_.height * buffers_.layers * kFloatBytes)),
        peak_ranges_(workplace.allocator.device_memory(buffers_.layers * kPeakRangeBytes)) {
    // The filter notes each view's peak here, which only the kernels that pack views read.
    check(cudaMemsetAsync(peak_ranges_.get(), 0, buffers_.layers * kPeakRangeBytes, workplace.stream.get()),
          "clearing a buffer");
  }

  void add(const Step& step, const Pace& /*pace*/) override {
    auto* const filtered = static_cast<float*>(filtered_.get());
    filter_.apply(step, operation_.batch_of(step),
                  {.values = filtered, .peak_ranges = static_cast<PeakRange*>(peak_ranges_.get())});
    const Box done{step.part.output.x, step.part.output.y, step.box.z};
    const Box buffer = shifted(whole({buffers_.layers, buffers_.height, buffers_.width}), done);
    workplace_.launch([&](cudaStream_t stream) {
      run_row_function(done, copying({filtered, buffer, done}, step.output(done)), stream);
    });
  }

  RowCounts take_bad_samples() override { return filter_.take_bad_samples(); }

 private:
  const FilterOperation& operation_;
  const Workplace workplace_;
  const Buffers& buffers_;
  RowFilter filter_;
  const DeviceMemory filtered_;
  const DeviceMemory peak_ranges_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FilterOperation& filter, const Workplace& workplace) {
  return std::make_unique<Filtering>(filter, workplace);
}

}  // namespace ctrecon::cuda
