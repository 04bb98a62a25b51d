#pragma once

// Relates the pixels of a detector to those of the upright virtual detector that stands in for it.

#include <cmath>

#include "geometry/detector_bend.hpp"

namespace ctrecon {

/// A projective map from one detector plane to another. Both are measured in their own pixels from their middles.
struct Homography {
  CTRECON_HOST_DEVICE PixelImage image_of(float column, float row) const {
    const float depth = matrix[2][0] * column + matrix[2][1] * row + matrix[2][2];
    const float inverse = reciprocal(depth);
    PixelImage image{{}, {}, depth > 0};
    for (int i = 0; i < 2; ++i) {
      image.center[i] = (matrix[i][0] * column + matrix[i][1] * row + matrix[i][2]) * inverse;
      for (int j = 0; j < 2; ++j) image.steps[i][j] = (matrix[i][j] - image.center[i] * matrix[2][j]) * inverse;
    }
    return image;
  }

  bool operator==(const Homography&) const = default;

  float matrix[3][3];
};

/// The weights with which a real pixel takes the mean of the virtual image over a parallelogram.
///
/// Along each side, that mean is a difference of the image's running sums, which are interpolated with the cubic
/// spline of Catmull and Rom (1974). For pixels of equal size this is cubic convolution (Keys 1981), which blurs
/// far less than bilinear interpolation. For larger pixels it does not alias.
class PixelWeights {
 public:
  /// If `turned` is true, the parallelogram is the pixel's image. The images of neighbouring pixels then fit
  /// together, so that small voxels show no moire. Otherwise it is the upright rectangle with the same variances,
  /// whose weights add up to exactly 1 even if the virtual pixels are as large as the real ones.
  CTRECON_HOST_DEVICE PixelWeights(const PixelImage& image, bool turned) {
    const auto& steps = image.steps;
    const float inverse = reciprocal(steps[0][0] * steps[1][1] - steps[0][1] * steps[1][0]);
    for (int i = 0; i < 2; ++i) {
      const float other = turned ? steps[1 - i][i] : steps[i][1 - i];
      center_[i] = image.center[i];
      size_[i] = sqrtf(steps[i][i] * steps[i][i] + other * other);
      to_side_[i][i] = turned ? size_[i] * inverse * steps[1 - i][1 - i] : 1;
      to_side_[i][1 - i] = turned ? -size_[i] * inverse * steps[i][1 - i] : 0;
    }
    per_area_ = turned ? fabsf(inverse) : reciprocal(size_[0] * size_[1]);
    for (int i = 0; i < 2; ++i) {
      const auto along = [&](int j) { return fabsf(steps[i][j]) * (0.5F + kSplineReach * reciprocal(size_[j])); };
      reach_[i] = turned ? along(0) + along(1) : size_[i] / 2 + kSplineReach;
    }
  }

  CTRECON_HOST_DEVICE float center(int axis) const { return center_[axis]; }
  /// Returns the distance from the center beyond which all weights are 0.
  CTRECON_HOST_DEVICE float reach(int axis) const { return reach_[axis]; }

  /// Returns the weight of the virtual pixel with this center.
  CTRECON_HOST_DEVICE float at(float column, float row) const {
    float weight = per_area_;
    for (int i = 0; i < 2; ++i) {
      const float offset = to_side_[i][0] * (column - center_[0]) + to_side_[i][1] * (row - center_[1]);
      weight *= share_along(i, offset);
    }
    return weight;
  }

  /// Unless the parallelogram is turned, at() is the product of these two factors.
  CTRECON_HOST_DEVICE float of_column(float column) const {
    return per_area_ * share_along(0, column - center_[0]);
  }
  CTRECON_HOST_DEVICE float of_row(float row) const { return share_along(1, row - center_[1]); }

 private:
  static constexpr float kSplineReach = 1.5F;

  CTRECON_HOST_DEVICE float share_along(int side, float offset) const {
    return signed_share(offset + size_[side] / 2) - signed_share(offset - size_[side] / 2);
  }

  /// Returns the interpolated running sum of an image that is 1 in one pixel, less a half. `offset` is measured
  /// from the center of that pixel.
  static CTRECON_HOST_DEVICE float signed_share(float offset) {
    const float distance = lesser(fabsf(offset), kSplineReach);
    const float rest = kSplineReach - distance;
    const float share =
        distance < 0.5F ? distance * (1.25F - distance * distance) : 0.5F + 0.5F * rest * rest * (1 - rest);
    return copysignf(share, offset);
  }

  float center_[2];
  /// The lengths of the sides, and the matrix that leads from an offset to distances along them.
  float size_[2];
  float to_side_[2][2];
  float per_area_;
  float reach_[2];
};

struct PixelMap {
  /// Returns the image of a real pixel on the virtual detector.
  CTRECON_HOST_DEVICE PixelImage image_of(float column, float row) const {
    if (bend.is_flat()) return to_upright.image_of(column, row);
    const PixelImage first = bend.pixel_on_plane(column, row);
    const PixelImage second = to_upright.image_of(first.center[0], first.center[1]);
    PixelImage image = second;
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 2; ++j)
        image.steps[i][j] = second.steps[i][0] * first.steps[0][j] + second.steps[i][1] * first.steps[1][j];
    }
    return image;
  }

  bool operator==(const PixelMap&) const = default;

  /// For a cylindrical detector, `to_upright` starts from the plane of `bend`, and `to_detector` ends in that
  /// plane.
  Homography to_upright;
  Homography to_detector;
  /// The middle of both detectors, in the order column, row. Pixel i extends from i to i + 1, and the indices of
  /// the virtual detector go on beyond those of the real one.
  float middle[2];
  /// No real pixel reads a virtual pixel whose center is farther than this from the center of its image.
  float reach[2];
  /// See PixelWeights.
  bool turns_pixels;
  DetectorBend bend;
};

}  // namespace ctrecon
