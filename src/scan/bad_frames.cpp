#include "scan/bad_frames.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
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
/// From this many views on, an object changes little from one view to the next.
constexpr Index kDenseScan = 60;
/// With fewer views than this, any change may be the object's.
constexpr Index kLeastViewsForJumps = 36;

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

/// Returns a change of a statistic that is several times larger than nearly all its changes from view to view.
template <class OfView>
double abrupt_change(const std::vector<FrameSummary>& views, const OfView& statistic) {
  std::vector<double> steps(views.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = std::abs(std::invoke(statistic, views[i + 1]) - std::invoke(statistic, views[i]));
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
  /// `typical` is a view that is known to be good.
  ViewJudge(const std::vector<FrameSummary>& views, const ViewSeries& series, const FrameSummary& typical)
      : views_(views),
        series_(series),
        typical_(typical),
        abrupt_zeros_(std::max(kBlankZeros, abrupt_change(views, &FrameSummary::zeros))),
        abrupt_mean_(abrupt_change(views, &FrameSummary::mean)) {}

  /// `good` lists the good views that were passed on the way to this one. The last is the nearest. An odd view that
  /// passed for good must not condemn those after it, so a bad view must differ from the typical one too.
  FrameFault fault_of(const FrameSummary& view, const std::vector<Index>& good) const {
    const FrameSummary& nearest = views_[good.back()];
    if (view.non_finite - nearest.non_finite > kBlankNonFinite) return FrameFault::blank;
    const bool has_more_zeros =
        view.zeros - nearest.zeros > abrupt_zeros_ && view.zeros - typical_.zeros > kBlankZeros / 2;
    if (series_.kind == Values::line_integrals) return fault_of_line_integrals(view, nearest, has_more_zeros);
    if (has_more_zeros) return FrameFault::blank;
    if (is_darker(view, typical_, 0.7, series_.dark_level) && has_lost_beam(view, good))
      return FrameFault::beam_off;
    const bool is_flooded = view.low == view.high && view.low > nearest.high;
    return judges_halves() && (is_flooded || is_darker(nearest, view, 0.5, series_.dark_level)) &&
                   view.high > typical_.high
               ? FrameFault::beam_on
               : FrameFault::none;
  }

 private:
  /// Between the views of a sparse scan, the object itself may halve the signal.
  bool judges_halves() const { return std::ssize(views_) >= kDenseScan && !series_.follows_beam; }

  bool has_lost_beam(const FrameSummary& view, const std::vector<Index>& good) const {
    const FrameSummary& nearest = views_[good.back()];
    // Without darks, the level of a dark view is unknown, but the object has vanished from it.
    const bool has_no_contrast = view.high - view.low < 0.1 * (nearest.high - nearest.low);
    if ((judges_halves() || has_no_contrast) && is_darker(view, nearest, 0.5, series_.dark_level)) return true;
    // A tube may take a few views to go out.
    const auto recent =
        good.end() - std::min(std::clamp<Index>(std::ssize(views_) / kDenseScan, 1, 8), std::ssize(good));
    return std::any_of(recent, good.end(),
                       [&](Index other) { return is_darker(view, views_[other], 0.1, series_.dark_level); });
  }

  FrameFault fault_of_line_integrals(const FrameSummary& view, const FrameSummary& nearest,
                                     bool has_more_zeros) const {
    // Air is zeros too, but the sum of the line integrals hardly changes as an object turns.
    const double loss = std::min(nearest.mean, typical_.mean) - view.mean;
    if (has_more_zeros && !series_.is_helix && view.zeros < 1 && nearest.mean - view.mean > abrupt_mean_ &&
        loss > 0.1 * std::abs(typical_.mean))
      return FrameFault::blank;
    const bool is_opaque =
        view.low > nearest.low + 2 && view.low > 1.5 * nearest.high && nearest.high > nearest.low;
    return is_opaque && !series_.follows_beam ? FrameFault::beam_off : FrameFault::none;
  }

  const std::vector<FrameSummary>& views_;
  const ViewSeries& series_;
  const FrameSummary& typical_;
  const double abrupt_zeros_;
  const double abrupt_mean_;
};

/// Returns whether the picture changes between several good views. In a simulated scan of an object that is round
/// about the axis, it does not.
bool picture_changes(const std::vector<FrameSummary>& views, const std::vector<FrameFault>& faults) {
  constexpr Index kLeastChanges = 4;
  constexpr double kMoreThanRounding = 3e-6;
  Index changes = 0;
  for (std::size_t view = 1; view < views.size(); ++view) {
    if (faults[view] == FrameFault::none && faults[view - 1] == FrameFault::none &&
        std::abs(views[view].mean - views[view - 1].mean) >
            kMoreThanRounding * (views[view].high - views[view].low))
      ++changes;
  }
  return changes >= kLeastChanges;
}

/// Marks the views that repeat the view `lag` places before them. A frozen detector has a lag of 1, and a stalled
/// ring of frame buffers has a lag of its length.
void mark_frozen(const std::vector<FrameSummary>& views, const ViewSeries& series, Index lag,
                 std::vector<FrameFault>& faults) {
  // Without noise, a small detail may move by less than one count. Then few samples differ between any two views.
  constexpr double kLeastChangedSamples = 0.05;
  const Index count = std::ssize(views);
  const auto is_good = [&](Index view) { return view >= 0 && view < count && faults[view] == FrameFault::none; };
  const auto look_alike = [&](Index one, Index other) {
    return one >= 0 && other < count && views[one].hash && views[one].hash == views[other].hash;
  };
  const auto differs_from_next = [&](Index view) {
    return is_good(view) && is_good(view + 1) && series.changed_samples(view, view + 1) > kLeastChangedSamples;
  };
  for (Index first = lag, end = lag; first < count; first = end = std::max(end, first + 1)) {
    while (is_good(end) && look_alike(end - lag, end) && views[end].high > views[end].low) ++end;
    // The views on either side of an object's plane of symmetry are equal in pairs.
    const bool is_mirrored = lag == 1 ? look_alike(first - 2, end) : end == first + 1;
    if (end == first || is_mirrored || (lag > 1 && look_alike(first - 1, first))) continue;
    std::vector<Index> moved;
    for (Index view = first; view < end; ++view) {
      if (!series.are_at_one_place(view - lag, view)) moved.push_back(view);
    }
    if (moved.empty() || !(differs_from_next(first - lag - 1) || differs_from_next(end - 1))) continue;
    for (const Index view : moved) {
      if (series.changed_samples(view - lag, view) == 0) faults[view] = FrameFault::frozen;
    }
  }
}

/// Returns the good views for which `jumps` is true. It gets the view before, which is good too, and the view.
template <class Test>
std::vector<Index> views_that_jump(const std::vector<FrameSummary>& views, const std::vector<FrameFault>& faults,
                                   const Test& jumps) {
  std::vector<Index> found;
  const auto is_good = [&](Index view) { return faults[view] == FrameFault::none && views[view].zeros < 1; };
  for (Index view = 1; view < std::ssize(views); ++view) {
    if (is_good(view - 1) && is_good(view) && jumps(views[view - 1], views[view])) found.push_back(view);
  }
  return found;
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

  // The walk starts from a view with much signal, which is therefore good, and goes to both ends of the scan. A
  // view of one value shows nothing, however bright it is.
  std::vector<Index> with_contrast;
  for (Index view = 0; view < count; ++view) {
    if (views[view].high > views[view].low || views[view].mean != views[view].low) with_contrast.push_back(view);
  }
  if (with_contrast.empty()) return faults;
  std::ranges::stable_sort(with_contrast, {}, [&](Index view) { return views[view].mean; });
  const Index start = with_contrast[with_contrast.size() * (series.kind == Values::line_integrals ? 3 : 9) / 10];
  const ViewJudge judge(views, series, views[start]);
  for (const Index step : {-1, 1}) {
    std::vector<Index> good{start};
    for (Index view = start + step; view >= 0 && view < count; view += step) {
      const bool shows_other_part =
          series.starts_circle(std::max(view, view - step)) && views[view].high > views[view].low;
      if (shows_other_part) good.clear();
      faults[view] = shows_other_part ? FrameFault::none : judge.fault_of(views[view], good);
      if (faults[view] == FrameFault::none && (views[view].zeros < 1 || good.empty())) good.push_back(view);
    }
  }
  if (!picture_changes(views, faults)) return faults;
  constexpr Index kMostBuffers = 4;
  for (Index lag = 1; lag <= (count < kDenseScan ? 1 : kMostBuffers); ++lag)
    mark_frozen(views, series, lag, faults);
  return faults;
}

std::vector<Index> jumps_of_the_beam(const std::vector<FrameSummary>& views, const std::vector<FrameFault>& faults,
                                     const ViewSeries& series) {
  constexpr double kJump = 0.1;
  if (std::ssize(views) < kLeastViewsForJumps || series.kind == Values::line_integrals || series.follows_beam)
    return {};
  const double abrupt_mean = abrupt_change(views, &FrameSummary::mean);
  const double abrupt_high = abrupt_change(views, &FrameSummary::high);
  return views_that_jump(views, faults, [&](const FrameSummary& before, const FrameSummary& view) {
    const auto jumps_in = [&](Statistic statistic, double abrupt) {
      return std::abs(view.*statistic - before.*statistic) >
             std::max(abrupt, kJump * (before.*statistic - series.dark_level));
    };
    return jumps_in(&FrameSummary::mean, abrupt_mean) && jumps_in(&FrameSummary::high, abrupt_high);
  });
}

std::vector<Index> jumps_of_the_object(const std::vector<FrameSummary>& views,
                                       const std::vector<FrameFault>& faults, const ViewSeries& series) {
  if (std::ssize(views) < kLeastViewsForJumps || series.is_helix) return {};
  const bool are_line_integrals = series.kind == Values::line_integrals;
  const double greatest_mean = value_at_rank(views, &FrameSummary::mean, 0.9);
  // For counts this is the mean transmission, which does not depend on the strength of the beam.
  const auto share = [&](const FrameSummary& view) {
    const double whole = are_line_integrals ? greatest_mean : view.high - series.dark_level;
    return whole > 0 ? (view.mean - series.dark_level) / whole : 0;
  };
  // An edge that moves as fast as the rim uncovers at most the angular step's share of the detector.
  const double step = 2 * std::numbers::pi / static_cast<double>(views.size());
  const double abrupt = std::max(abrupt_change(views, share), (are_line_integrals ? 3 : 1) * std::max(step, 0.05));
  std::vector<Index> jumps =
      views_that_jump(views, faults, [&](const FrameSummary& before, const FrameSummary& view) {
        // An object that covers hardly any pixels can leave the detector at once.
        return std::abs(share(view) - share(before)) > abrupt && (before.high > before.low || view.high > view.low);
      });
  // A thin plate that is seen edge-on meets few pixels, so the line integrals of that one view have another sum.
  const auto is_brief = [&](Index view) {
    return view > 0 && view + 1 < std::ssize(views) &&
           std::abs(share(views[view + 1]) - share(views[view - 1])) < abrupt &&
           std::abs(views[view].low - views[view - 1].low) < 0.1;
  };
  if (are_line_integrals) std::erase_if(jumps, [&](Index view) { return is_brief(view) || is_brief(view - 1); });
  std::erase_if(jumps, [&](Index view) { return series.starts_circle(view); });
  return jumps;
}

double dark_level_of(const std::vector<FrameSummary>& darks) {
  return darks.empty() ? 0 : value_at_rank(darks, &FrameSummary::mean, kRankOfTrueDark);
}

std::vector<FrameFault> faults_of_flats(const std::vector<FrameSummary>& flats, double dark_level) {
  if (flats.empty()) return {};
  // Flats that are not above the darks at all are refused when they are averaged.
  const FrameSummary& good = flats[frame_at_rank(flats, &FrameSummary::mean, 0.8)];
  return faults_of_references(flats, kBlankZeros, [&](const FrameSummary& flat) {
    if (flat.zeros + flat.non_finite >= 1) return FrameFault::blank;
    if (is_darker(flat, good, 0.5, dark_level)) return FrameFault::beam_off;
    const auto share = [&](Statistic statistic) {
      return (flat.*statistic - dark_level) / (good.*statistic - dark_level);
    };
    const double beam = share(&FrameSummary::high);
    const bool has_shadow = good.low - dark_level > (good.high - dark_level) / 10 &&
                            share(&FrameSummary::mean) < 0.93 * beam && share(&FrameSummary::low) < 0.7 * beam;
    return has_shadow ? FrameFault::shadow : FrameFault::none;
  });
}

std::vector<FrameFault> faults_of_darks(const std::vector<FrameSummary>& darks,
                                        const std::vector<FrameSummary>& bright) {
  if (darks.empty()) return {};
  const auto limit_of = [&](Statistic statistic) {
    const double level = value_at_rank(darks, statistic, kRankOfTrueDark);
    const double signal = bright.empty() ? 0 : value_at_rank(bright, statistic, 0.8) - level;
    return signal > 0 ? level + signal / 10 : HUGE_VAL;
  };
  const double greatest_mean = limit_of(&FrameSummary::mean);
  const double greatest_high = limit_of(&FrameSummary::high);
  // A dark near 0 counts has many zeros, and their number varies.
  constexpr double kBlankDarkZeros = 0.5;
  return faults_of_references(darks, kBlankDarkZeros, [&](const FrameSummary& dark) {
    const bool has_beam = dark.mean > greatest_mean && dark.high > greatest_high;
    return has_beam ? FrameFault::beam_on : FrameFault::none;
  });
}

}  // namespace ctrecon
