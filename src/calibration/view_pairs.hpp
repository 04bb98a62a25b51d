#pragma once

// Chooses the pairs of views from which the center column of any geometry is found. The choice rests on where the
// sources and the detectors are, and so holds for every axis and every order of the views.

#include <optional>
#include <vector>

#include "calibration/view_projection.hpp"
#include "corrections/reduction.hpp"

namespace ctrecon {

/// Two views of a scan, by their indices in it.
struct ViewPair {
  Index one = 0;
  Index other = 0;

  auto operator<=>(const ViewPair&) const = default;
};

struct PairedViews {
  /// Throws InputError if no two views measure the same lines or planes.
  explicit PairedViews(const Geometry& geometry);

  /// The views and the rows that the pairs need. Their number does not grow with the scan's length.
  Reduction reduction;
  /// The two views of each of these pairs both measure the line that joins their sources. In a parallel beam, they
  /// are opposite.
  std::vector<ViewPair> on_lines;
  /// The ends of a parallel beam's half turn are not quite opposite. These pairs then miss by one angular step
  /// more, so that the center can be extrapolated. The list is empty in other scans.
  std::vector<ViewPair> less_opposite;
  /// In a laminography, these pairs lie across the orbit from each other, and `normal` is that of the orbit's
  /// plane. The list is empty in other scans.
  std::vector<ViewPair> on_planes;
  Eigen::Vector3d normal = Eigen::Vector3d::Zero();
};

/// Returns the middle of the line that two views share. In a parallel beam, it is the middle of their overlap.
Eigen::Vector3d point_between(const View& one, const View& other, Beam beam);

/// Returns the pairs among the views of a cone beam whose joining line meets both detectors for some center column.
std::vector<ViewPair> joined_views(const Geometry& geometry, const std::vector<Index>& views);

/// Returns the mean angle in radians by which pairs of parallel views miss being opposite. Misses in opposite
/// directions cancel, as they do over a full turn.
double mean_miss_of(const Geometry& geometry, const std::vector<ViewPair>& pairs);

/// Returns the angle in radians that half of the detector's width spans in a cone beam.
double half_fan_angle(const Geometry& geometry);

}  // namespace ctrecon
