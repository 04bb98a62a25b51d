#pragma once

#include "computation.hpp"
#include "corrections/stages/stage_list.hpp"

namespace ctrecon::cuda {

/// Runs the stages of a job's source on its executor's stream. The context must be current in every call.
class GpuStages final : private StageDevice {
 public:
  /// `step` is the shape of the largest step. `uploads` must outlive this object.
  GpuStages(const Workplace& workplace, const Shape& step, Ring& uploads);

  /// Enqueues computing a box, piece by piece; see StageList::run.
  void compute(const StoredSamples& samples, float* to, const Box& to_array, const Box& box);
  /// Returns the counts of bad samples since the last call. It waits for the GPU.
  RowCounts take_bad_samples();

 private:
  struct HeldTable {
    DeviceMemory values;
    Box box{};
  };

  float* plane(int number) override { return static_cast<float*>(planes_.get()) + number * sizes_.plane; }
  float* scratch() override { return static_cast<float*>(scratch_.get()); }
  Index* counts() override { return static_cast<Index*>(counts_.get()); }
  Block<const float> table(std::size_t number, const TableUse& use) override;
  void run(const Box& box, const RowFunction& function) override;
  void clear_counts();

  const Workplace workplace_;
  const StageList& stages_;
  Ring& uploads_;
  const Shape piece_;
  const StageSizes sizes_;
  DeviceMemory planes_;
  DeviceMemory scratch_;
  DeviceMemory counts_;
  std::vector<HeldTable> tables_;
  /// This event follows the last piece, which may still be reading the tables.
  const Event computed_;
};

}  // namespace ctrecon::cuda
