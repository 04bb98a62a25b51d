#include "calibration/motion_match.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>

namespace ctrecon {
namespace {

/// Neighbouring pixels of a band-passed view share their noise, so about this many count as one sample.
constexpr double kPixelsPerSample = 8;

Eigen::ArrayXf gaussian_taps(float sigma) {
  const float reach = std::ceil(2.3F * sigma);
  const Eigen::ArrayXf offsets = Eigen::ArrayXf::LinSpaced(2 * std::lround(reach) + 1, -reach, reach);
  const Eigen::ArrayXf taps = (offsets.square() / (-2 * sigma * sigma)).exp();
  return taps / taps.sum();
}

/// Convolves an image along both indices. The edge pixels continue beyond the image.
Eigen::ArrayXXf blurred_image(const Eigen::Ref<const Eigen::ArrayXXf>& image, const Eigen::ArrayXf& taps) {
  const Index reach = taps.size() / 2;
  const Index width = image.rows();
  Eigen::ArrayXXf result = Eigen::ArrayXXf::Zero(width, image.cols());
  Eigen::ArrayXf line(width + 2 * reach);
  for (Index row = 0; row < image.cols(); ++row) {
    line.setZero();
    for (Index tap = 0; tap < taps.size(); ++tap)
      line.segment(reach, width) +=
          taps[tap] * image.col(std::clamp<Index>(row + tap - reach, 0, image.cols() - 1));
    line.head(reach) = line[reach];
    line.tail(reach) = line[reach + width - 1];
    for (Index tap = 0; tap < taps.size(); ++tap) result.col(row) += taps[tap] * line.segment(tap, width);
  }
  return result;
}

/// Returns, for each pixel, side x its left neighbour + middle x itself + |side| x its right neighbour. The
/// neighbours lie along the index `axis`. The edge pixels get 0.
Eigen::ArrayXXf three_point_stencil(const Eigen::ArrayXXf& image, int axis, float side, float middle) {
  Eigen::ArrayXXf result = Eigen::ArrayXXf::Zero(image.rows(), image.cols());
  const Index across = axis == 0 ? 1 : 0;
  const Index along = 1 - across;
  const Index width = image.rows() - 2 * across;
  const Index height = image.cols() - 2 * along;
  if (width <= 0 || height <= 0) return result;
  const auto moved_by = [&](Index steps) { return image.block(steps * across, steps * along, width, height); };
  result.block(across, along, width, height) =
      side * moved_by(0) + middle * moved_by(1) + std::abs(side) * moved_by(2);
  return result;
}

Eigen::ArrayXXf slope_along(const Eigen::ArrayXXf& image, int axis) {
  return three_point_stencil(image, axis, -0.5F, 0);
}

double sum_of_products(const Eigen::ArrayXXf& one, const Eigen::ArrayXXf& other) { return (one * other).sum(); }

/// Returns weights that rise from 0 at either end to 1 over a fraction of the pixels. A few pixels all get 1.
Eigen::ArrayXf fading_at_the_ends(Index pixels, float fraction) {
  if (pixels < 8) return Eigen::ArrayXf::Ones(pixels);
  const auto last = static_cast<float>(pixels - 1);
  const Eigen::ArrayXf index = Eigen::ArrayXf::LinSpaced(pixels, 0, last);
  return ((index.min(last - index) - 1) / (fraction * last)).max(0.0F).min(1.0F);
}

}  // namespace

ViewMatcher::ViewMatcher(Index rows, Index columns, const Eigen::Vector2d& pivot, double aspect, bool is_truncated)
    : weights_(columns, rows),
      columns_per_roll_(columns, rows),
      rows_per_roll_(columns, rows),
      narrow_kernel_(gaussian_taps(is_truncated ? 0.8F : 1)),
      wide_kernel_(gaussian_taps(is_truncated ? 1.5F : 3)) {
  // The outer rows of a cone see parts of the object that other views miss, and so the model is poor there.
  const Eigen::ArrayXf of_rows = fading_at_the_ends(rows, 0.15F);
  const Eigen::ArrayXf of_columns = fading_at_the_ends(columns, is_truncated ? 0.12F : 0.03F);
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      weights_(column, row) = of_columns[column] * of_rows[row];
      columns_per_roll_(column, row) = static_cast<float>((static_cast<double>(row) - pivot.y()) * aspect);
      rows_per_roll_(column, row) = static_cast<float>((pivot.x() - static_cast<double>(column)) / aspect);
    }
  }
}

Eigen::ArrayXXf ViewMatcher::band_of(const float* view) const {
  const Eigen::ArrayXXf smooth =
      blurred_image(Eigen::ArrayXXf::Map(view, weights_.rows(), weights_.cols()), narrow_kernel_);
  return smooth - blurred_image(smooth, wide_kernel_);
}

ViewMatch ViewMatcher::match(const float* measured, const float* modelled) const {
  // The difference of the two views is fitted by the changes that a small shift, a roll, a gain and a blur along
  // either direction would make to the model.
  enum Term { kColumnShift, kRowShift, kTurn, kGain, kColumnBlur, kRowBlur, kDifference, kTerms };
  const Eigen::ArrayXXf model = band_of(modelled);
  std::array<Eigen::ArrayXXf, kTerms> terms;
  for (int axis = 0; axis < 2; ++axis) {
    terms[kColumnShift + axis] = -weights_ * slope_along(model, axis);
    terms[kColumnBlur + axis] = weights_ * three_point_stencil(model, axis, 1, -2);
  }
  terms[kTurn] = terms[kColumnShift] * columns_per_roll_ + terms[kRowShift] * rows_per_roll_;
  terms[kGain] = weights_ * model;
  terms[kDifference] = weights_ * (band_of(measured) - model);
  Eigen::Matrix<double, kTerms, kTerms> sums;
  for (int i = 0; i < kTerms; ++i)
    for (int j = 0; j <= i; ++j) sums(i, j) = sums(j, i) = sum_of_products(terms[i], terms[j]);
  const double energy = sums(kGain, kGain);
  if (!(energy > 0) || !sums.allFinite()) return {};

  const Eigen::Matrix3d inverse =
      (sums.block<3, 3>(kGain, kGain) + 1e-5 * energy * Eigen::Matrix3d::Identity()).inverse();
  const Eigen::Matrix3d coupling = sums.block<3, 3>(0, kGain);
  const Eigen::Vector3d of_appearance = sums.block<3, 1>(kGain, kDifference);
  const Eigen::Matrix3d normal = sums.topLeftCorner<3, 3>() - coupling * inverse * coupling.transpose();
  const Eigen::Vector3d right_side = sums.block<3, 1>(0, kDifference) - coupling * inverse * of_appearance;

  const Eigen::Vector2d shift =
      (normal.topLeftCorner<2, 2>() + 1e-4 * energy * Eigen::Matrix2d::Identity()).inverse() * right_side.head<2>();
  const Eigen::Vector3d appearance = inverse * (of_appearance - coupling.topRows<2>().transpose() * shift);
  Eigen::ArrayXXf& residual = terms[kDifference];
  for (int i = 0; i < 2; ++i) residual -= static_cast<float>(shift[i]) * terms[kColumnShift + i];
  for (int i = 0; i < 3; ++i) residual -= static_cast<float>(appearance[i]) * terms[kGain + i];
  residual = residual.square();

  // The measured view's gradients are those of the model times its gain.
  const double gain = std::clamp(1 + appearance[0], 0.5, 2.0);
  const Eigen::Vector2d variance(sum_of_products(residual, terms[kColumnShift].square()),
                                 sum_of_products(residual, terms[kRowShift].square()));
  return {gain * gain * normal, gain * right_side, gain * gain * kPixelsPerSample * variance,
          energy + 2 * sums(kGain, kDifference) + sums(kDifference, kDifference), residual.sum()};
}

Eigen::Matrix2d ViewMatcher::shared_gradients(const float* one, const float* other) const {
  const Eigen::ArrayXXf first = band_of(one);
  const Eigen::ArrayXXf second = band_of(other);
  Eigen::Matrix2d sums;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j)
      sums(i, j) = sum_of_products(weights_ * slope_along(first, i), weights_ * slope_along(second, j));
  }
  return (sums + sums.transpose()) / 2;
}

}  // namespace ctrecon
