// A faulty pixel departs from the mean of its two neighbours by an amount that changes from arc to arc, while the
// row runs smoothly across it. A detail of the object would also disturb the columns nearby. If the departure is
// linear in the line integral, the pixel has a wrong gain. Otherwise it is erratic.

#include "corrections/erratic_pixels.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "corrections/median.hpp"

namespace ctrecon {
namespace {

/// An erratic pixel's departure changes by this many times as much as that of its surroundings.
constexpr float kErraticRatio = 7;
/// A single pixel's gain counts from this many standard errors on.
constexpr float kClearSpike = 8.5F;

float level_of(const float* pixel) { return (pixel[-1] + pixel[0] + pixel[1]) / 3; }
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

/// Returns the height of a spike of one pixel in the profile, or 0 if the column has no clear one.
float spike_height(const StripeProfile& profile, Index column, float scatter) {
  using Five = Eigen::Array<float, 5, 1>;
  const Five curvature = Five::Map(&profile.curvature[column - 2]);
  if (curvature[1] * curvature[2] >= 0 || curvature[2] * curvature[3] >= 0) return 0;
  // A spike of unit height adds this to the curvatures about it.
  const Five shape{0, 1, -2, 1, 0};
  const Five variance = Five::Map(&profile.error[column - 2]).square() + 6 * scatter * scatter + 1e-9F;
  const float weight = (shape.square() / variance).sum();
  const float height = (shape * curvature / variance).sum() / weight;
  if (height * height * weight < kClearSpike * kClearSpike) return 0;
  const float misfit = ((curvature - height * shape).abs() - 2 * variance.sqrt()).maxCoeff();
  return misfit < 0.35F * std::abs(height) ? height : 0;
}

/// Tells whether the pixel leaves a smooth row in the darkest eighth of the arcs, as one with a wrong dark level
/// does. A thin detail of the object can also rest on a pixel for some arcs, but it does not darken the pixel's
/// neighbours.
bool fails_in_the_dark(std::span<const float> arcs, Index columns, Index column) {
  const std::vector<float> levels =
      over_arcs(arcs, columns, column, [](const float* pixel) { return std::min(pixel[-1], pixel[1]); });
  std::vector<float> departures = over_arcs(arcs, columns, column, departure_of);
  std::vector<Index> order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index arc) { return levels[arc]; });
  const float usual_level = levels[order[order.size() / 2]], usual_departure = median(departures);
  return std::all_of(order.begin(), order.begin() + std::max<Index>(std::ssize(order) / 8, 3), [&](Index arc) {
    const float* const pixel = &arcs[arc * columns + column];
    const float fault = std::abs(departure_of(pixel) - usual_departure);
    return fault > 3 * roughness_beside(pixel) && fault < levels[arc] - usual_level;
  });
}

/// Tells whether the pixel leaves a smooth row in most arcs. A pixel that its slope has largely cured does not
/// count.
bool fails_in_most_arcs(std::span<const float> arcs, std::span<const float> evened, Index columns, Index column,
                        float spread) {
  const float typical = median_deviation(over_arcs(evened, columns, column, departure_of));
  const float uncured = median_deviation(over_arcs(arcs, columns, column, departure_of));
  if (typical < std::max(spread, uncured) / 4) return false;
  // The wall of a tube that wobbles by less than a pixel also makes one pixel change, but leaves a bend in the row.
  std::vector<float> roughness = over_arcs(evened, columns, column, roughness_beside);
  return median(roughness) < typical / 2;
}

}  // namespace

std::vector<float> find_single_gains(std::span<const float> arcs, const StripeProfile& profile,
                                     std::span<const float> scatter, float highest) {
  const Index columns = profile.columns();
  std::vector<float> gains(columns);
  for (Index i = 3; i < columns - 3; ++i) {
    const float gain = spike_height(profile, i, scatter[i]);
    if (gain == 0 || std::abs(gain) > highest) continue;
    // An edge of the object that lingers on the pixel also makes a spike, but it bends the row far more.
    const float swing = median_deviation(over_arcs(arcs, columns, i, level_of));
    std::vector<float> roughness = over_arcs(arcs, columns, i, roughness_beside);
    if (median(roughness) < 3 * std::abs(gain) * swing) gains[i] = gain;
  }
  return gains;
}

std::vector<Index> find_erratic_pixels(std::span<const float> arcs, std::span<const float> evened, Index columns) {
  const std::vector<float> spreads = departure_spreads(evened, columns);
  std::vector<Index> erratic;
  for (Index i = 3; i < columns - 3; ++i) {
    if (spreads[i] < std::max(kErraticRatio * (spreads[i - 2] + spreads[i + 2]) / 2, 2e-3F)) continue;
    if (spreads[i] <= 1.5F * std::max(spreads[i - 1], spreads[i + 1])) continue;
    if (fails_in_most_arcs(arcs, evened, columns, i, spreads[i]) || fails_in_the_dark(evened, columns, i))
      erratic.push_back(i);
  }
  return erratic;
}

}  // namespace ctrecon
