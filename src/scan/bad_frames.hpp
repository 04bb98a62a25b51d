#pragma once

// Judges frames by their summaries. An object changes the picture gradually as it turns, so a view is only called
// bad if it differs abruptly from the good views next to it.

#include <algorithm>
#include <functional>
#include <vector>

#include "ctrecon/scan.hpp"
#include "scan/frame_summaries.hpp"

namespace ctrecon {

enum class FrameFault {
  none,
  beam_off,  ///< A view or a flat is far darker than the others.
  beam_on,   ///< A view or a dark is far brighter than the others.
  shadow,    ///< A flat shows an object.
  blank,     ///< Much of the frame is zeros or NaN, and the other frames are not.
  frozen,    ///< A view repeats an earlier one.
};

/// What judging the views must know beyond their summaries.
struct ViewSeries {
  Values kind;
  /// The mean of the darks, or 0.
  double dark_level;
  /// If the job follows the beam from view to view, a view with a weak beam is still of use.
  bool follows_beam;
  /// Returns the fraction of all samples that differ between two views. It reads both.
  std::function<double(Index one, Index other)> changed_samples;
  /// Returns whether two views were taken from the same position, so that they may be equal.
  std::function<bool(Index one, Index other)> are_at_one_place;
  /// In a helix, a flat end of the object may cross the sampled rows from one view to the next.
  bool is_helix = false;
  /// If the views are a stack of circles, these are the views that begin a new circle. Each shows another part of
  /// the object than the view before it.
  std::vector<Index> circle_starts{};

  bool starts_circle(Index view) const { return std::ranges::count(circle_starts, view) > 0; }
};

std::vector<FrameFault> faults_of_views(const std::vector<FrameSummary>& views, const ViewSeries& series);

/// Returns the good views in which a beam that is otherwise steady is more than 10% stronger or weaker than in the
/// view before.
std::vector<Index> jumps_of_the_beam(const std::vector<FrameSummary>& views, const std::vector<FrameFault>& faults,
                                     const ViewSeries& series);
/// Returns the good views in which the object absorbs more or less than in the view before, by more than its
/// turning explains.
std::vector<Index> jumps_of_the_object(const std::vector<FrameSummary>& views,
                                       const std::vector<FrameFault>& faults, const ViewSeries& series);

/// Returns the mean counts of a typical dark, even if most darks are not. It is 0 if there are none.
double dark_level_of(const std::vector<FrameSummary>& darks);
std::vector<FrameFault> faults_of_flats(const std::vector<FrameSummary>& flats, double dark_level);
/// `bright` are the flats, or the views if there are no flats.
std::vector<FrameFault> faults_of_darks(const std::vector<FrameSummary>& darks,
                                        const std::vector<FrameSummary>& bright);

}  // namespace ctrecon
