#include "corrections/hole_filler.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "corrections/reduction.hpp"
#include "engine/read_blocks.hpp"

namespace ctrecon {
namespace {

/// The search for a donor goes this many views to either side.
constexpr Index kLongestLoss = 8;

/// The shadow of an opaque part is zeros too, and in line integrals so is the gap between two parts. A run must be
/// so long that it overlaps itself in the next view, even if both its ends move as fast as the object's rim.
Index shortest_hole_in(const Shape& shape) {
  const auto [views, rows, columns] = shape;
  const auto motion =
      static_cast<Index>(3 * std::numbers::pi * static_cast<double>(columns) / static_cast<double>(views));
  return std::max({Index{8}, columns / 32, motion});
}

/// Returns the least sample beside which a zero cannot be chance.
double least_signal_of(SampleType type, bool are_line_integrals) {
  if (are_line_integrals) return 0.1;
  return type == SampleType::float32 || type == SampleType::float64 ? std::numeric_limits<float>::min() : 4;
}

}  // namespace

/// A run of zeros in one row of one view.
struct HoleFiller::Hole {
  /// The samples of the run in the nearest view that has them.
  struct Donor {
    std::vector<double> samples{};
    /// The distance in views, or 0 if the hole lasts until the end of the scan or beyond the search.
    Index distance = 0;
  };

  Index row;
  Range columns;
  /// The first donor comes before the view, and the second after it.
  std::array<Donor, 2> donors{};
  bool outlasts_search = false;
};

HoleFiller::HoleFiller(std::shared_ptr<const Source> frames, const Shape& shape, bool are_line_integrals)
    : frames_(std::move(frames)),
      shape_(shape),
      shortest_hole_(shortest_hole_in(shape)),
      least_signal_(least_signal_of(frames_->storage().type, are_line_integrals)),
      borders_have_signal_(!are_line_integrals) {}

void HoleFiller::read(const Box& box, void* samples) const {
  with_sample_type(frames_->storage().type, [&]<class Sample>(Sample) {
    const Box whole_rows{{0, shape_[2]}, box.y, box.z};
    std::vector<Sample> wider(box.x == whole_rows.x ? 0 : whole_rows.count());
    Sample* const rows = wider.empty() ? static_cast<Sample*>(samples) : wider.data();
    frames_->read(whole_rows, rows);
    for (const Range view : cut(box.z, 1))
      fill_view({whole_rows.x, box.y, view}, rows + whole_rows.offset(0, box.y.begin, view.begin));
    if (!wider.empty()) copy_region(box, sizeof(Sample), rows, whole_rows, samples, box);
  });
}

template <class Sample>
void HoleFiller::fill_view(const Box& band, Sample* samples) const {
  const Index view = band.z.begin;
  const Index columns = shape_[2];
  std::vector<Hole> holes;
  for (Index row = band.y.begin; row < band.y.end; ++row) {
    const Sample* const line = samples + band.offset(0, row, view);
    // Every run that is long enough holds one of these columns, so the others need not be read.
    for (Index column = shortest_hole_ - 1; column < columns; column += shortest_hole_) {
      if (line[column] != 0) continue;
      Range run{column, column};
      while (run.begin > 0 && line[run.begin - 1] == 0) --run.begin;
      while (run.end < columns && line[run.end] == 0) ++run.end;
      column = run.end;
      const auto has_signal = [&](Index at) {
        return at < 0 || at >= columns ? borders_have_signal_ : line[at] >= least_signal_;
      };
      const bool ends_abruptly = has_signal(run.begin - 1) && has_signal(run.end);
      if (run.size() >= shortest_hole_ && ends_abruptly && !is_always_zero<Sample>(row, run))
        holes.push_back({row, run});
    }
  }
  for (const int side : {0, 1}) find_donors<Sample>(holes, view, side);

  for (const Hole& hole : holes) {
    const auto& [before, after] = hole.donors;
    if (before.distance + after.distance == 0) continue;
    const double way = static_cast<double>(before.distance) / static_cast<double>(before.distance + after.distance);
    const std::vector<double>& first = before.distance > 0 ? before.samples : after.samples;
    const std::vector<double>& last = after.distance > 0 ? after.samples : before.samples;
    Sample* const run = samples + band.offset(hole.columns.begin, hole.row, view);
    for (Index i = 0; i < hole.columns.size(); ++i) {
      const double value = std::lerp(first[i], last[i], way);
      run[i] = static_cast<Sample>(std::is_integral_v<Sample> ? std::round(value) : value);
    }
    const std::lock_guard lock(filled_views_mutex_);
    filled_views_.insert(view);
    has_lasting_holes_ = has_lasting_holes_ || hole.outlasts_search;
  }
}

/// Finds each hole's donor on one side of the view, and removes the holes that turn out to be shadows.
template <class Sample>
void HoleFiller::find_donors(std::vector<Hole>& holes, Index view, int side) const {
  const auto has_signal = [this](Sample sample) { return sample >= least_signal_; };
  std::vector<Sample> samples;
  for (Index distance = 1; distance <= kLongestLoss; ++distance) {
    const Index other = side == 0 ? view - distance : view + distance;
    const auto is_open = [side](const Hole& hole) { return hole.donors[side].distance == 0; };
    if (other < 0 || other >= shape_[0] || std::ranges::none_of(holes, is_open)) return;
    const Box band{{0, shape_[2]}, {holes.front().row, holes.back().row + 1}, {other, other + 1}};
    samples.resize(band.count());
    frames_->read(band, samples.data());

    std::vector<Hole> kept;
    for (Hole& hole : holes) {
      const std::span<const Sample> run(&samples[band.offset(hole.columns.begin, hole.row, other)],
                                        hole.columns.size());
      if (is_open(hole) && 4 * std::ranges::count_if(run, has_signal) >= 3 * std::ssize(run))
        hole.donors[side] = {{run.begin(), run.end()}, distance};
      // The ends of a shadow move, and those of a hole do not.
      const auto is_zero = [&](Index at) {
        return at >= 0 && at < shape_[2] && samples[band.offset(at, hole.row, other)] == 0;
      };
      const bool lasts =
          std::ranges::count(run, Sample{0}) == std::ssize(run) &&
          (distance < kLongestLoss || !(is_zero(hole.columns.begin - 1) || is_zero(hole.columns.end)));
      if (is_open(hole) && distance == kLongestLoss) hole.outlasts_search = true;
      if (!is_open(hole) || lasts) kept.push_back(std::move(hole));
    }
    holes = std::move(kept);
  }
}

/// Returns whether a good part of a run is zero in every view, as the gaps between a detector's modules are.
template <class Sample>
bool HoleFiller::is_always_zero(Index row, Range columns) const {
  const std::lock_guard lock(always_zero_mutex_);
  if (always_zero_.empty()) {
    std::vector<bool> is_zero(shape_[1] * shape_[2], true);
    std::vector<Sample> samples;
    for (const Index view : spread_views(shape_[0], 3)) {
      for (const Box& block : blocks_to_read(*frames_, {{0, shape_[2]}, {0, shape_[1]}, {view, view + 1}})) {
        samples.resize(block.count());
        frames_->read(block, samples.data());
        for (Index i = 0; i < block.count(); ++i) {
          if (samples[i] != 0) is_zero[block.y.begin * shape_[2] + i] = false;
        }
      }
    }
    always_zero_ = std::move(is_zero);
  }
  const auto first = always_zero_.begin() + row * shape_[2];
  return 4 * std::count(first + columns.begin, first + columns.end, true) > columns.size();
}

std::vector<Index> HoleFiller::filled_views() const {
  const std::lock_guard lock(filled_views_mutex_);
  return {filled_views_.begin(), filled_views_.end()};
}

bool HoleFiller::has_lasting_holes() const {
  const std::lock_guard lock(filled_views_mutex_);
  return has_lasting_holes_;
}

void TransposedHoleFiller::read(const Box& box, void* samples) const {
  frames_->read(box, samples);
  with_sample_type(frames_->storage().type, [&]<class Sample>(Sample) {
    const Index spacing = filler_->shortest_hole();
    for (const Range view : cut(box.z, 1)) {
      const auto line = [&](Index y) {
        return static_cast<Sample*>(samples) + box.offset(box.x.begin, y, view.begin);
      };
      // Every hole crosses one of these lines.
      bool has_zero = false;
      for (Index y = box.y.begin + spacing - 1; y < box.y.end && !has_zero; y += spacing)
        has_zero = std::count(line(y), line(y) + box.x.size(), Sample{0}) > 0;
      if (!has_zero) continue;
      const Box transposed{box.y, box.x, view};
      std::vector<Sample> filled(transposed.count());
      filler_->read(transposed, filled.data());
      for (Index y = box.y.begin; y < box.y.end; ++y) {
        for (Index x = box.x.begin; x < box.x.end; ++x)
          line(y)[x - box.x.begin] = filled[transposed.offset(y, x, view.begin)];
      }
    }
  });
}

}  // namespace ctrecon
