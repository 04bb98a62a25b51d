// A pixel that is off by the same amount in every view draws a ring. In the mean over the views the object is
// smeared out, and such a pixel stands out from its row. The wall of a tube about the axis stands out too, and must
// be kept, so the estimate is damped wherever the row has an edge. Other edges of the object stay on one pixel for
// only a part of the turn. The scan is therefore cut into arcs, and the median of their estimates is used.

#include "corrections/rings.hpp"

#include <cmath>

#include "corrections/median.hpp"

namespace ctrecon {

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

void find_rings(std::span<const float> arcs, Index columns, Index width, std::optional<double> /*axis_column*/,
                std::span<float> offsets) {
  std::vector<float> votes(arcs.begin(), arcs.end());
  std::vector<float> of_pixel(arcs.size() / columns);
  for (Index arc = 0; arc < std::ssize(of_pixel); ++arc)
    isolate_rings(std::span(votes).subspan(arc * columns, columns), width);
  for (Index pixel = 0; pixel < columns; ++pixel) {
    for (Index arc = 0; arc < std::ssize(of_pixel); ++arc) of_pixel[arc] = votes[arc * columns + pixel];
    offsets[pixel] = median(of_pixel);
  }
}

}  // namespace ctrecon
