#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "ctrecon/array.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Beam {
  cone,      ///< each ray starts at the source, and goes on past the detector
  parallel,  ///< each ray is a whole line
};

/// One exposure, in mm, in the right-handed frame that is fixed to the object. z is the rotation axis.
struct View {
  Eigen::Vector3d source;           ///< of a parallel beam: the direction of its rays
  Eigen::Vector3d detector_middle;  ///< at row (rows - 1) / 2 and column (columns - 1) / 2
  Eigen::Vector3d column_step;      ///< from one pixel to the next in its row
  Eigen::Vector3d row_step;

  bool operator==(const View&) const = default;
};

/// A source and a flat detector that turn about z. Lengths are mm and angles degrees.
/// At angle b the source is at source_to_axis * (sin b, -cos b, 0).
struct CircularOrbit {
  double source_to_axis = 0;
  double source_to_detector = 0;
  Index rows = 0;
  Index columns = 0;
  double pixel_width = 0;
  double pixel_height = 0;
  /// Where the ray from the source through the origin meets the detector; by default (n - 1) / 2.
  std::optional<double> center_column{};
  std::optional<double> center_row{};
  /// Turns the detector about that ray; a positive roll turns the column direction toward +z.
  double roll = 0;
  std::vector<double> angles{};
  /// A parallel beam runs along (-sin b, cos b, 0), and ignores the two distances.
  Beam beam = Beam::cone;
};

/// start + arc * i / views, in degrees.
std::vector<double> even_angles(Index views, double arc = 360, double start = 0);

/// Where every ray of a scan runs. The constructors throw InputError for values that describe no scan.
class Geometry {
 public:
  explicit Geometry(const CircularOrbit& orbit);
  Geometry(Index rows, Index columns, std::vector<View> views, Beam beam = Beam::cone);

  /// The source and the detector also rise by `feed` mm for each 360 degrees that the angles grow. They are at z =
  /// 0 midway between the least and the greatest angle.
  static Geometry helical(const CircularOrbit& orbit, double feed);
  /// Laminography: the source and the detector are turned about the origin, so that the central ray climbs at
  /// `tilt` degrees to the plane z = 0.
  static Geometry tilted_axis(const CircularOrbit& orbit, double tilt);

  Beam beam() const { return beam_; }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  const std::vector<View>& views() const { return views_; }
  Shape shape() const { return {static_cast<Index>(views_.size()), rows_, columns_}; }

  bool operator==(const Geometry&) const = default;

 private:
  Index rows_;
  Index columns_;
  std::vector<View> views_;
  Beam beam_;
};

}  // namespace ctrecon
#pragma GCC visibility pop
