#include "corrections/outliers.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace ctrecon {

void remove_outliers(std::vector<float>& image, Index columns, float threshold) {
  const Index rows = std::ssize(image) / columns;
  const auto mirrored = [](Index i, Index size) {
    return std::clamp<Index>(i < 0 ? 1 : (i < size ? i : size - 2), 0, size - 1);
  };
  std::vector<std::pair<Index, float>> replacements;
  for (Index row = 0; row < rows; ++row) {
    const std::array lines{&image[mirrored(row - 1, rows) * columns], &image[row * columns],
                           &image[mirrored(row + 1, rows) * columns]};
    for (Index column = 0; column < columns; ++column) {
      const Index left = mirrored(column - 1, columns);
      const Index right = mirrored(column + 1, columns);
      std::array around{lines[0][left],  lines[0][column], lines[0][right],  lines[1][left], lines[1][column],
                        lines[1][right], lines[2][left],   lines[2][column], lines[2][right]};
      // Counting is far cheaper than sorting, and the median is higher exactly if five of the nine are.
      const float bound = lines[1][column] + threshold;
      if (std::ranges::count_if(around, [bound](float value) { return value > bound; }) < 5) continue;
      std::ranges::nth_element(around, around.begin() + 4);
      replacements.emplace_back(row * columns + column, around[4]);
    }
  }
  for (const auto& [pixel, value] : replacements) image[pixel] = value;
}

}  // namespace ctrecon
