// A task owns a range of views and a band of rows, and with them the bins that begin in that band. No two tasks
// therefore add to the same value.

#include "corrections/sampled_pass.hpp"

#include <Eigen/Core>

#include "base/tasks.hpp"
#include "engine/read_blocks.hpp"

namespace ctrecon {
namespace {

/// A reduced copy while it is being summed.
class CopyInProgress {
 public:
  CopyInProgress(const Reduction& reduction, const Shape& scan)
      : reduction_(reduction), box_(whole(reduction.shape(scan[2]))), frame_of_view_(scan[0], -1) {
    const Index count = std::ssize(reduction.views);
    for (Index frame = 0; frame < box_.z.size(); ++frame) {
      const Range own{frame * count / box_.z.size(), (frame + 1) * count / box_.z.size()};
      for (Index i = own.begin; i < own.end; ++i) frame_of_view_[reduction.views[i]] = frame;
      weights_.push_back(1 / static_cast<float>(own.size() * reduction.bin_rows * reduction.bin_columns));
      first_views_.push_back(reduction.views[own.begin]);
    }
  }

  void allocate() { values.resize(box_.count()); }
  const std::vector<Index>& first_views() const { return first_views_; }

  /// Returns the rows of a view that belong to the bins which begin in the band.
  Range rows_for(Index view, Range band) const {
    const auto first_bin_from = [this](Index row) {
      const Index bin =
          std::min(ceil_div(std::max<Index>(row - reduction_.rows.begin, 0), reduction_.bin_rows), box_.y.end);
      return reduction_.rows.begin + bin * reduction_.bin_rows;
    };
    return frame_of_view_[view] < 0 ? Range{} : Range{first_bin_from(band.begin), first_bin_from(band.end)};
  }

  /// `pixels` is a dense array of `held`.
  void add(Index view, Range band, const float* pixels, const Box& held) {
    const Range rows = rows_for(view, band);
    const Index frame = frame_of_view_[view];
    for (Index row = rows.begin; row < rows.end; ++row) {
      Eigen::Map<Eigen::ArrayXf> sums(
          &values[box_.offset(0, (row - reduction_.rows.begin) / reduction_.bin_rows, frame)], box_.x.size());
      const float* const line = pixels + held.offset(0, row, view);
      if (reduction_.bin_columns == 1) {
        sums += weights_[frame] * Eigen::ArrayXf::Map(line, sums.size());
        continue;
      }
      for (Index column = 0; column < reduction_.bin_columns; ++column) {
        sums += weights_[frame] *
                Eigen::ArrayXf::Map(line + column, sums.size(), Eigen::InnerStride<>(reduction_.bin_columns));
      }
    }
  }

  std::vector<float> values;

 private:
  const Reduction& reduction_;
  Box box_;
  /// This is -1 for a view that is not sampled.
  std::vector<Index> frame_of_view_;
  std::vector<float> weights_;
  std::vector<Index> first_views_;
};

/// Cuts the views into the ranges of the tasks. No range divides an arc. A range is at least twice as deep as the
/// source's chunks, unless it ends where a chunk ends, so that few chunks are decoded twice.
std::vector<Range> views_of_tasks(const std::vector<Index>& arc_starts, Index views, Index depth) {
  if (arc_starts.empty()) return cut({0, views}, round_up(std::min<Index>(ceil_div(views, 64), 8), depth));
  std::vector<Range> ranges{{0, views}};
  for (std::size_t arc = 1; arc < arc_starts.size(); ++arc) {
    const Index start = arc_starts[arc];
    if (start % depth != 0 && start - ranges.back().begin < 2 * depth) continue;
    ranges.back().end = start;
    ranges.push_back({start, views});
  }
  return ranges;
}

void run_sampling_task(const CorrectedSource& scan, Range views, Range band, std::vector<CopyInProgress>& copies) {
  std::optional<CorrectedSource::Reading> reading;
  std::vector<float> pixels;
  for (const Range chunk : chunks_of(views, scan.block()[0])) {
    Box held;
    for (Index view = std::max(chunk.begin, views.begin); view < chunk.end; ++view) {
      for (const CopyInProgress& copy : copies)
        held = hull(held, {{0, scan.shape()[2]}, copy.rows_for(view, band), {view, view + 1}});
    }
    if (held.empty()) continue;
    if (!reading) reading.emplace(scan);
    pixels.resize(std::max(std::ssize(pixels), held.count()));
    reading->read(held, pixels.data());
    for (Index view = held.z.begin; view < held.z.end; ++view) {
      for (CopyInProgress& copy : copies) copy.add(view, band, pixels.data(), held);
    }
  }
}

}  // namespace

Index bytes_of_copies(std::span<const Reduction> reductions, Index columns) {
  Index values = 0;
  for (const Reduction& reduction : reductions) values += whole(reduction.shape(columns)).count();
  return values * kFloatBytes;
}

std::vector<std::vector<float>> sampled_pass(const CorrectedSource& scan, std::span<const Reduction> reductions,
                                             const StopToken& stop) {
  std::vector<CopyInProgress> copies;
  copies.reserve(reductions.size());
  std::vector<Index> arc_starts;
  Range rows;
  for (const Reduction& reduction : reductions) {
    copies.emplace_back(reduction, scan.shape());
    if (reduction.arcs > 0) arc_starts = copies.back().first_views();
    rows = hull(rows, reduction.rows);
  }
  const Storage storage = scan.storage();
  const Index spare_bytes = scan.host_memory() - storage.host_bytes - bytes_of_copies(reductions, scan.shape()[2]);
  const Index threads =
      storage.parallel
          ? threads_within(spare_bytes, storage.thread_bytes + whole(scan.block()).count() * kFloatBytes)
          : 1;
  // Touching new memory is slow, so the copies are cleared side by side.
  run_tasks(std::ssize(copies), threads, {}, [&](Index i) { copies[i].allocate(); });

  const std::vector<Range> views = views_of_tasks(arc_starts, scan.shape()[0], scan.block()[0]);
  const std::vector<Range> bands = chunks_of(rows, scan.block()[1]);
  run_tasks(std::ssize(views) * std::ssize(bands), threads, stop.as_progress_callback(), [&](Index task) {
    run_sampling_task(scan, views[task / std::ssize(bands)], bands[task % std::ssize(bands)], copies);
  });
  std::vector<std::vector<float>> values(copies.size());
  std::ranges::transform(copies, values.begin(), [](CopyInProgress& copy) { return std::move(copy.values); });
  return values;
}

}  // namespace ctrecon
