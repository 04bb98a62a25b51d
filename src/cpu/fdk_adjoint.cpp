// Runs the transpose of FDK on the CPU. Each thread owns whole views, so the sums have a fixed order.

#include <omp.h>

#include "corrections/stages/host_stages.hpp"
#include "cpu/computation.hpp"
#include "cpu/convolver.hpp"
#include "cpu/sum_views.hpp"

namespace ctrecon::cpu {
namespace {

class TransposedFdk final : public Computation, private FdkAdjointDevice {
 public:
  TransposedFdk(const FdkAdjoint& operation, const ExecutorSetup& setup)
      : operation_(operation),
        buffers_(setup.buffers),
        threads_(static_cast<int>(FdkAdjoint::threads_on(setup.device, buffers_))),
        planes_(aligned_floats(operation.planes() * operation.plane_values(buffers_))) {
    for (int i = 0; i < threads_; ++i) convolvers_.emplace_back(operation.tables.spectrum);
  }

  void add(const Step& step, const Pace& pace) override { operation_.add(step, buffers_, *this, pace); }

 private:
  float* plane(Index number) override { return planes_.get() + number * operation_.plane_values(buffers_); }
  const float* stage_table(std::size_t number) override { return operation_.stage_tables[number].values().data(); }
  void clear(float* values, Index count) override { std::fill_n(values, count, 0.0F); }

  void run(const Box& box, const RowFunction& function) override {
#pragma omp parallel for schedule(dynamic) num_threads(threads_)
    for (Index view = box.z.begin; view < box.z.end; ++view)
      run_on_host({box.x, box.y, {view, view + 1}}, function);
  }

  void project_and_filter(const Step& step, const Block<float>& output) override {
    const ViewSums sums(operation_.tables, nullptr, {step.box, 1});
    const std::vector<Range> groups = cut({0, output.size[2]}, ceil_div(output.size[2], threads_));
#pragma omp parallel for num_threads(threads_)
    for (const Range& layers : groups) {
      float* const pixels = plane(0) + layers.begin * sums.view_stride;
      clear(pixels, layers.size() * sums.view_stride);
      project(sums, step, output.first[2] + layers.begin, layers.size(), pixels);
      for (Index layer = layers.begin; layer < layers.end; ++layer)
        filter(plane(0) + layer * sums.view_stride, static_cast<int>(layer), output);
    }
  }

  /// Adds the step's kept voxels to `count` whole frames, the first of which is that of view `first`.
  void project(const ViewSums& sums, const Step& step, Index first, Index count, float* pixels) const {
    const Block<const float> voxels = step.input();
    SampleRun run;
    const auto spread_run = [&] {
      for (Index i = 0; i < count; ++i)
        spread_samples(sums, run, operation_.weighted_views[first + i].summed, pixels + i * sums.view_stride);
      run.count = 0;
    };
    for (int z = 0; z < voxels.size[2]; ++z) {
      for (int y = 0; y < voxels.size[1]; ++y) {
        const VoxelSpan kept =
            operation_.kept[(step.box.z.begin + z) * operation_.volume.y.size() + step.box.y.begin + y];
        const int end = std::min(kept.end - voxels.first[0], voxels.size[0]);
        for (int x = std::max(kept.begin - voxels.first[0], 0); x < end; ++x) {
          run.add(sums.voxel_at(x, y, z), voxels.at(x, y, z));
          if (run.count == SampleRun::kMostSamples) spread_run();
        }
      }
    }
    spread_run();
  }

  /// Filters and weights the rows of a whole frame that the output holds, and adds them to one of its views.
  void filter(const float* frame, int layer, const Block<float>& output) {
    const FdkTables& tables = operation_.tables;
    const Range columns = tables.filtered_columns;
    const WeightedView& view = operation_.weighted_views[output.first[2] + layer];
    const Index first_column = output.first[0] - middle_index(tables.perspective.detector_columns);
    const Index first_row = output.first[1] - middle_index(tables.perspective.detector_rows);
    Convolver& convolver = convolvers_[omp_get_thread_num()];
    for (const Range band : cut({0, output.size[1]}, kCpuTransformRows)) {
      for (Index i = 0; i < kCpuTransformRows; ++i) {
        const std::span<float> values = convolver.row(i % Convolver::kHalfRows);
        std::ranges::fill(values, 0.0F);
        if (i < band.size())
          std::copy_n(frame + (output.first[1] + band.begin + i) * columns.size(), columns.size(), values.begin());
        if ((i + 1) % Convolver::kHalfRows == 0) convolver.take_rows(i / Convolver::kHalfRows);
      }
      convolver.filter();
      for (auto row = static_cast<int>(band.begin); row < band.end; ++row) {
        const float* const filtered =
            convolver.columns() + (output.first[0] - columns.begin) * kCpuTransformRows + (row - band.begin);
        for (int x = 0; x < output.size[0]; ++x) {
          output.at(x, row, layer) +=
              filtered[x * kCpuTransformRows] *
              view.pixel_weight(static_cast<float>(first_column + x), static_cast<float>(first_row + row));
        }
      }
    }
  }

  const FdkAdjoint& operation_;
  const Buffers& buffers_;
  const int threads_;
  const AlignedFloats planes_;
  std::vector<Convolver> convolvers_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FdkAdjoint& adjoint, const ExecutorSetup& setup) {
  return std::make_unique<TransposedFdk>(adjoint, setup);
}

}  // namespace ctrecon::cpu
