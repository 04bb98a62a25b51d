// Runs a FilterOperation on the CPU.

#include "cpu/computation.hpp"
#include "cpu/filter.hpp"

namespace ctrecon::cpu {
namespace {

class Filtering final : public Computation {
 public:
  Filtering(const FilterOperation& operation, const ExecutorSetup& setup)
      : operation_(operation),
        threads_(static_cast<int>(setup.device.processors)),
        filter_(operation.fdk, setup.job.input_type(), setup.buffers.scratch),
        filtered_(setup.buffers) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    filter_.apply(step, operation_.batch_of(step), filtered_);
    // The filter leaves each view column by column, and the output has it row by row.
    const Block<float> output = step.output({step.part.output.x, step.part.output.y, step.box.z});
    constexpr int kColumnsAtOnce = 16;
#pragma omp parallel for collapse(2) num_threads(threads_)
    for (int view = 0; view < output.size[2]; ++view) {
      for (int first = 0; first < output.size[0]; first += kColumnsAtOnce) {
        const float* const columns = filtered_.origin() + view * filtered_.view_stride();
        const Index stride = filtered_.column_stride();
        const int end = std::min(first + kColumnsAtOnce, output.size[0]);
        for (int row = 0; row < output.size[1]; ++row) {
          float* const line = &output.at(0, row, view);
          const float* const pixels = columns + filtered_.row_offset(row);
          for (int column = first; column < end; ++column) line[column] = pixels[column * stride];
        }
      }
    }
  }

  RowCounts take_bad_samples() override { return filter_.take_bad_samples(); }

 private:
  const FilterOperation& operation_;
  const int threads_;
  RowFilter filter_;
  FilteredViews filtered_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FilterOperation& filter, const ExecutorSetup& setup) {
  return std::make_unique<Filtering>(filter, setup);
}

}  // namespace ctrecon::cpu
