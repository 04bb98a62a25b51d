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
  std::vector<int> higher(columns, 8);  // The first and the last column always get a median.
  for (Index row = 0; row < rows; ++row) {
    const std::array lines{&image[mirrored(row - 1, rows) * columns], &image[row * columns],
                           &image[mirrored(row + 1, rows) * columns]};
    // The median exceeds the bound exactly if five of the eight neighbours do, and counting them is far cheaper
    // than sorting.
    for (Index column = 1; column < columns - 1; ++column) {
      const float bound = lines[1][column] + threshold;
      int count = 0;
      for (const float* line : lines)
        count += (line[column - 1] > bound) + (line[column] > bound) + (line[column + 1] > bound);
      higher[column] = count;
    }
    for (Index column = 0; column < columns; ++column) {
      if (higher[column] < 5) continue;
      const Index left = mirrored(column - 1, columns);
      const Index right = mirrored(column + 1, columns);
      std::array around{lines[0][left],  lines[0][column], lines[0][right],  lines[1][left], lines[1][column],
                        lines[1][right], lines[2][left],   lines[2][column], lines[2][right]};
      std::ranges::nth_element(around, around.begin() + 4);
      if (around[4] > lines[1][column] + threshold) replacements.emplace_back(row * columns + column, around[4]);
    }
  }
  for (const auto& [pixel, value] : replacements) image[pixel] = value;
}

}  // namespace ctrecon
