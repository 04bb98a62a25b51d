#pragma once

// Compares one measured view with the projection of a model, to find how far the two are apart on the detector.

#include <Eigen/Core>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// The least-squares problem of one view. Its unknowns are the shift of the column and of the row in pixels, and
/// the roll in radians. The model's gain and blur have been fitted too, and eliminated.
struct ViewMatch {
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d right_side = Eigen::Vector3d::Zero();
  /// The variance of the first two entries of `right_side`, as the residual shows it.
  Eigen::Vector2d variance = Eigen::Vector2d::Zero();
  /// The sums of squares of the band-passed view, and of what the fit leaves of it.
  double detail = 0;
  double residual = 0;
};

/// Matches views of one size. Both sides pass through a difference of Gaussians, which removes the noise and the
/// slow shading that no model reproduces.
class ViewMatcher {
 public:
  /// `pivot` is the column and the row about which the detector rolls, and `aspect` is a pixel's height over its
  /// width. An object that overfills the detector is matched by finer detail, and farther from the edges.
  ViewMatcher(Index rows, Index columns, const Eigen::Vector2d& pivot, double aspect, bool is_truncated);

  ViewMatch match(const float* measured, const float* modelled) const;
  /// Returns the sums of the products of two views' gradients, along the columns and the rows. The noise of two
  /// different views is independent, and so adds nothing to them.
  Eigen::Matrix2d shared_gradients(const float* one, const float* other) const;

 private:
  Eigen::ArrayXXf band_of(const float* view) const;

  // An image has the detector's columns along its first index.
  Eigen::ArrayXXf weights_;
  /// How far a roll of one radian moves each pixel, in columns and in rows.
  Eigen::ArrayXXf columns_per_roll_;
  Eigen::ArrayXXf rows_per_roll_;
  Eigen::ArrayXf narrow_kernel_;
  Eigen::ArrayXf wide_kernel_;
};

}  // namespace ctrecon
