// Fixed-pattern noise gives every pixel a small error of its own. It is white along the row, while the object's
// profile is smooth except at walls, so a Wiener filter can separate the two. The filter here adapts to each
// column: it is Whittaker's smoother, with weights that fall where the arcs disagree or the object's profile bends.

#include "corrections/fixed_pattern.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "corrections/median.hpp"

namespace ctrecon {
namespace {

/// The scatter is measured in windows of this many columns, which overlap by half.
constexpr Index kScatterWindow = 64;
/// The variance of the object's curvature is at least this share of the pattern's variance. That keeps periods of
/// more than about 20 pixels out of the pattern.
constexpr double kLeastBend = 0.012;
/// It also grows by this multiple of the squared curvature that the last round left, so that walls are kept.
constexpr double kBendWeight = 0.7;
constexpr int kWeightRounds = 8;

struct WindowScatter {
  float total = 0;
  float fixed = 0;
};

/// For white noise of unit variance, the difference of two neighbouring curvatures has a variance of 20, their sum
/// has one of 4, and each has one of 6. For a smooth object, the sum is the larger.
WindowScatter window_scatter(const StripeProfile& profile, Range window) {
  std::vector<float> differences(window.size()), sums(window.size()), excesses(window.size()), significant;
  significant.reserve(window.size());
  for (Index i = 0; i < window.size(); ++i) {
    const Index column = window.begin + i;
    const float left = profile.curvature[column], right = profile.curvature[column + 1];
    const float error = (profile.error[column] + profile.error[column + 1]) / 2;
    const float chance = error * error * 20 / 6;
    differences[i] = std::abs(left - right) / static_cast<float>(kMedianPerDeviation);
    sums[i] = std::abs(left + right) / static_cast<float>(kMedianPerDeviation);
    excesses[i] = differences[i] * differences[i] - chance;
    if ((left - right) * (left - right) > 4 * chance) significant.push_back(std::abs(left - right));
  }
  const float total = std::sqrt(std::max(median(excesses), 0.0F) / 20);
  const float typical = median(differences);
  // Many differences must exceed their errors. The far greater ones at a wall do not count.
  const Index count =
      std::ranges::count_if(significant, [&](float difference) { return difference < 5 * typical; });
  const bool fixed = count >= std::max<Index>(10, window.size() * 9 / 32) && typical > 1.2F * median(sums);
  return {total, fixed ? total : 0};
}

/// Returns the curvatures less their mean over five columns. Each is clipped at twice its standard deviation, so
/// that a single wall cannot decide a correlation.
std::vector<float> clipped_details(const StripeProfile& profile, std::span<const float> scatter) {
  const std::vector<float>& curvature = profile.curvature;
  const Index columns = profile.columns();
  std::vector<float> details(columns);
  for (Index i = 2; i < columns - 2; ++i) {
    const float mean = std::accumulate(curvature.begin() + i - 2, curvature.begin() + i + 3, 0.0F) / 5;
    details[i] = std::clamp(curvature[i] - mean, -5 * scatter[i], 5 * scatter[i]);
  }
  return details;
}

/// Returns the correlation between the values in a window and those at `sum` less their index.
float mirror_correlation(const std::vector<float>& values, Range window, Index sum) {
  float products = 0, squares = 1e-30F;
  for (Index i = window.begin; i < window.end; ++i) {
    products += values[i] * values[sum - i];
    squares += (values[i] * values[i] + values[sum - i] * values[sum - i]) / 2;
  }
  return products / squares;
}

/// Returns the white part s of a profile, given the variances S of s and V of the rest's curvature. With D for the
/// second difference, s = S D' (D S D' + V)^-1 curvature. The matrix has five diagonals, and is factored as L P L'.
std::vector<float> white_part(const std::vector<float>& curvature, const std::vector<double>& white,
                              const std::vector<double>& rest) {
  const Index columns = std::ssize(curvature);
  // `near` and `far` are the two diagonals of L. Column i is at i + 1 in these, so that the recurrences need no
  // special cases at the ends.
  std::vector<double> near(columns + 2), far(columns + 2), pivot(columns + 2), y(columns + 2);
  for (Index i = 1, k = 2; i < columns - 1; ++i, ++k) {
    pivot[k] = white[i - 1] + 4 * white[i] + white[i + 1] + rest[i] - near[k - 1] * near[k - 1] * pivot[k - 1] -
               far[k - 2] * far[k - 2] * pivot[k - 2];
    near[k] = (-2 * (white[i] + white[i + 1]) - far[k - 1] * near[k - 1] * pivot[k - 1]) / pivot[k];
    far[k] = white[i + 1] / pivot[k];
    y[k] = curvature[i] - near[k - 1] * y[k - 1] - far[k - 2] * y[k - 2];
  }
  for (Index k = columns - 1; k >= 2; --k) y[k] = y[k] / pivot[k] - near[k] * y[k + 1] - far[k] * y[k + 2];
  std::vector<float> part(columns);
  for (Index i = 0; i < columns; ++i) part[i] = static_cast<float>(white[i] * (y[i] - 2 * y[i + 1] + y[i + 2]));
  return part;
}

/// Returns the local mean of the squared curvatures about each column and its mirror image. A wall bends the
/// profile on both sides of the axis, so the mean keeps it, and weakens the bends that the pattern leaves by
/// chance.
std::vector<double> pooled_bends(const std::vector<double>& squares, std::optional<double> axis_column) {
  const Index columns = std::ssize(squares);
  std::vector<double> local(columns);
  for (Index i = 1; i < columns - 1; ++i)
    local[i] = (squares[std::max<Index>(i - 2, 0)] + 3 * squares[i - 1] + 4 * squares[i] + 3 * squares[i + 1] +
                squares[std::min(i + 2, columns - 1)]) *
               (1.0 / 12);
  std::vector<double> pooled = local;
  for (Index i = 1; axis_column && i < columns - 1; ++i) {
    const double mirror = 2 * *axis_column - static_cast<double>(i);
    if (!(mirror >= 1 && mirror < static_cast<double>(columns - 2))) continue;
    const auto left = static_cast<Index>(mirror);
    const double share = mirror - static_cast<double>(left);
    pooled[i] = (local[i] + (1 - share) * local[left] + share * local[left + 1]) / 2;
  }
  return pooled;
}

}  // namespace

PixelScatter measure_pixel_scatter(const StripeProfile& profile) {
  const Index columns = profile.columns();
  const Index pairs = columns - 3;
  const Index size = std::min(kScatterWindow, pairs);
  PixelScatter scatter{std::vector<float>(columns), std::vector<float>(columns)};
  for (Index start = 0; size > 0 && start < pairs - size / 2; start += kScatterWindow / 2) {
    const Index begin = 1 + std::min(start, pairs - size);
    const WindowScatter found = window_scatter(profile, {begin, begin + size});
    for (Index i = begin - 1; i < begin + size + 2; ++i) {
      scatter.total[i] = std::max(scatter.total[i], found.total);
      scatter.fixed[i] = std::max(scatter.fixed[i], found.fixed);
    }
  }
  return scatter;
}

void spare_concentric_layers(const StripeProfile& profile, std::optional<double> axis_column,
                             std::span<float> scatter) {
  const Index columns = profile.columns();
  if (!axis_column || !(*axis_column > 0 && *axis_column < static_cast<double>(columns))) return;
  const Index sum = std::lround(2 * *axis_column);
  // The search covers the columns left of the axis whose mirror image lies on the detector.
  const Range left{std::max<Index>(2, sum + 4 - columns), sum / 2};
  if (left.size() < 12 || std::ranges::max(scatter) <= 0) return;
  const std::vector<float> details = clipped_details(profile, measure_pixel_scatter(profile).total);
  const Index size = std::min(2 * kScatterWindow, left.size());
  for (Index start = 0; start < left.size() - size / 2; start += kScatterWindow) {
    const Index begin = left.begin + std::min(start, left.size() - size);
    const Range window{begin, begin + size};
    float correlation = 0;
    for (Index shift = -1; shift <= 1; ++shift)
      correlation = std::max(correlation, mirror_correlation(details, window, sum + shift));
    // By the Fisher transformation, white noise exceeds this in about one of 3,000 windows.
    if (correlation < std::tanh(5.3F / std::sqrt(static_cast<float>(size)))) continue;
    // The outermost window also decides for the columns of a half fan that have no mirror image.
    const Index first = start == 0 ? -columns : window.begin;
    for (Index i = 0; i < columns; ++i)
      if (const Index folded = std::min(i, sum - i); folded >= first && folded <= window.end) scatter[i] = 0;
  }
}

std::vector<float> find_fixed_pattern(const StripeProfile& profile, std::span<const float> scatter,
                                      std::span<const float> stripes, std::optional<double> axis_column) {
  const Index columns = profile.columns();
  std::vector<float> pattern(columns);
  if (std::ranges::max(scatter) <= 0 && std::ranges::max(stripes) <= 0) return pattern;
  std::vector<double> white(columns), rest(columns), squares(columns);
  // The pixels of a known stripe are left free, so the filter bridges the object's profile across them.
  for (Index i = 0; i < columns; ++i) white[i] = scatter[i] * scatter[i] + 100 * stripes[i] * stripes[i];
  for (int round = 0; round < kWeightRounds; ++round) {
    const std::vector<double> bends = pooled_bends(squares, axis_column);
    for (Index i = 1; i < columns - 1; ++i) {
      // The error counts by half, because the part of it that is noise is white too, and may go with the pattern.
      rest[i] = kLeastBend * scatter[i] * scatter[i] + 0.5 * profile.error[i] * profile.error[i] +
                kBendWeight * bends[i] + 1e-12;
    }
    pattern = white_part(profile.curvature, white, rest);
    for (Index i = 1; i < columns - 1; ++i) {
      const double left_over = profile.curvature[i] - (pattern[i - 1] - 2 * pattern[i] + pattern[i + 1]);
      squares[i] = left_over * left_over;
    }
  }
  return pattern;
}

}  // namespace ctrecon
