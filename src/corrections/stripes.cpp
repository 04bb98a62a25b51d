// The gains are found first, and then the offsets that remain. Each search takes a profile of what stays in place
// while the object turns (stripe_profile.hpp). It removes the stripes that stand out (stripe_steps.hpp), and then
// the small errors that every pixel has (fixed_pattern.hpp). The offsets also include stripes with soft edges
// (soft_stripes.hpp), and the gains those of single pixels (erratic_pixels.hpp).

#include "corrections/stripes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "corrections/erratic_pixels.hpp"
#include "corrections/fixed_pattern.hpp"
#include "corrections/soft_stripes.hpp"
#include "corrections/stages/ring_removal.hpp"
#include "corrections/stripe_steps.hpp"

namespace ctrecon {
namespace {

constexpr Index kFewestStripeArcs = 8;
constexpr Index kFewestStripeColumns = 16;
/// No pixel's gain is taken to be off by more than this.
constexpr float kHighestGain = 0.8F;

bool can_find_stripes(std::span<const float> arcs, Index columns) {
  // The squares of far greater line integrals would overflow in the fits.
  const auto is_sane = [](float value) { return std::abs(value) < 1e6F; };
  return columns >= kFewestStripeColumns && std::ssize(arcs) >= kFewestStripeArcs * columns &&
         std::ranges::all_of(arcs, is_sane);
}

/// Finds the stripes with sharp edges, takes them out of the profile, and returns their height in each column.
std::vector<float> take_sharp_stripes(StripeProfile& profile, std::span<const float> scatter,
                                      const StepSearch& search) {
  std::vector<float> heights(profile.columns());
  for (const Stripe& stripe : find_sharp_stripes(profile, scatter, search))
    for (Index i = 0; i < std::ssize(stripe.heights); ++i) heights[stripe.first_column + i] += stripe.heights[i];
  profile.subtract(heights);
  return heights;
}

/// Returns the standard deviation of the fixed-pattern noise in each column.
std::vector<float> pattern_scatter(const StripeProfile& profile, const StepSearch& search) {
  std::vector<float> scatter = measure_pixel_scatter(profile).fixed;
  std::ranges::replace_if(
      scatter, [&](float deviation) { return deviation > search.highest / 8; }, 0.0F);
  spare_concentric_layers(profile, search.axis_column, scatter);
  return scatter;
}

std::vector<float> find_gains(std::span<const float> arcs, Index columns, StepSearch search) {
  search.highest = kHighestGain;
  search.lone_steps = false;
  StripeProfile profile = gain_profile(arcs, columns);
  const std::vector<float> scatter = measure_pixel_scatter(profile).total;
  const std::vector<float> singles = find_single_gains(arcs, profile, scatter, search.highest);
  profile.subtract(singles);
  std::vector<float> gains = take_sharp_stripes(profile, scatter, search);
  const std::vector<float> pattern = find_fixed_pattern(profile, pattern_scatter(profile, search),
                                                        std::vector<float>(columns), search.axis_column);
  for (Index i = 0; i < columns; ++i)
    gains[i] = std::clamp(singles[i] + gains[i] + pattern[i], -kHighestGain, kHighestGain);
  return gains;
}

std::vector<float> find_offsets(std::span<const float> arcs, Index columns, const StepSearch& search,
                                bool with_pattern) {
  StripeProfile profile = offset_profile(arcs, columns);
  if (search.axis_column) doubt_near_axis(arcs, *search.axis_column, profile);
  std::vector<float> offsets = take_sharp_stripes(profile, measure_pixel_scatter(profile).total, search);
  const std::vector<float> scatter = with_pattern ? pattern_scatter(profile, search) : std::vector<float>(columns);
  const std::vector<float> soft = search.axis_column
                                      ? mark_soft_stripes(arcs, offsets, search.widest, *search.axis_column)
                                      : std::vector<float>(columns);
  const std::vector<float> pattern = find_fixed_pattern(profile, scatter, soft, search.axis_column);
  std::ranges::transform(offsets, pattern, offsets.begin(), std::plus());
  return offsets;
}

/// Returns the arcs with the slopes taken out, and sets the offsets that keep each column's mean as it was.
std::vector<float> remove_slopes(std::span<const float> arcs, std::span<const float> slopes,
                                 std::span<float> offsets) {
  const Index columns = std::ssize(slopes), count = std::ssize(arcs) / columns;
  const float share = 1 / static_cast<float>(count);
  for (Index arc = 0; arc < count; ++arc)
#pragma omp simd
    for (Index i = 0; i < columns; ++i) offsets[i] -= slopes[i] * share * arcs[arc * columns + i];
  std::vector<float> evened(arcs.begin(), arcs.end());
  for (Index arc = 0; arc < count; ++arc)
#pragma omp simd
    for (Index i = 0; i < columns; ++i)
      evened[arc * columns + i] -= offsets[i] + slopes[i] * arcs[arc * columns + i];
  return evened;
}

}  // namespace

void find_stripes(std::span<const float> arcs, Index columns, std::optional<double> axis_column,
                  std::span<float> offsets, std::span<float> slopes) {
  std::ranges::fill(offsets, 0.0F);
  std::ranges::fill(slopes, 0.0F);
  if (!can_find_stripes(arcs, columns)) return;
  const StepSearch search{.axis_column = axis_column, .widest = columns / 4, .lone_steps = true};
  // A gain is measured against the mean of three pixels, and a slope applies to the faulty pixel's own value. For a
  // thin stripe the factor below would be 2/3, and for the edges of a wide one 1/2.
  std::ranges::transform(find_gains(arcs, columns, search), slopes.begin(),
                         [](float gain) { return gain / (1 + 0.6F * gain); });
  std::vector<float> evened = remove_slopes(arcs, slopes, offsets);
  const std::vector<Index> erratic = find_erratic_pixels(arcs, evened, columns);
  for (const Index column : erratic)
    for (Index i = column; i < std::ssize(evened); i += columns) evened[i] = (evened[i - 1] + evened[i + 1]) / 2;
  std::ranges::transform(offsets, find_offsets(evened, columns, search, true), offsets.begin(), std::plus());
  for (const Index column : erratic) {
    offsets[column] = 0;
    slopes[column] = kReplacedPixel;
  }
}

std::vector<float> find_wide_stripes(std::span<const float> arcs, Index columns, Index widest,
                                     std::optional<double> axis_column) {
  if (!can_find_stripes(arcs, columns)) return std::vector<float>(columns);
  return find_offsets(arcs, columns, {.axis_column = axis_column, .widest = widest}, false);
}

}  // namespace ctrecon
