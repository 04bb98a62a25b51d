#pragma once

#include <span>
#include <vector>

#include "corrections/stages/orientation.hpp"
#include "corrections/stages/stage.hpp"
#include "engine/row_counts.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

/// The numbers of values in each buffer that a list of stages needs.
struct StageSizes {
  Index bytes(bool with_tables) const;

  /// The stages take turns to read one plane and to write the other.
  Index plane = 0;
  Index scratch = 0;
  /// There is one size for each table, through all stages in order.
  std::vector<Index> tables{};
  Index counts = 0;
};

/// The buffers and the processors on which a back end runs stages.
class StageDevice {
 public:
  virtual ~StageDevice() = default;

  /// `number` is 0 or 1.
  virtual float* plane(int number) = 0;
  virtual float* scratch() = 0;
  virtual Index* counts() = 0;
  /// Returns a block on the device that holds the box of a table. `number` counts as StageSizes::tables.
  virtual Block<const float> table(std::size_t number, const TableUse& use) = 0;
  virtual void run(const Box& box, const RowFunction& function) = 0;
};

/// Some stored samples in the memory of a device, as a dense array of `box`.
struct StoredSamples {
  const void* values;
  Box box;
};

/// Everything that is done to a scan's stored samples. The list converts them to float32, orients the frames, and
/// passes them through its stages.
class StageList final : public InputStages {
 public:
  /// `shape` is that of the result.
  StageList(SampleType type, const Orientation& orientation, std::vector<SharedStage> stages, const Shape& shape);

  /// Returns the list of a source that has one.
  static const StageList& of(const Storage& source) { return dynamic_cast<const StageList&>(*source.stages); }

  /// Returns this list with further stages, which resample its result onto frames of another shape.
  StageList followed_by(const std::vector<SharedStage>& resampling, const Shape& shape) const;

  const Shape& shape() const { return shape_; }
  Box stored(const Box& box) const override;
  Shape stored_shape(const Shape& box) const override;
  bool takes_whole_frames() const override;
  Index device_bytes(const Shape& step, const Device& device) const override;
  double cost() const override;
  Index counted_columns() const override { return oriented_[2]; }
  /// Returns the host memory that the tables take.
  Index table_bytes() const;

  /// Returns the buffers that serve any box of this shape.
  StageSizes sizes(const Shape& box) const;
  /// Returns the shape of the pieces in which a GPU takes a step of this shape.
  Shape piece_on_gpu(const Shape& step) const;
  /// Returns the shape of the pieces that the threads of the CPU take of such a step.
  Shape piece_on_cpu(const Shape& step) const;
  /// Returns how many threads share such a step.
  Index threads_for(const Shape& step, Index processors) const;

  /// Computes the box of `to`. `samples` must hold stored() of that box, and the device's buffers must serve it.
  void run(const StoredSamples& samples, float* to, const Box& to_array, const Box& box, StageDevice& device) const;
  /// Turns the values of StageDevice::counts() into the counts of one pass over the views.
  RowCounts row_counts(std::span<const Index> counts) const;

 private:
  /// Returns the needs of each stage for a box of the result, followed by an entry whose input is that box with
  /// whole rows.
  std::vector<StageNeeds> needs_for(const Box& box) const;
  Box worst_box(const Shape& shape) const;

  SampleType type_;
  Orientation orientation_;
  std::vector<SharedStage> stages_;
  Shape shape_;
  /// The shape of the frames that enter the first stage.
  Shape oriented_{};
  /// The number of stages before any resampling, and the number of rows that they join into one.
  std::size_t corrections_;
  Index bin_ = 1;
};

}  // namespace ctrecon
