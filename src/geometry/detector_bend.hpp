#pragma once

// Relates the pixels of a cylindrical detector to the plane that touches it, in the form that both back ends
// compile. A point of the detector and a point of the plane correspond if they lie on one ray. The plane is the
// detector that a View describes, and has the same pixel coordinates. See also geometry/curved_detector.hpp.

#include <cmath>

#include "base/float_math.hpp"

namespace ctrecon {

class Geometry;
struct View;

/// The amounts by which an angle's sine exceeds the angle, and its cosine exceeds 1.
template <class Real>
struct ArcDefects {
  /// The angle is in radians. Up to 90 degrees, these Taylor series are right to 1e-9. Unlike the library's
  /// functions, they are the same on every device, and cost a kernel no stack.
  CTRECON_HOST_DEVICE explicit ArcDefects(Real angle) {
    const Real square = angle * angle;
    CTRECON_UNROLL
    for (int power = 14; power > 0; power -= 2) {
      sine = -square * (1 / static_cast<Real>(power * (power + 1))) * (1 + sine);
      cosine = -square * (1 / static_cast<Real>(power * (power - 1))) * (1 + cosine);
    }
    sine *= angle;
  }

  Real sine = 0;
  Real cosine = 0;
};

/// A rectangle of pixel coordinates. Each index runs over column and row.
struct PixelRectangle {
  float low[2];
  float high[2];
};

/// The image of one pixel, which is taken to be a parallelogram. Each index runs over column and row.
struct PixelImage {
  float center[2];
  /// steps[i][j] is the change of coordinate i from this pixel to the next along axis j.
  float steps[2][2];
  /// This is false if the pixel's ray runs away from the other surface.
  bool exists;
};

/// The default value describes a flat detector, for which only is_flat() may be called.
class DetectorBend {
 public:
  DetectorBend() = default;
  /// The detector's middle has the coordinates `middle_column` and `middle_row`.
  DetectorBend(const Geometry& geometry, const View& view, double middle_column = 0, double middle_row = 0);

  CTRECON_HOST_DEVICE bool is_flat() const { return radians_per_column_ == 0; }

  /// Returns the image that a pixel of the detector has on the plane.
  CTRECON_HOST_DEVICE PixelImage pixel_on_plane(float column, float row) const {
    const float offset = column - foot_[0];
    const float height = row - foot_[1] + skew_ * offset;
    const Column image = column_on_plane(offset);
    // `width` and `growth` are the derivatives of the image's offset and scale with respect to the column.
    const float width =
        (1 + (1 - radius_ratio_) * ArcDefects<float>(angle_at(offset)).cosine) * image.scale * image.scale;
    const float growth = radius_ratio_ * radians_per_column_ * radians_per_column_ * image.offset * image.scale;
    return {{foot_[0] + image.offset, foot_[1] + image.scale * height - skew_ * image.offset},
            {{width, 0}, {growth * height + skew_ * (image.scale - width), image.scale}},
            true};
  }

  /// Returns a rectangle that holds the image of a rectangle of the detector, with a margin for rounding.
  CTRECON_HOST_DEVICE PixelRectangle on_plane(const PixelRectangle& pixels) const {
    return image_of(pixels, column_on_plane(pixels.low[0] - foot_[0]), column_on_plane(pixels.high[0] - foot_[0]));
  }

  /// Does the same for a rectangle of the plane, whose sides may be infinite.
  CTRECON_HOST_DEVICE PixelRectangle on_detector(PixelRectangle area) const {
    constexpr float kBeyondAnyDetector = 1e8F;
    for (int i = 0; i < 2; ++i) {
      area.low[i] = lesser(greater(area.low[i], -kBeyondAnyDetector), kBeyondAnyDetector);
      area.high[i] = lesser(greater(area.high[i], -kBeyondAnyDetector), kBeyondAnyDetector);
    }
    return image_of(area, column_on_detector(area.low[0] - foot_[0]), column_on_detector(area.high[0] - foot_[0]));
  }

  /// Returns whether two bends differ by less than float32 can show, up to `reach` pixels from the middle.
  bool is_like(const DetectorBend& other, double reach) const;
  bool operator==(const DetectorBend&) const = default;

 private:
  /// The image of a column: its offset from the foot, and the factor by which heights above the foot grow.
  struct Column {
    float offset;
    float scale;
  };

  /// Returns the bend in radians at a column. Beyond the detector it stops short of a right angle.
  CTRECON_HOST_DEVICE float angle_at(float offset) const {
    return lesser(greater(offset * radians_per_column_, -1.5F), 1.5F);
  }

  /// Returns the depth of the cylinder at a bend, over the depth of the plane.
  CTRECON_HOST_DEVICE float depth_at(const ArcDefects<float>& defects) const {
    return greater(1 + radius_ratio_ * defects.cosine, 1e-3F);
  }

  CTRECON_HOST_DEVICE Column column_on_plane(float offset) const {
    const float angle = angle_at(offset);
    const ArcDefects<float> defects(angle);
    const float scale = reciprocal(depth_at(defects));
    return {(angle + defects.sine) * scale * reciprocal(radians_per_column_), scale};
  }

  /// The law of sines in the triangle of the source, the cylinder's axis and the pixel gives the bend.
  CTRECON_HOST_DEVICE Column column_on_detector(float offset) const {
    const float tangent = offset * radians_per_column_ * radius_ratio_;
    const float sine = (reciprocal(radius_ratio_) - 1) * tangent * reciprocal(sqrtf(1 + tangent * tangent));
    const float arc = (atanf(tangent) + asinf(lesser(greater(sine, -1), 1))) * reciprocal(radians_per_column_);
    return {arc, depth_at(ArcDefects<float>(angle_at(arc)))};
  }

  /// `left` and `right` are the images of the rectangle's sides. The scale is 1 at the foot, and changes steadily
  /// from there to either side.
  CTRECON_HOST_DEVICE PixelRectangle image_of(const PixelRectangle& area, Column left, Column right) const {
    const float first = skew_ * (area.low[0] - foot_[0]);
    const float last = skew_ * (area.high[0] - foot_[0]);
    const float bottom = area.low[1] - foot_[1] + lesser(first, last);
    const float top = area.high[1] - foot_[1] + greater(first, last);
    const float between = left.offset < 0 && right.offset > 0 ? 1 : left.scale;
    const float least = lesser(lesser(left.scale, right.scale), between);
    const float most = greater(greater(left.scale, right.scale), between);
    const float low[2] = {
        left.offset, lesser(bottom * least, bottom * most) - greater(skew_ * left.offset, skew_ * right.offset)};
    const float high[2] = {right.offset,
                           greater(top * least, top * most) - lesser(skew_ * left.offset, skew_ * right.offset)};
    PixelRectangle image{};
    for (int i = 0; i < 2; ++i) {
      const float margin = 0.02F + 4e-6F * fabsf(foot_[i]);
      image.low[i] = foot_[i] + low[i] - margin - 4e-6F * fabsf(low[i]);
      image.high[i] = foot_[i] + high[i] + margin + 4e-6F * fabsf(high[i]);
    }
    return image;
  }

  float radians_per_column_ = 0;
  /// The cylinder's radius over the distance from the source to the plane.
  float radius_ratio_ = 0;
  /// The column and the row at which the perpendicular from the source meets the plane.
  float foot_[2] = {};
  /// The rows by which a step to the next column also moves along the cylinder's axis.
  float skew_ = 0;
};

}  // namespace ctrecon
