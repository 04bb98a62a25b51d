#pragma once

#include <memory>

#include "corrections/stages/stage_list.hpp"

namespace ctrecon {

/// Calls a row function for each row of a box, on the calling thread.
void run_on_host(const Box& box, const RowFunction& function);

/// Runs stages on the calling thread, in buffers of its own.
class HostStages final : private StageDevice {
 public:
  /// The buffers serve boxes of up to the shape `piece`. `counts` holds StageSizes::counts values, which other
  /// threads may add to as well. It must outlive this object, and so must the list.
  HostStages(const StageList& stages, const Shape& piece, Index* counts);

  /// Computes a box of any size, piece by piece; see StageList::run.
  void compute(const StoredSamples& samples, float* to, const Box& to_array, const Box& box);

 private:
  float* plane(int number) override { return values_.get() + sizes_.scratch + number * sizes_.plane; }
  float* scratch() override { return values_.get(); }
  Index* counts() override { return counts_; }
  Block<const float> table(std::size_t number, const TableUse& use) override;
  void run(const Box& box, const RowFunction& function) override { run_on_host(box, function); }

  const StageList& stages_;
  Shape piece_;
  StageSizes sizes_;
  std::unique_ptr<float[]> values_;
  Index* counts_;
};

}  // namespace ctrecon
