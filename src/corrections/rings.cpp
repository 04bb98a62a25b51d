// A pixel that is off by the same amount in every view draws a ring. In the mean over the views the object is
// smeared out, and such a pixel stands out from its row. The wall of a tube about the axis stands out too, and must
// be kept, so the estimate is damped wherever the row has an edge. Other edges of the object stay on one pixel for
// only a part of the turn. The scan is therefore cut into arcs, and the median of their estimates is used.

#include "corrections/rings.hpp"

#include <cmath>

#include "base/host_limits.hpp"
#include "corrections/median.hpp"

namespace ctrecon {
namespace {

/// The estimate uses at most this many views. With fewer, the noise of the mean would draw new rings near the axis.
constexpr Index kMostViews = 1024;
constexpr Index kArcs = 5;

std::vector<float> mean_over(const CorrectedSource& scan, const std::vector<Index>& views, Range rows,
                             const StopToken& stop) {
  const Index columns = scan.shape()[2];
  // The sums are doubles, so that the order in which the threads add does not show in the float32 result.
  std::vector<double> sums(rows.size() * columns);
  std::vector<std::mutex> using_row(rows.size());
  scan.for_each_view(views, {0, columns}, rows, stop, [&](Index /*position*/, const float* values) {
    for (Index row = 0; row < rows.size(); ++row) {
      const std::lock_guard lock(using_row[row]);
      for (Index i = row * columns; i < (row + 1) * columns; ++i) sums[i] += values[i];
    }
  });
  std::vector<float> mean(sums.size());
  std::ranges::transform(sums, mean.begin(),
                         [&](double sum) { return static_cast<float>(sum / static_cast<double>(views.size())); });
  return mean;
}

}  // namespace

void isolate_rings(std::span<float> row, Index width) {
  const Index columns = std::ssize(row);
  const Index reach = std::min(2 * width + 1, columns - 1);
  // The row is continued beyond its ends by point reflection, which keeps its slope.
  const auto at = [&](Index i) {
    const Index end = std::clamp<Index>(i, 0, columns - 1);
    return i == end ? row[i] : 2 * row[end] - row[2 * end - i];
  };
  std::vector<float> excess(columns);
  std::vector<float> doubt(columns);
  std::vector<float> guesses(reach);
  for (Index i = 0; i < columns && reach > 0; ++i) {
    // The mean of each symmetric pair of neighbours predicts the pixel, whatever the row's slope. Near an edge of
    // the object these predictions disagree, and their spread measures the doubt.
    for (Index k = 1; k <= reach; ++k) guesses[k - 1] = (at(i - k) + at(i + k)) / 2;
    const float expected = median(guesses);
    excess[i] = row[i] - expected;
    for (float& guess : guesses) guess = std::abs(guess - expected);
    doubt[i] = median(guesses);
    // Near an edge the pairs also disagree on the slope, which adds to the doubt.
    for (Index k = 1; k <= reach; ++k) guesses[k - 1] = (at(i + k) - at(i - k)) / static_cast<float>(2 * k);
    const float slope = median(guesses);
    for (Index k = 1; k <= reach; ++k)
      guesses[k - 1] = std::abs((at(i + k) - at(i - k)) / 2 - slope * static_cast<float>(k));
    doubt[i] += median(guesses);
  }
  std::vector<float> sorted = doubt;
  const float usual_doubt = median(sorted);
  for (Index i = 0; i < columns; ++i) {
    const float bearable = std::max(2.5F * usual_doubt, std::abs(excess[i]) / 16);
    const float ratio = bearable > 0 ? doubt[i] / bearable : 0;
    row[i] = excess[i] / (1 + ratio * ratio * ratio * ratio);
  }
}

std::vector<float> find_rings(const CorrectedSource& scan, Range rows, Index width, const StopToken& stop) {
  const Index columns = scan.shape()[2];
  std::vector<float> rings(scan.shape()[1] * columns);
  if (rows.empty()) return rings;
  const std::vector<Index> views = spread_views(scan.shape()[0], kMostViews);
  const Index count = std::ssize(views);
  const Index arcs = std::min(kArcs, count);

  // Each row is estimated on its own, so the rows can be taken in bands. A band holds one image for each arc, the
  // sums in double precision and the view of each thread, in half of the budget.
  const Index row_bytes = (kArcs + 2 + kTransferThreads) * columns * kFloatBytes;
  for (const Range band : cut(rows, std::clamp<Index>(scan.host_memory() / 2 / row_bytes, 1, rows.size()))) {
    std::vector<std::vector<float>> votes;
    for (Index arc = 0; arc < arcs; ++arc) {
      const std::vector<Index> own(views.begin() + arc * count / arcs, views.begin() + (arc + 1) * count / arcs);
      const std::span<float> mean(votes.emplace_back(mean_over(scan, own, band, stop)));
#pragma omp parallel for num_threads(host_threads())
      for (Index row = 0; row < band.size(); ++row) isolate_rings(mean.subspan(row * columns, columns), width);
    }
    std::vector<float> of_pixel(arcs);
    for (Index pixel = 0; pixel < band.size() * columns; ++pixel) {
      for (Index arc = 0; arc < arcs; ++arc) of_pixel[arc] = votes[arc][pixel];
      rings[band.begin * columns + pixel] = median(of_pixel);
    }
  }
  return rings;
}

}  // namespace ctrecon
