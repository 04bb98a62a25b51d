// Runs the transpose of FDK on a GPU.

#include "computation.hpp"
#include "fdk/ramp.hpp"
#include "fdk_adjoint_kernels.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {
namespace {

class TransposedFdk final : public Computation, private FdkAdjointDevice {
 public:
  TransposedFdk(const FdkAdjoint& operation, const Workplace& workplace)
      : operation_(operation),
        workplace_(workplace),
        buffers_(workplace.setup.buffers),
        planes_(
            workplace.allocator.device_memory(operation.planes() * operation.plane_values(buffers_) * kFloatBytes)),
        kept_voxels_(workplace.allocator.device_memory(brick_values(buffers_) * kFloatBytes)),
        kept_(workplace.copy_of(operation.kept)),
        views_(workplace.copy_of(operation.weighted_views)),
        response_(workplace.copy_of(impulse_response_of(operation.tables.spectrum))) {
    for (const Table& table : operation.stage_tables) stage_tables_.push_back(workplace.copy_of(table.values()));
  }

  void add(const Step& step, const Pace& pace) override {
    workplace_.launch([&](cudaStream_t stream) {
      copy_kept_voxels(step.input(), static_cast<const VoxelSpan*>(kept_.get()), operation_.volume.y.size(),
                       static_cast<float*>(kept_voxels_.get()), stream);
    });
    operation_.add(step, buffers_, *this, pace);
  }

 private:
  float* plane(Index number) override {
    return static_cast<float*>(planes_.get()) + number * operation_.plane_values(buffers_);
  }
  const float* stage_table(std::size_t number) override {
    return static_cast<const float*>(stage_tables_[number].get());
  }
  void clear(float* values, Index count) override {
    workplace_.launch([&](cudaStream_t stream) {
      check(cudaMemsetAsync(values, 0, count * kFloatBytes, stream), "clearing a buffer");
    });
  }
  void run(const Box& box, const RowFunction& function) override {
    workplace_.launch([&](cudaStream_t stream) { run_row_function(box, function, stream); });
  }

  void project_and_filter(const Step& step, const Block<float>& output) override {
    const FdkTables& tables = operation_.tables;
    const Box box{tables.filtered_columns,
                  {output.first[1], output.first[1] + output.size[1]},
                  {output.first[2], output.first[2] + output.size[2]}};
    const TransposedRows rows{{plane(0), box, box},
                              static_cast<const WeightedView*>(views_.get()),
                              static_cast<int>(middle_index(tables.perspective.detector_columns)),
                              static_cast<int>(middle_index(tables.perspective.detector_rows))};
    const ViewSums sums(tables, nullptr, {step.box, 1});
    workplace_.launch([&](cudaStream_t stream) {
      gather_voxels(sums, static_cast<const float*>(kept_voxels_.get()), rows, stream);
    });
    workplace_.launch([&](cudaStream_t stream) {
      add_filtered_rows(rows, static_cast<const float*>(response_.get()), output, stream);
    });
  }

  const FdkAdjoint& operation_;
  const Workplace workplace_;
  const Buffers& buffers_;
  const DeviceMemory planes_;
  const DeviceMemory kept_voxels_;
  const DeviceMemory kept_;
  const DeviceMemory views_;
  const DeviceMemory response_;
  std::vector<DeviceMemory> stage_tables_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FdkAdjoint& adjoint, const Workplace& workplace) {
  return std::make_unique<TransposedFdk>(adjoint, workplace);
}

}  // namespace ctrecon::cuda
