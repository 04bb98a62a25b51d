#pragma once

// Two conditions under which a pair of views gives two equal profiles, if the center column is right. Another
// center column moves every sample of both views along its row by the same amount, whatever the detector's shape
// and lean. The samples are therefore placed once, and then compared at many such offsets.

#include <array>
#include <functional>
#include <optional>

#include "base/stop_token.hpp"
#include "calibration/sinograms.hpp"
#include "calibration/view_pairs.hpp"

namespace ctrecon {

/// Samples of one view along several lines. Each array is indexed by the place along a line, and by the line.
struct Profile {
  Profile(Index length, Index lines) : points(length * lines), is_seen(length, lines) {}

  Sinograms::Points points;
  /// False for a sample that lies beyond the rows that were read.
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> is_seen;
  /// If there are weights, the profile is the weighted sum of the lines. Otherwise each line is a profile.
  Eigen::ArrayXXf weights;
};

/// A condition of consistency between views.
struct Consistency {
  std::vector<ViewPair> pairs;
  /// Places the samples of a pair's two views in a level.
  std::function<std::array<Profile, 2>(const ViewPair&, const Sinograms&)> profiles;
  /// The numbers of pairs that are enough to search the whole detector, and to refine the result.
  Index pairs_to_search = 0;
  Index pairs_to_refine = 0;
};

/// Two views both measure the line that joins their sources, and they nearly share the lines close to it. The
/// profiles run across those lines, in a small patch about the point midway between the sources. The first two
/// arguments must outlive the result, in this function and the next.
Consistency along_joining_lines(const Geometry& geometry, const Reduction& reduction, std::vector<ViewPair> pairs);

/// A plane through two sources holds one fan of rays from each. If each ray is divided by the sine of its angle to
/// the joining line, both fans sum to the same integral over that plane. This is the fan-beam consistency condition
/// of order zero. The profiles run across those planes.
///
/// A plate overfills the detector, so each view holds only a part of a fan. With a `plate_height`, both sums are
/// limited to the part of a plate that both views see. That height is in heights of the field of view, from its
/// middle along the axis. Without one, the sums take the whole detector.
Consistency across_planes(const Geometry& geometry, const PairedViews& paired, double center_column,
                          std::optional<double> plate_height);

/// The sums of the squared differences between the profiles' slopes, of the squared slopes, and their number. Each
/// has a row for each offset and a column for each group of consecutive pairs.
struct ProfileSums {
  Eigen::ArrayXXd difference;
  Eigen::ArrayXXd detail;
  Eigen::ArrayXXd slopes;
};

enum class Comparing {
  /// Each offset takes all the samples that it leaves on the detector, from a few pairs.
  to_search,
  /// All offsets take the same samples, so that their sums form a smooth curve.
  to_refine,
};

/// The most threads that compare_profiles() takes.
inline constexpr Index kComparingThreads = 16;

/// The offsets ascend. They are added to the center column, and are in the level's samples.
ProfileSums compare_profiles(const Consistency& consistency, const Sinograms& level, const Eigen::ArrayXd& offsets,
                             Comparing purpose, const StopToken& stop);

}  // namespace ctrecon
