#include "calibration/sinograms.hpp"

#include <fmt/core.h>

#include "base/host_limits.hpp"
#include "base/units.hpp"
#include "corrections/rings.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

constexpr double kMostViews = 400;
constexpr Index kMostRows = 64;
constexpr Index kStripeWidth = 2;

/// Smooths a sequence of `count` items once with the kernel [1 2 1] / 4. Each item is `stride` consecutive values.
void smooth(float* values, Index count, Index stride) {
  Eigen::ArrayXf padded((count + 2) * stride);
  auto all = Eigen::ArrayXf::Map(values, count * stride);
  padded << all.head(stride), all, all.tail(stride);
  all = (padded.head(all.size()) + 2 * all + padded.tail(all.size())) / 4;
}

}  // namespace

ChosenViews::ChosenViews(const CircularOrbit& orbit) {
  std::vector<double> all;
  all.reserve(orbit.angles.size());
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
    smooth(image, rows_, columns_);
    if (!shifts.empty()) undo_shift(view, shifts[reduction.views[view]]);
  }
}

void Sinograms::undo_shift(Index view, const Shift& shift) {
  Points pixels(rows_ * columns_);
  pixels.view = static_cast<int>(view);
  pixels.x = Eigen::ArrayXf::LinSpaced(columns_, 0, static_cast<float>(columns_ - 1)).replicate(rows_, 1);
  for (Index row = 0; row < rows_; ++row) pixels.y.segment(row * columns_, columns_) = static_cast<float>(row);
  Eigen::ArrayXf::Map(&values_[view * rows_ * columns_], rows_ * columns_) =
      at(pixels, Eigen::Vector2d(shift.column / column_scale_, shift.row / row_scale_).cast<float>());
}

Eigen::ArrayXf Sinograms::at(const Points& points, const Eigen::Vector2f& offset) const {
  // The points are taken in short runs, so that all but the loads is vectorized and stays in the cache.
  constexpr Index kRun = 64;
  using Values = Eigen::Array<float, Eigen::Dynamic, 1, 0, kRun>;
  using Indices = Eigen::Array<int, Eigen::Dynamic, 1, 0, kRun>;
  const Index to_next_row = rows_ > 1 ? columns_ : 0;
  Eigen::ArrayXf values(points.x.size());
  for (Index first = 0; first < values.size(); first += kRun) {
    const Index count = std::min(kRun, values.size() - first);
    const Values x = (points.x.segment(first, count) + offset.x()).max(0.0F).min(static_cast<float>(columns_ - 1));
    const Values y = (points.y.segment(first, count) + offset.y()).max(0.0F).min(static_cast<float>(rows_ - 1));
    const Indices i = x.min(static_cast<float>(columns_ - 2)).cast<int>();
    const Indices j = y.min(static_cast<float>(std::max<Index>(rows_ - 2, 0))).cast<int>();
    const Values right = x - i.cast<float>();
    Values lower(count);
    Values upper(count);
    for (Index k = 0; k < count; ++k) {
      const float* const corner = &values_[(points.view[first + k] * rows_ + j[k]) * columns_ + i[k]];
      lower[k] = corner[0] + (corner[1] - corner[0]) * right[k];
      upper[k] = corner[to_next_row] + (corner[to_next_row + 1] - corner[to_next_row]) * right[k];
    }
    values.segment(first, count) = lower + (upper - lower) * (y - j.cast<float>());
  }
  return values;
}

std::vector<float> Sinograms::mean_view() const {
  std::vector<float> mean(rows_ * columns_);
  const Index views = std::ssize(values_) / std::ssize(mean);
#pragma omp parallel for num_threads(host_threads())
  for (Index row = 0; row < rows_; ++row) {
    for (Index view = 0; view < views; ++view) {
      Eigen::ArrayXf::Map(&mean[row * columns_], columns_) +=
          1 / static_cast<float>(views) * Eigen::ArrayXf::Map(&values_[(view * rows_ + row) * columns_], columns_);
    }
  }
  return mean;
}

void Sinograms::set_mean_aside(bool aside) {
  if (aside == !mean_aside_.empty()) return;
  if (aside) mean_aside_ = mean_view();
  const float sign = aside ? -1 : 1;
  const Index pixels = rows_ * columns_;
#pragma omp parallel for num_threads(host_threads())
  for (Index first = 0; first < std::ssize(values_); first += pixels)
    Eigen::ArrayXf::Map(&values_[first], pixels) += sign * Eigen::ArrayXf::Map(mean_aside_.data(), pixels);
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
#pragma omp parallel for num_threads(host_threads())
  for (Index line = 0; line < lines; ++line) {
    float* const to = &result.values_[line * result.columns_];
    for (Index i = 0; i < result.columns_; ++i)
      to[i] = values_[line * columns_ + 2 * i] + values_[line * columns_ + 2 * i + 1];
    smooth(to, result.columns_, 1);
  }
  return result;
}

}  // namespace ctrecon
