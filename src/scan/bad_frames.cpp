#include "scan/bad_frames.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace ctrecon {
namespace {

using Statistic = double FrameSummary::*;

/// A frame is blank if it has this fraction of zeros, or of NaN, more than a good frame. Smaller holes are filled
/// as the job reads them.
constexpr double kBlankZeros = 0.05;
constexpr double kBlankNonFinite = 0.5;
/// The dark at this rank in brightness is a true one, even if most of the darks had the beam on.
constexpr double kRankOfTrueDark = 0.24;

/// Returns the index of the frame that ranks at `fraction` in the statistic, from 0 for the least to 1.
Index frame_at_rank(const std::vector<FrameSummary>& frames, Statistic statistic, double fraction) {
  std::vector<Index> order(frames.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index frame) { return frames[frame].*statistic; });
  return order[std::min(static_cast<std::size_t>(fraction * static_cast<double>(order.size())), order.size() - 1)];
}

double value_at_rank(const std::vector<FrameSummary>& frames, Statistic statistic, double fraction) {
  return frames[frame_at_rank(frames, statistic, fraction)].*statistic;
}

/// Returns a change of the statistic that is several times larger than nearly all its changes from view to view.
double abrupt_change(const std::vector<FrameSummary>& views, Statistic statistic) {
  std::vector<double> steps(views.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = std::abs(views[i + 1].*statistic - views[i].*statistic);
  std::ranges::sort(steps);
  return 4 * steps[steps.size() * 4 / 5];
}

/// Returns whether a frame has less than `factor` times the signal of a good one. Both the mean and the brightest
/// pixels must have fallen, because a dense part leaves the air as it is, and one hot pixel can raise the mean.
bool is_darker(const FrameSummary& frame, const FrameSummary& good, double factor, double dark_level) {
  return std::ranges::all_of(std::array{&FrameSummary::mean, &FrameSummary::high}, [&](Statistic statistic) {
    const double signal = good.*statistic - dark_level;
    return signal > 0 && frame.*statistic - dark_level < factor * signal;
  });
}

/// Compares a view with the good views that lie next to it.
class ViewJudge {
 public:
  ViewJudge(const std::vector<FrameSummary>& views, const ViewSeries& series)
      : views_(views),
        series_(series),
        abrupt_zeros_(std::max(kBlankZeros, abrupt_change(views, &FrameSummary::zeros))),
        abrupt_mean_(abrupt_change(views, &FrameSummary::mean)) {}

  /// `good` lists the good views that were passed on the way to this one. The last is the nearest.
  FrameFault fault_of(const FrameSummary& view, const std::vector<Index>& good) const {
    const FrameSummary& nearest = views_[good.back()];
    if (view.non_finite - nearest.non_finite > kBlankNonFinite) return FrameFault::blank;
    const bool has_more_zeros = view.zeros - nearest.zeros > abrupt_zeros_;
    if (series_.kind == Values::line_integrals) {
      // Air is zeros too, but the sum of the line integrals hardly changes as an object turns.
      const double loss = nearest.mean - view.mean;
      if (has_more_zeros && view.zeros < 1 && loss > abrupt_mean_ && loss > 0.1 * std::abs(nearest.mean))
        return FrameFault::blank;
      const bool is_opaque =
          view.low > nearest.low + 2 && view.low > 1.5 * nearest.high && nearest.high > nearest.low;
      return is_opaque && !series_.follows_beam ? FrameFault::beam_off : FrameFault::none;
    }
    if (has_more_zeros) return FrameFault::blank;

    // Between the views of a sparse scan, the object itself may halve the signal.
    constexpr Index kDenseScan = 60;
    const Index count = std::ssize(views_);
    if (count >= kDenseScan && !series_.follows_beam && is_darker(view, nearest, 0.5, series_.dark_level))
      return FrameFault::beam_off;
    // A tube may take a few views to go out.
    const auto recent = good.end() - std::min(std::clamp<Index>(count / kDenseScan, 1, 8), std::ssize(good));
    return std::any_of(recent, good.end(),
                       [&](Index other) { return is_darker(view, views_[other], 0.1, series_.dark_level); })
               ? FrameFault::beam_off
               : FrameFault::none;
  }

 private:
  const std::vector<FrameSummary>& views_;
  const ViewSeries& series_;
  const double abrupt_zeros_;
  const double abrupt_mean_;
};

/// Marks the views that repeat the one before. A simulated object that is round about the axis also repeats itself,
/// so the picture must change elsewhere in the scan.
void mark_frozen(const std::vector<FrameSummary>& views, const ViewSeries& series,
                 std::vector<FrameFault>& faults) {
  constexpr Index kLeastChanges = 4;
  constexpr double kMoreThanRounding = 3e-6;
  const Index count = std::ssize(views);
  const auto are_good = [&](Index view) {
    return faults[view] == FrameFault::none && faults[view - 1] == FrameFault::none;
  };
  const auto look_alike = [&](Index one, Index other) {
    return one >= 0 && other < count && views[one].hash && views[one].hash == views[other].hash;
  };
  Index changes = 0;
  std::vector<Index> repeats;
  for (Index view = 1; view < count; ++view) {
    const double contrast = views[view].high - views[view].low;
    if (!are_good(view) || !(contrast > 0)) continue;
    if (std::abs(views[view].mean - views[view - 1].mean) > kMoreThanRounding * contrast) ++changes;
    // The views on either side of an object's plane of symmetry are equal in pairs.
    const bool is_mirror_pair = look_alike(view - 2, view + 1) && !look_alike(view, view + 1);
    if (look_alike(view - 1, view) && !is_mirror_pair) repeats.push_back(view);
  }
  if (changes < kLeastChanges) return;
  for (const Index view : repeats) {
    if (series.repeats_previous(view)) faults[view] = FrameFault::frozen;
  }
}

/// Judges flats or darks. `beam_fault` says whether the beam was wrong for an image. Of the others, an image is
/// blank if its fraction of zeros exceeds the least by `blank_zeros`.
std::vector<FrameFault> faults_of_references(const std::vector<FrameSummary>& images, double blank_zeros,
                                             const std::function<FrameFault(const FrameSummary&)>& beam_fault) {
  std::vector<FrameFault> faults;
  double zeros = 1;
  double non_finite = 1;
  for (const FrameSummary& image : images) {
    if (faults.emplace_back(beam_fault(image)) != FrameFault::none) continue;
    zeros = std::min(zeros, image.zeros);
    non_finite = std::min(non_finite, image.non_finite);
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].zeros - zeros > blank_zeros || images[i].non_finite - non_finite > kBlankNonFinite)
      faults[i] = FrameFault::blank;
  }
  return faults;
}

}  // namespace

std::vector<FrameFault> faults_of_views(const std::vector<FrameSummary>& views, const ViewSeries& series) {
  constexpr Index kLeastViews = 8;
  const Index count = std::ssize(views);
  std::vector<FrameFault> faults(count, FrameFault::none);
  if (count < kLeastViews) return faults;

  // The walk starts from a view with much signal, which is therefore good, and goes to both ends of the scan.
  const Index start = frame_at_rank(views, &FrameSummary::mean, series.kind == Values::line_integrals ? 0.3 : 0.9);
  const ViewJudge judge(views, series);
  for (const Index step : {-1, 1}) {
    std::vector<Index> good{start};
    for (Index view = start + step; view >= 0 && view < count; view += step) {
      faults[view] = judge.fault_of(views[view], good);
      if (faults[view] == FrameFault::none && views[view].zeros < 1) good.push_back(view);
    }
  }
  mark_frozen(views, series, faults);
  return faults;
}

std::vector<Index> jumps_of_the_beam(const std::vector<FrameSummary>& views, const std::vector<FrameFault>& faults,
                                     double dark_level) {
  constexpr Index kLeastViews = 36;
  constexpr double kJump = 0.1;
  std::vector<Index> jumps;
  if (std::ssize(views) < kLeastViews) return jumps;
  const double abrupt_mean = abrupt_change(views, &FrameSummary::mean);
  const double abrupt_high = abrupt_change(views, &FrameSummary::high);
  for (Index view = 0, previous = -1; view < std::ssize(views); ++view) {
    if (faults[view] != FrameFault::none) continue;
    const auto jumps_in = [&](Statistic statistic, double abrupt) {
      const double before = views[previous].*statistic;
      return std::abs(views[view].*statistic - before) > std::max(abrupt, kJump * (before - dark_level));
    };
    if (previous >= 0 && jumps_in(&FrameSummary::mean, abrupt_mean) && jumps_in(&FrameSummary::high, abrupt_high))
      jumps.push_back(view);
    previous = view;
  }
  return jumps;
}

double dark_level_of(const std::vector<FrameSummary>& darks) {
  return darks.empty() ? 0 : value_at_rank(darks, &FrameSummary::mean, kRankOfTrueDark);
}

std::vector<FrameFault> faults_of_flats(const std::vector<FrameSummary>& flats, double dark_level) {
  if (flats.empty()) return {};
  // Flats that are not above the darks at all are refused when they are averaged.
  const FrameSummary& good = flats[frame_at_rank(flats, &FrameSummary::high, 0.8)];
  return faults_of_references(flats, kBlankZeros, [&](const FrameSummary& flat) {
    if (flat.zeros + flat.non_finite >= 1) return FrameFault::blank;
    return is_darker(flat, good, 0.5, dark_level) ? FrameFault::beam_off : FrameFault::none;
  });
}

std::vector<FrameFault> faults_of_darks(const std::vector<FrameSummary>& darks,
                                        const std::vector<FrameSummary>& bright) {
  if (darks.empty()) return {};
  const auto is_lit = [&](const FrameSummary& dark, Statistic statistic) {
    const double level = value_at_rank(darks, statistic, kRankOfTrueDark);
    const double signal = value_at_rank(bright, statistic, 0.8) - level;
    return signal > 0 && dark.*statistic - level > signal / 10;
  };
  // A dark near 0 counts has many zeros, and their number varies.
  constexpr double kBlankDarkZeros = 0.5;
  return faults_of_references(darks, kBlankDarkZeros, [&](const FrameSummary& dark) {
    const bool has_beam = !bright.empty() && is_lit(dark, &FrameSummary::mean) && is_lit(dark, &FrameSummary::high);
    return has_beam ? FrameFault::beam_on : FrameFault::none;
  });
}

}  // namespace ctrecon
