// An erratic pixel departs from the mean of its two neighbours by an amount that changes from arc to arc, while the
// row runs smoothly across it. A detail of the object would also disturb the columns nearby.

#include "corrections/erratic_pixels.hpp"

#include <algorithm>
#include <cmath>

#include "corrections/median.hpp"

namespace ctrecon {
namespace {

/// An erratic pixel's departure changes by this many times as much as that of its surroundings.
constexpr float kErraticRatio = 7;

float departure_of(const float* pixel) { return pixel[0] - (pixel[-1] + pixel[1]) / 2; }

/// Returns the mean absolute deviation over the arcs of each pixel's departure from its neighbours.
std::vector<float> departure_spreads(std::span<const float> arcs, Index columns) {
  const Index count = std::ssize(arcs) / columns;
  const float share = 1 / static_cast<float>(count);
  std::vector<float> means(columns), spreads(columns);
  for (Index arc = 0; arc < count; ++arc)
#pragma omp simd
    for (Index i = 1; i < columns - 1; ++i) means[i] += share * departure_of(&arcs[arc * columns + i]);
  for (Index arc = 0; arc < count; ++arc)
#pragma omp simd
    for (Index i = 1; i < columns - 1; ++i)
      spreads[i] += share * std::abs(departure_of(&arcs[arc * columns + i]) - means[i]);
  return spreads;
}

/// Returns how far the row is from a straight line if the pixel itself is left out.
float roughness_beside(const float* pixel) {
  return std::abs(pixel[-2] - 1.5F * pixel[-1] + 0.5F * pixel[1]) +
         std::abs(pixel[2] - 1.5F * pixel[1] + 0.5F * pixel[-1]);
}

/// Returns a function of the pixels about a column, for each arc.
std::vector<float> over_arcs(std::span<const float> arcs, Index columns, Index column,
                             float (*function)(const float*)) {
  std::vector<float> values(std::ssize(arcs) / columns);
  for (Index arc = 0; arc < std::ssize(values); ++arc) values[arc] = function(&arcs[arc * columns + column]);
  return values;
}

float median_deviation(std::vector<float> values) {
  const float middle = median(values);
  for (float& value : values) value = std::abs(value - middle);
  return median(values);
}

}  // namespace

std::vector<Index> find_erratic_pixels(std::span<const float> arcs, std::span<const float> evened, Index columns) {
  const std::vector<float> spreads = departure_spreads(evened, columns);
  std::vector<Index> erratic;
  for (Index i = 3; i < columns - 3; ++i) {
    if (spreads[i] < std::max(kErraticRatio * (spreads[i - 2] + spreads[i + 2]) / 2, 2e-3F)) continue;
    if (spreads[i] <= 1.5F * std::max(spreads[i - 1], spreads[i + 1])) continue;
    // Most arcs must be affected, and a pixel that its slope has largely cured is kept.
    const float typical = median_deviation(over_arcs(evened, columns, i, departure_of));
    const float uncured = median_deviation(over_arcs(arcs, columns, i, departure_of));
    if (typical < std::max(spreads[i], uncured) / 4) continue;
    // The wall of a tube that wobbles by less than a pixel also makes one pixel change, but leaves a bend in the
    // row.
    std::vector<float> roughness = over_arcs(evened, columns, i, roughness_beside);
    if (median(roughness) < typical / 2) erratic.push_back(i);
  }
  return erratic;
}

}  // namespace ctrecon
