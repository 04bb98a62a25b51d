#include "corrections/stages/stage_list.hpp"

#include <numeric>

#include "plan/device.hpp"

namespace ctrecon {

Index StageSizes::bytes(bool with_tables) const {
  const Index table_values = with_tables ? std::accumulate(tables.begin(), tables.end(), Index{0}) : 0;
  return (2 * plane + scratch + table_values) * kFloatBytes + counts * Index{sizeof(Index)};
}

StageList::StageList(SampleType type, const Orientation& orientation, std::vector<SharedStage> stages,
                     const Shape& shape)
    : type_(type),
      orientation_(orientation),
      stages_(std::move(stages)),
      shape_(shape),
      corrections_(stages_.size()) {
  oriented_ = shape_of(needs_for(whole(shape)).front().input);
  bin_ = oriented_[1] / shape_[1];
}

StageList StageList::followed_by(const std::vector<SharedStage>& resampling, const Shape& shape) const {
  StageList longer = *this;
  longer.stages_.insert(longer.stages_.end(), resampling.begin(), resampling.end());
  longer.shape_ = shape;
  return longer;
}

std::vector<StageNeeds> StageList::needs_for(const Box& box) const {
  std::vector<StageNeeds> needs(stages_.size() + 1);
  needs.back().input = {{0, shape_[2]}, box.y, box.z};
  for (std::size_t i = stages_.size(); i-- > 0;) needs[i] = stages_[i]->needs(needs[i + 1].input);
  return needs;
}

Box StageList::stored(const Box& box) const {
  return box.empty() ? Box{} : orientation_.stored(needs_for(box).front().input, oriented_);
}

/// The detector's borders clip a halo least in the middle. One more row makes up for the rounding of that position.
Box StageList::worst_box(const Shape& shape) const {
  const Index rows = std::min(shape[1] + 1, shape_[1]);
  const Index first = (shape_[1] - rows) / 2;
  const Index first_view = shape[0] < shape_[0] ? 1 : 0;
  return {{0, shape_[2]}, {first, first + rows}, {first_view, first_view + shape[0]}};
}

Shape StageList::stored_shape(const Shape& box) const { return shape_of(stored(worst_box(box))); }

bool StageList::takes_whole_frames() const {
  // A row of a transposed frame is a stored column, and a file yields that only by reading all its rows.
  return stored_shape({1, 1, 1})[1] == (orientation_.transpose ? oriented_[2] : oriented_[1]);
}

double StageList::cost() const {
  const std::vector<StageNeeds> needs = needs_for(whole(shape_));
  double copies = 1;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    copies += stages_[i]->cost() * static_cast<double>(needs[i].input.count()) /
              static_cast<double>(whole(oriented_).count());
  }
  return copies;
}

Index StageList::table_bytes() const {
  Index values = 0;
  for (const StageNeeds& own : needs_for(whole(shape_))) {
    for (const TableUse& use : own.tables) values += use.table.box().count();
  }
  return values * kFloatBytes;
}

StageSizes StageList::sizes(const Shape& box) const {
  StageSizes sizes{.counts = oriented_[1] * kCountsPerRow};
  for (const StageNeeds& own : needs_for(worst_box(box))) {
    sizes.plane = std::max(sizes.plane, own.input.count());
    sizes.scratch = std::max(sizes.scratch, own.scratch);
    for (const TableUse& use : own.tables) sizes.tables.push_back(use.box.count());
  }
  return sizes;
}

Shape StageList::piece_on_gpu(const Shape& step) const {
  // This many pixels keep a large card busy for much longer than a launch takes.
  constexpr Index kPixels = Index{1} << 24;
  const Index views = std::clamp<Index>(kPixels / whole(stored_shape({1, step[1], step[2]})).count(), 1, step[0]);
  // The buffers of the stages should not outweigh those of the step.
  return {std::min(views, ceil_div(step[0], 2)), step[1], step[2]};
}

Shape StageList::piece_on_cpu(const Shape& step) const {
  // The planes should stay in a core's cache, but the halo must not be most of the work.
  constexpr Index kPixels = Index{1} << 15;
  const auto input_rows = [this](Index rows) { return needs_for(worst_box({1, rows, 1})).front().input.y.size(); };
  Index rows = std::max<Index>(kPixels / (oriented_[2] * bin_), 1);
  while (rows < step[1] && 4 * input_rows(rows) > 5 * rows * bin_) rows *= 2;
  return {1, ceil_div(step[1], ceil_div(step[1], input_rows(rows) == oriented_[1] ? step[1] : rows)), step[2]};
}

Index StageList::threads_for(const Shape& step, Index processors) const {
  return std::min(processors, step[0] * ceil_div(step[1], piece_on_cpu(step)[1]));
}

Index StageList::device_bytes(const Shape& step, const Device& device) const {
  // The CPU reads the tables where they lie.
  return device.gpu ? sizes(piece_on_gpu(step)).bytes(/*with_tables=*/true)
                    : threads_for(step, device.processors) * sizes(piece_on_cpu(step)).bytes(/*with_tables=*/false);
}

void StageList::run(const StoredSamples& samples, float* to, const Box& to_array, const Box& box,
                    StageDevice& device) const {
  const std::vector<StageNeeds> needs = needs_for(box);
  const bool has_whole_rows = box == needs.back().input;
  // Returns the block that the conversion or a stage writes, which is the input of stage number `next`.
  const auto block_before = [&](std::size_t next) {
    const Box& own = needs[next].input;
    return next == stages_.size() && has_whole_rows
               ? Block<float>(to, to_array, box)
               : Block<float>(device.plane(static_cast<int>(next % 2)), own, own);
  };
  const auto input_of = [&](std::size_t stage) {
    return Block<const float>(device.plane(static_cast<int>(stage % 2)), needs[stage].input, needs[stage].input);
  };
  const Orientation::Addresses at = orientation_.addresses(samples.box, oriented_);
  with_sample_type(type_, [&]<class Sample>(Sample) {
    device.run(needs.front().input, Convert<Sample>{static_cast<const Sample*>(samples.values),
                                                    at.origin,
                                                    {at.strides[0], at.strides[1], at.strides[2]},
                                                    block_before(0)});
  });

  const Range corrected_rows = needs[corrections_].input.y;
  std::size_t table = 0;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    StageWork work{needs[i + 1].input,
                   input_of(i),
                   block_before(i + 1),
                   device.scratch(),
                   {},
                   device.counts(),
                   {corrected_rows.begin * bin_, corrected_rows.end * bin_},
                   [&](const Box& own, const RowFunction& function) { device.run(own, function); }};
    for (const TableUse& use : needs[i].tables) {
      work.tables.push_back(use.box.empty() ? Block<const float>(nullptr, {}, {}) : device.table(table, use));
      ++table;
    }
    stages_[i]->apply(work);
  }
  if (!has_whole_rows) device.run(box, copying(input_of(stages_.size()), {to, to_array, box}));
}

RowCounts StageList::row_counts(std::span<const Index> counts) const {
  std::vector<BadSamples> rows(oriented_[1]);
  std::vector<double> passes(oriented_[1]);
  for (Index row = 0; row < oriented_[1]; ++row) {
    const std::span<const Index> own = counts.subspan(row * kCountsPerRow, kCountsPerRow);
    std::copy_n(own.begin(), kBadSampleKinds, rows[row].by_kind.begin());
    passes[row] = static_cast<double>(own.back()) / static_cast<double>(shape_[0]);
  }
  return {std::move(rows), std::move(passes)};
}

}  // namespace ctrecon
