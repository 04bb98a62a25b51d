// A pixel that is off by the same amount in every view draws a ring. In the mean over the views the object is
// smeared out, and such a pixel stands out from its row. The wall of a tube about the axis stands out too, and must
// be kept, so the estimate is damped wherever the row has an edge. Other edges of the object stay on one pixel for
// only a part of the turn. The scan is therefore cut into arcs, and the median of their estimates is used.
//
// This works only for thin rings, because the object's shadow is curved over any greater distance. Wider rings are
// found by their edges (stripes.hpp), and are taken out first.

#include "corrections/rings.hpp"

#include <cmath>
#include <limits>

#include "corrections/fixed_pattern.hpp"
#include "corrections/median.hpp"
#include "corrections/sorting_network.hpp"
#include "corrections/stripes.hpp"

namespace ctrecon {
namespace {

/// A shorter row does not show how much its pixels scatter.
constexpr Index kFewestColumnsForScatter = 32;

/// Continues the row beyond its ends by point reflection, which keeps its slope. The result starts `reach` columns
/// before the row, and has room for whole lanes.
std::vector<float> continued_row(std::span<const float> row, Index reach) {
  const Index columns = std::ssize(row);
  std::vector<float> continued(columns + 2 * reach + kLanes);
  std::ranges::copy(row, continued.begin() + reach);
  for (Index k = 1; k <= reach; ++k) {
    continued[reach - k] = 2 * row.front() - row[k];
    continued[reach + columns - 1 + k] = 2 * row.back() - row[columns - 1 - k];
  }
  return continued;
}

/// Finds how far each pixel lies above what its neighbours predict, and how much they disagree.
void compare_with_neighbours(std::span<const float> row, Index reach, std::span<float> excess,
                             std::span<float> doubt) {
  const std::vector<float> continued = continued_row(row, reach);
  const SortingNetwork network(reach);
  std::vector<Lanes> guesses(reach);
  for (Index first = 0; first < std::ssize(row); first += kLanes) {
    const auto at = [&](Index k) { return load_lanes(&continued[reach + first + k]); };
    // The mean of each symmetric pair of neighbours predicts the pixel, whatever the row's slope. Near an edge of
    // the object these predictions disagree, and their spread measures the doubt.
    for (Index k = 1; k <= reach; ++k) guesses[k - 1] = (at(-k) + at(k)) * 0.5F;
    const Lanes expected = network.median(guesses);
    for (Lanes& guess : guesses) guess = (guess - expected).abs();
    const Lanes spread = network.median(guesses);
    // Near an edge the pairs also disagree on the slope, which adds to the doubt.
    for (Index k = 1; k <= reach; ++k) guesses[k - 1] = (at(k) - at(-k)) / static_cast<float>(2 * k);
    const Lanes slope = network.median(guesses);
    for (Index k = 1; k <= reach; ++k)
      guesses[k - 1] = ((at(k) - at(-k)) * 0.5F - slope * static_cast<float>(k)).abs();
    store_lanes(at(0) - expected, excess, first);
    store_lanes(spread + network.median(guesses), doubt, first);
  }
}

/// Returns the means of so many groups of consecutive arcs, less the offsets.
std::vector<float> joined_arcs(std::span<const float> arcs, std::span<const float> offsets, Index groups) {
  const Index columns = std::ssize(offsets), count = std::ssize(arcs) / columns;
  std::vector<float> joined(groups * columns);
  for (Index group = 0; group < groups; ++group) {
    const Range own{group * count / groups, (group + 1) * count / groups};
    const float share = 1 / static_cast<float>(own.size());
    for (Index arc = own.begin; arc < own.end; ++arc)
#pragma omp simd
      for (Index i = 0; i < columns; ++i)
        joined[group * columns + i] += share * (arcs[arc * columns + i] - offsets[i]);
  }
  return joined;
}

std::vector<float> find_thin_rings(std::vector<float> votes, Index columns, Index width) {
  const Index count = std::ssize(votes) / columns;
  for (Index arc = 0; arc < count; ++arc) isolate_rings(std::span(votes).subspan(arc * columns, columns), width);
  votes.resize(votes.size() + kLanes);
  const SortingNetwork network(count);
  std::vector<Lanes> of_pixels(count);
  std::vector<float> rings(columns);
  for (Index first = 0; first < columns; first += kLanes) {
    for (Index arc = 0; arc < count; ++arc) of_pixels[arc] = load_lanes(&votes[arc * columns + first]);
    store_lanes(network.median(of_pixels), rings, first);
  }
  return rings;
}

/// Returns how far the row is from a straight line beneath a thin ring. A wall makes a step there, or a bend.
float unevenness_beneath(const float* pixel) {
  const float step = pixel[2] - pixel[-2] - (pixel[4] - pixel[-4]) / 2;
  const float bend = (pixel[2] + pixel[-2] - pixel[4] - pixel[-4]) / 4;
  return std::max(std::abs(step), std::abs(bend));
}

/// Returns the unevenness that a ring may lie on, as a share of its height. That depends on its mirror image about
/// the axis, where a part of the object would have a twin.
float bearable_unevenness(const StripeProfile& profile, std::span<const float> rings, Index column,
                          std::optional<double> axis_column) {
  const double mirror = axis_column ? 2 * *axis_column - static_cast<double>(column) : -1;
  if (!(mirror >= 1 && mirror <= static_cast<double>(profile.columns() - 2))) return 1;
  const Index nearest = std::lround(mirror);
  for (Index i = nearest - 1; i <= nearest + 1; ++i)
    if (rings[i] / rings[column] > 0.33F || profile.curvature[i] / rings[column] < -1) return 0.15F;
  return std::numeric_limits<float>::infinity();
}

/// Limits the rings that may be a part of the object to three times what the pixels around them scatter.
void spare_the_object(std::span<const float> arcs, std::optional<double> axis_column, std::span<float> rings) {
  constexpr Index kReach = 4;
  const Index columns = std::ssize(rings);
  const std::vector<float> continued = continued_row(joined_arcs(arcs, std::vector<float>(columns), 1), kReach);
  const float* const mean = &continued[kReach];
  StripeProfile profile(columns);
  for (Index i = 1; i < columns - 1; ++i) profile.curvature[i] = mean[i - 1] - 2 * mean[i] + mean[i + 1];
  std::vector<float> scatter = measure_pixel_scatter(profile).total;
  spare_concentric_layers(profile, axis_column, scatter);
  const std::vector<float> found(rings.begin(), rings.end());
  profile.subtract(found);
  for (Index i = 0; i < columns; ++i) {
    const float height = std::abs(found[i]), limit = 3 * scatter[i];
    if (height > limit && unevenness_beneath(mean + i) >
                              bearable_unevenness(profile, found, i, axis_column) * height + 2 * scatter[i])
      rings[i] = std::copysign(limit, found[i]);
  }
}

}  // namespace

void isolate_rings(std::span<float> row, Index width) {
  const Index columns = std::ssize(row);
  const Index reach = std::min(2 * width + 1, columns - 1);
  std::vector<float> excess(columns);
  std::vector<float> doubt(columns);
  if (reach > 0) compare_with_neighbours(row, reach, excess, doubt);
  std::vector<float> sorted = doubt;
  const float usual_doubt = median(sorted);
  for (Index i = 0; i < columns; ++i) {
    const float bearable = std::max(2.5F * usual_doubt, std::abs(excess[i]) / 16);
    const float ratio = bearable > 0 ? doubt[i] / bearable : 0;
    row[i] = excess[i] / (1 + ratio * ratio * ratio * ratio);
  }
}

void find_rings(std::span<const float> arcs, Index columns, Index width, std::optional<double> axis_column,
                std::span<float> offsets) {
  const std::vector<float> wide =
      width > kThinRing ? find_wide_stripes(arcs, columns, width, axis_column) : std::vector<float>(columns);
  const std::vector<float> joined = joined_arcs(arcs, wide, std::min(std::ssize(arcs) / columns, kRingArcs));
  std::vector<float> thin = find_thin_rings(joined, columns, std::min(width, kThinRing));
  if (columns >= kFewestColumnsForScatter) spare_the_object(joined, axis_column, thin);
  std::ranges::transform(wide, thin, offsets.begin(), std::plus());
}

}  // namespace ctrecon
