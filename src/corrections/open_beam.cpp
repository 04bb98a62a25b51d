#include "corrections/open_beam.hpp"

#include <Eigen/Core>
#include <cmath>
#include <mutex>
#include <numeric>

#include "corrections/reduction.hpp"

namespace ctrecon {
namespace {

float middle_mean(std::vector<float> values) {
  const auto low = values.begin() + std::ssize(values) / 4;
  const auto high = values.end() - std::ssize(values) / 4;
  std::nth_element(values.begin(), low, values.end());
  std::nth_element(low, high - 1, values.end());
  return static_cast<float>(std::accumulate(low, high, 0.0) / static_cast<double>(high - low));
}

}  // namespace

Box find_open_beam(const CorrectedSource& scan, const StopToken& stop) {
  const Box frame = whole({1, scan.shape()[1], scan.shape()[2]});
  const auto sixteenths = [](Range all) {
    const Index count = std::clamp<Index>(all.size() / 4, 1, 16);
    std::vector<Range> ranges;
    ranges.reserve(count);
    for (Index i = 0; i < count; ++i) ranges.push_back({i * all.size() / count, (i + 1) * all.size() / count});
    return ranges;
  };
  std::vector<Box> tiles;
  for (const Range rows : sixteenths(frame.y)) {
    for (const Range columns : sixteenths(frame.x)) tiles.push_back({columns, rows, frame.z});
  }
  // For each tile, this is the most by which it was ever darker than the brightest tile of the same view. A drift
  // of the beam cancels in that difference.
  std::vector<float> shadows(tiles.size());
  std::mutex mutex;
  scan.for_each_view(spread_views(scan.shape()[0], kOpenBeamViews), frame.x, frame.y, stop,
                     [&](Index /*position*/, const float* values) {
                       std::vector<float> levels;
                       for (const Box& tile : tiles) {
                         std::vector<float> pixels(tile.count());
                         copy_region(tile, kFloatBytes, values, frame, pixels.data(), tile);
                         levels.push_back(middle_mean(std::move(pixels)));
                       }
                       const float brightest = std::ranges::min(levels);
                       const std::lock_guard lock(mutex);
                       for (std::size_t i = 0; i < tiles.size(); ++i)
                         shadows[i] = std::max(shadows[i], levels[i] - brightest);
                     });
  return tiles[std::ranges::min_element(shadows) - shadows.begin()];
}

std::vector<float> levels_in(const CorrectedSource& scan, const Box& region, const std::vector<Index>& views,
                             const StopToken& stop) {
  std::vector<float> levels(views.size());
  scan.for_each_view(views, region.x, region.y, stop, [&](Index position, const float* values) {
    levels[position] = middle_mean({values, values + region.x.size() * region.y.size()});
  });
  return levels;
}

bool has_slope(const CorrectedSource& scan, const Box& region, const StopToken& stop) {
  // Uneven illumination changes the line integral by less than this over a 32nd of the detector's width.
  constexpr double kLeastSlope = 0.015;
  constexpr double kStandardErrors = 5;
  const Index width = region.x.size();
  const Index half = width / 2;
  if (half * region.y.size() < 4) return false;
  const std::vector<Index> views = spread_views(scan.shape()[0], 4);
  std::vector<std::vector<float>> differences(views.size());
  scan.for_each_view(views, region.x, region.y, stop, [&](Index position, const float* values) {
    for (Index row = 0; row < region.y.size(); ++row) {
      for (Index i = row * width; i < row * width + half; ++i)
        differences[position].push_back(values[i + half] - values[i]);
    }
  });
  // Without flats, the pixels' own gains are noise that all views share, so the views are averaged first.
  Eigen::ArrayXf mean = Eigen::ArrayXf::Zero(half * region.y.size());
  for (const std::vector<float>& own : differences)
    mean += Eigen::ArrayXf::Map(own.data(), mean.size()) / static_cast<float>(views.size());
  const double difference = std::abs(middle_mean({mean.begin(), mean.end()}));
  const double standard_error = std::sqrt((mean - mean.mean()).square().mean() / static_cast<double>(mean.size()));
  const double thirty_seconds =
      std::max(32.0 * static_cast<double>(half) / static_cast<double>(scan.shape()[2]), 1.0);
  return difference > kLeastSlope * thirty_seconds && difference > kStandardErrors * standard_error;
}

}  // namespace ctrecon
