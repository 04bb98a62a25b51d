#pragma once

// Bounds the object by its silhouettes in a sample of the views, which is known as its visual hull (Laurentini
// 1994).

#include <Eigen/Geometry>

#include "corrections/corrected_source.hpp"
#include "geometry/frustum.hpp"

namespace ctrecon {

/// Tells from the sampled views where the object is not. The answers depend only on the line integrals, and on no
/// device.
class Silhouettes {
 public:
  Silhouettes(const CorrectedSource& line_integrals, const Geometry& geometry, const ScanAxis& axis,
              const StopToken& stop);

  /// Returns the box in which the object is sought. Its corners stay inside the orbit of the source.
  Eigen::AlignedBox3d region() const;

  /// Returns the line integral that is too faint to tell from air: 2% of the highest, but at most 0.05.
  float faintest() const { return air_; }
  /// Returns the line integral that air has in this scan, because of scatter or of a fault in the flats.
  float background() const { return background_; }

  /// Returns whether some ray passes through the cell, and no view shows that it is empty. A line integral counts
  /// as empty if it exceeds `air` by no more than its noise.
  bool may_hold_object(const Eigen::Vector3d& center, const Eigen::Array3d& sides, float air) const;

 private:
  /// The line integrals along one border of the detector, in all sampled views.
  struct Border {
    float usual;
    /// Only one value in 200 is higher.
    float high;
    /// The standard deviation of a block's noise.
    double noise;
  };

  /// Returns the first (0) or the last (1) blocks along the rows (axis 0) or along the columns.
  Border border_at(int axis, int side) const;
  /// Returns how many times as far from the axis as the beam the object may reach. A larger grid than the object
  /// needs would let the solver spread the attenuation too thinly, so this estimates the radius of a round object.
  double overfill() const;

  ScanAxis axis_;
  Eigen::Array2d size_;
  /// For each sampled view, the mean line integrals of its blocks, as [column, row].
  std::vector<Eigen::ArrayXXf> means_;
  std::vector<Frustum> frusta_;
  float peak_ = 0;
  float air_ = 0;
  float air_noise_ = 0;
  float background_ = 0;
  /// For the columns and the rows, whether the first and the last show only air in all views.
  bool shows_only_air_[2][2] = {};
  /// The object is sought up to this many mm from the axis.
  double radius_ = 0;
  double source_distance_ = HUGE_VAL;
};

}  // namespace ctrecon
