#include "calibration/sinograms.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/host_limits.hpp"
#include "base/units.hpp"
#include "corrections/rings.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

constexpr double kMostViews = 400;
constexpr Index kMostColumns = 1024;
constexpr Index kMostRows = 64;
constexpr Index kStripeWidth = 2;

/// Smooths the values once with the kernel [1 2 1] / 4.
void smooth(float* values, Index count, Index stride) {
  float before = values[0];
  for (Index i = 0; i < count; ++i) {
    const float own = values[i * stride];
    values[i * stride] = (before + 2 * own + values[std::min(i + 1, count - 1) * stride]) / 4;
    before = own;
  }
}

}  // namespace

ChosenViews::ChosenViews(const CircularOrbit& orbit) {
  std::vector<double> all;
  for (const double angle : orbit.angles) all.push_back(radians(angle));
  const AngleDistribution spread(all);
  const double last = radians(360) - spread.widest_gap;
  arc = last + spread.typical_gap;
  const double fan =
      is_parallel(orbit.beam)
          ? 0
          : 2 * std::atan(static_cast<double>(orbit.columns) * orbit.pixel_width / 2 / orbit.source_to_detector);
  // Only views within this angle of either end of the scan have rays whose opposites were measured.
  const double reach = last - radians(180) + fan + 3 * spread.typical_gap;
  if (!(spread.typical_gap > 0) || reach < 1.5 * spread.typical_gap) {
    throw InputError(fmt::format(
        "the angles span only {:.4g} degrees, so no two rays run along the same line; calibration needs about 180",
        degrees(arc)));
  }
  const double thinnest = std::min(2 * reach, last) / kMostViews;
  step = spread.typical_gap * std::ceil(thinnest / spread.typical_gap);
  is_full_circle = spread.widest_gap < radians(45);
  extrapolates = last + fan / 2 < radians(180) + spread.typical_gap / 2;

  std::vector<Index> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index view) { return spread.offsets[view]; });
  for (const Index view : order) {
    const double angle = spread.offsets[view];
    if ((angle > reach && angle < last - reach) ||
        (!angles.empty() && angle - angles.back() < step - 0.6 * spread.typical_gap))
      continue;
    indices.push_back(view);
    angles.push_back(angle);
  }
}

Reduction Sinograms::reduction_of(const CircularOrbit& orbit, const ChosenViews& views) {
  const Index height = std::min(std::max<Index>(orbit.columns / (views.is_full_circle ? 3 : 5), 48), orbit.rows);
  const double first = orbit.center_row.value() - middle_of(height);
  const Index begin = std::llround(std::clamp(first, 0.0, static_cast<double>(orbit.rows - height)));
  const Index bin_rows = ceil_div(height, kMostRows);
  return {
      views.indices, {begin, begin + height - height % bin_rows}, bin_rows, ceil_div(orbit.columns, kMostColumns)};
}

Sinograms::Sinograms(const Reduction& reduction, Index columns, std::vector<float> copy, const Shifts& shifts)
    : band_(reduction.rows),
      rows_(reduction.shape(columns)[1]),
      columns_(reduction.shape(columns)[2]),
      row_scale_(static_cast<double>(reduction.bin_rows)),
      column_scale_(static_cast<double>(reduction.bin_columns)),
      values_(std::move(copy)) {
  std::vector<float> stripes = mean_view();
  for (Index row = 0; row < rows_; ++row)
    isolate_rings({&stripes[row * columns_], static_cast<std::size_t>(columns_)}, kStripeWidth);
#pragma omp parallel for num_threads(host_threads())
  for (Index view = 0; view < std::ssize(reduction.views); ++view) {
    float* const image = &values_[view * rows_ * columns_];
    std::transform(image, image + rows_ * columns_, stripes.begin(), image, std::minus());
    for (Index pass = 0; pass < 2 * rows_; ++pass) smooth(image + pass / 2 * columns_, columns_, 1);
    for (Index column = 0; column < columns_; ++column) smooth(image + column, rows_, columns_);
    if (!shifts.empty()) undo_shift(view, shifts[reduction.views[view]]);
  }
}

void Sinograms::undo_shift(Index view, const Shift& shift) {
  const auto in_pixels = [](Index sample, double scale) {
    return (static_cast<double>(sample) + 0.5) * scale - 0.5;
  };
  std::vector<float> moved(rows_ * columns_);
  for (Index row = 0; row < rows_; ++row) {
    const double from_row = static_cast<double>(band_.begin) + in_pixels(row, row_scale_) + shift.row;
    for (Index column = 0; column < columns_; ++column)
      moved[row * columns_ + column] = at(view, in_pixels(column, column_scale_) + shift.column, from_row);
  }
  std::ranges::copy(moved, &values_[view * rows_ * columns_]);
}

std::vector<float> Sinograms::mean_view() const {
  std::vector<float> mean(rows_ * columns_);
  const float share = static_cast<float>(mean.size()) / static_cast<float>(values_.size());
  for (auto view = values_.begin(); view != values_.end(); view += std::ssize(mean)) {
    std::transform(mean.begin(), mean.end(), view, mean.begin(),
                   [share](float sum, float value) { return sum + share * value; });
  }
  return mean;
}

void Sinograms::set_mean_aside(bool aside) {
  if (aside == !mean_aside_.empty()) return;
  if (aside) mean_aside_ = mean_view();
  const float sign = aside ? -1 : 1;
  for (auto view = values_.begin(); view != values_.end(); view += std::ssize(mean_aside_)) {
    std::transform(mean_aside_.begin(), mean_aside_.end(), view, view,
                   [sign](float mean, float value) { return value + sign * mean; });
  }
  if (!aside) mean_aside_.clear();
}

Sinograms Sinograms::coarser() const {
  Sinograms result;
  result.band_ = band_;
  result.rows_ = rows_;
  result.row_scale_ = row_scale_;
  result.columns_ = columns_ / 2;
  result.column_scale_ = 2 * column_scale_;
  const Index lines = std::ssize(values_) / columns_;
  result.values_.resize(lines * result.columns_);
  for (Index line = 0; line < lines; ++line) {
    float* const to = &result.values_[line * result.columns_];
    for (Index i = 0; i < result.columns_; ++i)
      to[i] = values_[line * columns_ + 2 * i] + values_[line * columns_ + 2 * i + 1];
    smooth(to, result.columns_, 1);
  }
  return result;
}

}  // namespace ctrecon
