#include "calibration/stack_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/notice.hpp"
#include "base/tasks.hpp"
#include "calibration/detail_volume.hpp"
#include "options/messages.hpp"
#include "scan/stacked_scan.hpp"

namespace ctrecon {
namespace {

/// How well two volumes agree in their overlap at one lag.
struct OverlapMatch {
  /// The normalized correlation.
  double correlation = 0;
  /// The correlation that the volumes would have without their noise.
  double likeness = 0;
  /// The sum of their products, in standard deviations of what their noise adds to it.
  double significance = 0;
  /// The effective number of voxels that make up that sum.
  double voxels = 0;

  /// Ranks the matches. A few voxels may agree by chance, so they count for less than many.
  double mismatch() const { return 1 - likeness + 1 / std::sqrt(voxels); }
};

/// Returns the slices i of a line in `next` for which both volumes see i and i + `lag`, less `margin` at each end.
Range slices_in_overlap(const DetailVolume& previous, const DetailVolume& next, Index line, Index lag,
                        Index margin) {
  return {std::max(next.seen[line].begin, previous.seen[line].begin - lag) + margin,
          std::min(next.seen[line].end, previous.seen[line].end - lag) - margin};
}

/// Compares slice i of `next` with slice i + `lag` of `previous`.
OverlapMatch match_at(const DetailVolume& previous, const DetailVolume& next, Index lag) {
  double product = 0;
  double squared_product = 0;
  std::array<double, 2> energy{};
  std::array<double, 2> noise{};
  Index count = 0;
  for (Index line = 0; line < std::ssize(next.seen); ++line) {
    const Range slices = slices_in_overlap(previous, next, line, lag, 0);
    for (Index slice = slices.begin; slice < slices.end; ++slice) {
      const Index at = line * next.slices + slice;
      const double one = previous.detail[at + lag];
      const double other = next.detail[at];
      product += one * other;
      squared_product += one * other * one * other;
      energy[0] += one * one;
      energy[1] += other * other;
      noise[0] += double{previous.noise[at + lag]} * previous.noise[at + lag];
      noise[1] += double{next.noise[at]} * next.noise[at];
      ++count;
    }
  }
  const double faintest = previous.faintest * next.faintest * static_cast<double>(count);
  if (!(squared_product > 0 && std::sqrt(energy[0] * energy[1]) > faintest)) return {};
  const double signal = std::sqrt(std::max(energy[0] - noise[0], 0.0) * std::max(energy[1] - noise[1], 0.0));
  const double variance = (energy[0] * noise[1] + energy[1] * noise[0]) / 2 / static_cast<double>(count);
  return {.correlation = product / std::sqrt(energy[0] * energy[1]),
          .likeness = signal > 0 ? std::min(product / signal, 1.0) : 0,
          .significance = product / std::sqrt(variance),
          .voxels = product * product / squared_product};
}

std::vector<OverlapMatch> matches_over(const DetailVolume& previous, const DetailVolume& next, Range lags,
                                       const StopToken& stop) {
  std::vector<OverlapMatch> matches(lags.size());
  run_tasks(lags.size(), kUnlimited, stop.as_progress_callback(),
            [&](Index i) { matches[i] = match_at(previous, next, lags.begin + i); });
  return matches;
}

/// Returns one step of the method of Lucas and Kanade: an estimate of how far the true lag lies above `lag`. Noise
/// shrinks the estimate, but does not move the lag at which it is 0.
double pull_at(const DetailVolume& previous, const DetailVolume& next, Index lag) {
  double pull = 0;
  double squares = 0;
  for (Index line = 0; line < std::ssize(next.seen); ++line) {
    const Range slices = slices_in_overlap(previous, next, line, lag, 1);
    for (Index slice = slices.begin; slice < slices.end; ++slice) {
      const float* const one = &previous.detail[line * next.slices + slice + lag];
      const float* const other = &next.detail[line * next.slices + slice];
      const double slope = (one[1] - one[-1] + other[1] - other[-1]) / 4;
      pull += slope * (*other - *one);
      squares += slope * slope;
    }
  }
  return squares > 0 ? pull / squares : 0;
}

/// Returns the lag, with its fraction, at which pull_at() changes its sign. It lies within `reach` of `lag`.
double lag_without_pull(const DetailVolume& previous, const DetailVolume& next, Index lag, Index reach) {
  double pull = pull_at(previous, next, lag);
  const Index side = pull > 0 ? 1 : -1;
  for (Index at = lag; std::abs(at - lag) < reach; at += side) {
    const double beyond = pull_at(previous, next, at + side);
    if (pull * beyond < 0) return static_cast<double>(at) + pull / std::abs(pull - beyond);
    pull = beyond;
  }
  return static_cast<double>(lag) + std::clamp(pull_at(previous, next, lag), -1.0, 1.0);
}

/// The step between two neighbours, or the reason why their images do not show it.
struct PairStep {
  std::optional<double> step{};
  /// A rough standard error of the step, in mm.
  double error = 0;
  std::string doubt{};
  bool is_ambiguous = false;
};

/// Tries all lags between two volumes in steps of `factor` slices, and then refines the best.
class PairStepSearch {
 public:
  PairStepSearch(const DetailVolume& previous, const DetailVolume& next, double slice_height, Index factor,
                 const StopToken& stop)
      : previous_(previous),
        next_(next),
        slice_height_(slice_height),
        factor_(factor),
        stop_(stop),
        first_lag_(-ceil_div(next.slices, factor)),
        matches_(matches_over(previous.differentiated(2 * factor, factor), next.differentiated(2 * factor, factor),
                              {first_lag_, 1 - first_lag_}, stop)) {}

  PairStep result() const {
    std::vector<Index> peaks;
    for (Index i = 1; i + 1 < std::ssize(matches_); ++i) {
      if (is_peak(i)) peaks.push_back(i);
    }
    // What is fixed to the detector, such as rings, matches at a lag of 0 whatever the step is.
    const bool matches_in_place = std::erase_if(peaks, [&](Index i) { return std::abs(first_lag_ + i) < 2; }) > 0;
    if (peaks.empty()) {
      return {.doubt = matches_in_place
                           ? "match only at one and the same height"
                           : "have no detail in common, so they overlap too little or the object is even there"};
    }
    std::ranges::stable_sort(peaks, {}, [&](Index i) { return matches_[i].mismatch(); });
    if (peaks.size() > 1 && are_rivals(matches_[peaks[0]], matches_[peaks[1]])) {
      return {.doubt = fmt::format("match about equally well at {:.4g} and at {:.4g} mm", coarse_step(peaks[0]),
                                   coarse_step(peaks[1])),
              .is_ambiguous = true};
    }
    return refined((first_lag_ + peaks[0]) * factor_);
  }

 private:
  static constexpr double kLeastLikeness = 0.6;
  static constexpr double kLeastSignificance = 12;
  static constexpr double kLeastVoxels = 8;

  static bool are_rivals(const OverlapMatch& best, const OverlapMatch& second) {
    return second.mismatch() < 1.5 * best.mismatch() ||
           (second.likeness > best.likeness - 0.02 && second.voxels > 4 * kLeastVoxels);
  }

  /// Returns whether a match is good enough, and whether the correlation falls away on both sides of it. The faint
  /// shading that the cone leaves in an even object correlates too, but it does so over a wide range of lags.
  bool is_peak(Index i) const {
    const OverlapMatch& match = matches_[i];
    if (match.likeness < kLeastLikeness || match.significance < kLeastSignificance || match.voxels < kLeastVoxels)
      return false;
    const Index reach = std::max<Index>(3, std::ssize(matches_) / 24);
    const auto falls_toward = [&](Index side) {
      for (Index other = i + side; std::abs(other - i) <= reach; other += side) {
        // At the last lag with any overlap, the correlation may still be rising.
        if (matches_[other].voxels == 0) return other != i + side;
        if (matches_[other].correlation > match.correlation) return false;
        if (matches_[other].correlation < 0.75 * match.correlation) return true;
      }
      return false;
    };
    return falls_toward(-1) && falls_toward(1);
  }

  /// Returns the step near a lag, which counts single slices. It halves the width of the derivative for as long as
  /// the finer detail stands well above the noise.
  PairStep refined(Index lag) const {
    PairStep found;
    for (Index reach = factor_; reach > 0; reach /= 2) {
      const DetailVolume previous = previous_.differentiated(2 * reach, 1);
      const DetailVolume next = next_.differentiated(2 * reach, 1);
      const Range lags{lag - reach, lag + reach + 1};
      const std::vector<OverlapMatch> near = matches_over(previous, next, lags, stop_);
      const auto peak = std::ranges::max_element(near.begin() + 1, near.end() - 1, {}, &OverlapMatch::correlation);
      if (found.step && (peak->significance < 8 * kLeastSignificance || peak->likeness < kLeastLikeness)) break;
      lag = lags.begin + (peak - near.begin());
      const double fall =
          std::max(2 * peak->correlation - near.front().correlation - near.back().correlation, 1e-3);
      // Neighbouring voxels share their errors. The factor 3 makes up for that, as measured on simulated scans.
      const double independent = std::max(peak->voxels / static_cast<double>(reach), 1.0);
      const double error =
          3 * static_cast<double>(reach) * std::sqrt((1.001 - peak->correlation) / (fall * independent));
      found = {.step = step_at(lag_without_pull(previous, next, lag, reach)), .error = error * slice_height_};
    }
    return found;
  }

  double step_at(double lag) const { return lag * slice_height_ + previous_.middle - next_.middle; }
  double coarse_step(Index i) const { return step_at(static_cast<double>((first_lag_ + i) * factor_)); }

  const DetailVolume& previous_;
  const DetailVolume& next_;
  const double slice_height_;
  const Index factor_;
  const StopToken& stop_;
  const Index first_lag_;
  const std::vector<OverlapMatch> matches_;
};

/// Searches on fine slices, which tell more lags apart, and if that fails on coarser ones, which have less noise.
PairStep step_between(const DetailVolume& previous, const DetailVolume& next, double slice_height,
                      const StopToken& stop) {
  const Index factor = ceil_div(next.slices, 160);
  PairStep fine = PairStepSearch(previous, next, slice_height, factor, stop).result();
  if (fine.step || fine.is_ambiguous || next.slices < 120) return fine;
  return PairStepSearch(previous, next, slice_height, 3 * factor, stop).result();
}

std::vector<PairStep> steps_of_pairs(const std::vector<StackMember>& members, const AxialLines& lines,
                                     MeanView mean, const StopToken& stop) {
  const auto volume_of = [&](const StackMember& member) {
    return for_member(member.name, [&] {
      const PreparedScan prepared(member.scan, PreparedScan::For::solver, {drop_notice, stop});
      return detail_volume(prepared.sampled(), member.scan.geometry(), lines, mean, stop);
    });
  };
  std::vector<PairStep> pairs(members.size() - 1);
  DetailVolume previous = volume_of(members.front());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    DetailVolume next = volume_of(members[i + 1]);
    pairs[i] = step_between(previous, next, lines.slice_height, stop);
    pairs[i].doubt = fmt::format("{} and {} {}", members[i].name, members[i + 1].name, pairs[i].doubt);
    previous = std::move(next);
  }
  return pairs;
}

/// Rings would hide the object, so the mean view is removed at first. It is kept only for the scans that show
/// nothing without it, as those of a round object do.
std::vector<PairStep> best_steps_of_pairs(const std::vector<StackMember>& members, const AxialLines& lines,
                                          const StopToken& stop) {
  std::vector<PairStep> pairs = steps_of_pairs(members, lines, MeanView::removed, stop);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (pairs[i].step || pairs[i].is_ambiguous) continue;
    const PairStep with_mean = steps_of_pairs({members[i], members[i + 1]}, lines, MeanView::kept, stop).front();
    if (with_mean.step || with_mean.is_ambiguous) pairs[i] = with_mean;
  }
  return pairs;
}

/// Rounds a step to the decimal place that resolves a fiftieth of a slice, so that the printed flag repeats the
/// job.
double rounded_step(double step, double slice_height) {
  const double scale = std::pow(10, std::ceil(std::log10(50 / slice_height)));
  return std::round(step * scale) / scale;
}

}  // namespace

std::vector<double> find_stack_steps(const std::vector<StackMember>& members, const NoticeCallback& on_notice,
                                     const StopToken& stop) {
  const AxialLines lines(members.front().scan.geometry());
  const std::vector<PairStep> pairs = best_steps_of_pairs(members, lines, stop);
  std::vector<double> steps;
  std::vector<std::string> doubts;
  double sum = 0;
  double weights = 0;
  for (const PairStep& pair : pairs) {
    if (pair.step) {
      sum += *pair.step / (pair.error * pair.error);
      weights += 1 / (pair.error * pair.error);
      steps.push_back(rounded_step(*pair.step, lines.slice_height));
    } else {
      doubts.push_back(pair.doubt);
    }
  }
  const double mean = steps.empty() ? 0 : sum / weights;
  const bool is_even = !steps.empty() && std::ranges::all_of(pairs, [&](const PairStep& pair) {
    return std::abs(pair.step.value_or(mean) - mean) < 3 * pair.error + 0.25 * lines.slice_height;
  });
  if (!is_even && !doubts.empty()) {
    throw InputError(format_message(
        "the step of the stack was not found: {}; check the order of the scans, or give the step in mm with "
        "`stack_step`",
        doubts.front()));
  }
  if (!is_even) {
    notify(on_notice, fmt::format("the scans are not evenly spaced; using steps of {} mm", fmt::join(steps, ", ")));
    return steps;
  }
  const double step = rounded_step(mean, lines.slice_height);
  notify(on_notice, format_message("using `stack_step={0}|{0}`", step));
  for (const std::string& doubt : doubts) warn(on_notice, doubt + "; the step of the other scans is used for them");
  steps.assign(members.size() - 1, step);
  return steps;
}

}  // namespace ctrecon
