#include "calibration/metal_materials.hpp"

#include <Eigen/Core>
#include <cmath>

#include "calibration/metal_voxels.hpp"

namespace ctrecon {
namespace {

/// Returns the number of voxels at each of `bins` multiples of `step`, from 0 on.
Eigen::ArrayXd histogram_of_voxels(const Array& volume, double step, Index bins) {
  const auto scale = static_cast<float>(1 / step);
  const Eigen::ArrayXd zero = Eigen::ArrayXd::Zero(bins);
  return sum_over_voxels(whole(volume.shape()), zero, [&](Eigen::ArrayXd& counts, Index x, Index y, Index z) {
    const float bin = volume(z, y, x) * scale + 0.5F;
    if (bin > 0 && bin < static_cast<float>(bins)) ++counts[static_cast<Index>(bin)];
  });
}

/// Returns whether the counts fall to half of those in a bin on either side, before they rise above them.
bool is_prominent(const Eigen::ArrayXd& counts, Index bin) {
  for (const Index direction : {-1, 1}) {
    Index i = bin + direction;
    while (i >= 0 && i < counts.size() && counts[i] <= counts[bin] && 2 * counts[i] > counts[bin]) i += direction;
    if (i < 0 || i == counts.size() || counts[i] > counts[bin]) return false;
  }
  return true;
}

/// Returns 0 for air, and then the levels of the materials in ascending order.
std::vector<double> levels_in(const Array& volume, double bulk, double limit) {
  constexpr double kBinsPerBulk = 30;
  constexpr double kLeastShare = 0.02;  // of the highest peak's count
  constexpr double kLeastRatio = 1.2;   // between two levels
  const double step = bulk / kBinsPerBulk;
  const auto bins = static_cast<Index>(std::clamp(limit / bulk, 1.5, 10.0) * kBinsPerBulk);
  Eigen::ArrayXd counts = histogram_of_voxels(volume, step, bins);
  counts.segment(1, bins - 2) =
      ((counts.head(bins - 2) + counts.tail(bins - 2)) / 4 + counts.segment(1, bins - 2) / 2).eval();

  std::vector<Index> peaks;
  for (Index bin = 3; bin < bins; ++bin)
    if (counts[bin] > 0 && is_prominent(counts, bin)) peaks.push_back(bin);
  std::stable_sort(peaks.begin(), peaks.end(), [&](Index a, Index b) { return counts[a] > counts[b]; });
  std::vector<double> levels{0};
  for (const Index bin : peaks) {
    const double level = static_cast<double>(bin) * step;
    const auto is_close = [&](double other) {
      return std::max(level, other) < kLeastRatio * std::min(level, other);
    };
    if (counts[bin] >= kLeastShare * counts[peaks.front()] && std::none_of(levels.begin(), levels.end(), is_close))
      levels.push_back(level);
  }
  if (levels.size() == 1) levels.push_back(bulk);
  std::sort(levels.begin(), levels.end());
  return levels;
}

}  // namespace

double peak_attenuation(const Array& smoothed) {
  struct Peak {
    float value = 0;
    void operator+=(const Peak& other) { value = std::max(value, other.value); }
  };
  const Shape& shape = smoothed.shape();
  return sum_over_voxels(whole(shape), Peak{},
                         [&](Peak& peak, Index x, Index y, Index z) {
                           if (std::abs(2 * x + 1 - shape[2]) > 3 || std::abs(2 * y + 1 - shape[1]) > 3)
                             peak += {smoothed(z, y, x)};
                         })
      .value;
}

double bulk_attenuation(const Array& smoothed, double limit) {
  constexpr Index kBins = 2048;
  const auto scale = static_cast<float>(kBins / limit);
  const Eigen::ArrayXd zero = Eigen::ArrayXd::Zero(kBins);
  const Eigen::ArrayXd masses =
      sum_over_voxels(whole(smoothed.shape()), zero, [&](Eigen::ArrayXd& sums, Index x, Index y, Index z) {
        const float value = smoothed(z, y, x);
        if (value * scale < kBins) sums[static_cast<Index>(std::max(value * scale, 0.0F))] += value;
      });
  const double total = masses.sum();
  if (!(total > 0)) return 0;
  Index bin = kBins;
  for (double above = 0; bin > 0 && 2 * above < total;) above += masses[--bin];
  return (static_cast<double>(bin) + 0.5) * limit / kBins;
}

MaterialLevels::MaterialLevels(const Array& smoothed, double bulk, double limit) {
  // A value is taken for a level within this share of the way to the next level, and of the level itself.
  constexpr double kFlatShare = 0.28;
  const auto add = [&](double from, double to) {
    knots_.push_back({static_cast<float>(from), static_cast<float>(to)});
  };
  const std::vector<double> levels = levels_in(smoothed, bulk, limit);
  for (std::size_t i = 1; i < levels.size(); ++i) {
    const double flat = kFlatShare * (levels[i] - levels[i - 1]);
    add(levels[i - 1] + flat, levels[i - 1]);
    add(levels[i] - flat, levels[i]);
  }
  const double top = levels.back();
  add((1 + kFlatShare) * top, top);
  add((1 + 2 * kFlatShare) * top, (1 + 2 * kFlatShare) * top);
}

float MaterialLevels::flattened(float value) const {
  if (!(value > knots_.front().from)) return 0;
  for (std::size_t i = 1; i < knots_.size(); ++i) {
    const Knot& low = knots_[i - 1];
    const Knot& high = knots_[i];
    if (value < high.from) return low.to + (high.to - low.to) * (value - low.from) / (high.from - low.from);
  }
  return value;
}

}  // namespace ctrecon
