#pragma once

#include <Eigen/Core>
#include <optional>
#include <utility>
#include <vector>

#include "ctrecon/array.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Beam {
  cone,      ///< each ray starts at the source, and goes on past the detector
  parallel,  ///< each ray is a whole line
};

enum class DetectorShape {
  flat,
  cylinder,  ///< The rows are arcs about the source, and the pixel width is measured along them.
};

/// Places the source and the detector for one exposure. The vectors are in mm, in the right-handed frame that is
/// fixed to the object.
struct View {
  /// The position of the source. For a parallel beam, it is the direction of the rays.
  Eigen::Vector3d source;
  /// The position of row (rows - 1) / 2 and column (columns - 1) / 2.
  Eigen::Vector3d detector_middle;
  /// The step from a pixel to the pixel in the next column.
  Eigen::Vector3d column_step;
  /// The step from a pixel to the pixel in the next row.
  Eigen::Vector3d row_step;

  bool operator==(const View&) const = default;
};

/// A source and a detector that turn about z. Lengths are mm and angles degrees.
/// At angle b the source is at source_to_axis * (sin b, -cos b, 0).
struct CircularOrbit {
  double source_to_axis = 0;
  double source_to_detector = 0;
  Index rows = 0;
  Index columns = 0;
  double pixel_width = 0;
  double pixel_height = 0;
  /// The central ray, which runs from the source through the origin, meets the detector in this column and row.
  /// Each counts pixel centers from 0, and defaults to the middle, (n - 1) / 2.
  std::optional<double> center_column{};
  std::optional<double> center_row{};
  /// The roll turns the detector about the central ray. A positive roll turns the column direction toward +z.
  double roll = 0;
  std::vector<double> angles{};
  /// A parallel beam runs along (-sin b, cos b, 0), and ignores the two distances.
  Beam beam = Beam::cone;
  /// After the roll, the yaw and the tilt turn the detector about the point that the central ray hits. A positive
  /// yaw turns the column direction away from the source about +z. A positive tilt then turns the row direction
  /// away from it.
  double detector_yaw = 0;
  double detector_tilt = 0;
  /// A cylinder has the radius `source_to_detector`. It takes no roll, yaw or tilt, and no parallel beam.
  DetectorShape detector_shape = DetectorShape::flat;
  /// In a laminography, the source and the detector are turned about the origin, so that the central ray climbs at
  /// this angle to the plane z = 0.
  double axis_tilt = 0;
  /// In a helix, the source and the detector rise by this much for each 360 degrees that the angles grow.
  double feed = 0;
  /// The angle at which a helix passes z = 0. By default it lies midway between the least and the greatest angle.
  std::optional<double> level_angle{};
};

/// Returns the angles start + arc * i / views for i from 0 to views - 1, in degrees.
std::vector<double> even_angles(Index views, double arc = 360, double start = 0);

/// Describes where every ray of a scan runs. The constructors throw InputError for values that describe no scan.
class Geometry {
 public:
  explicit Geometry(const CircularOrbit& orbit);
  /// With a `detector_radius` above 0, each view describes the detector unrolled into a plane. The real detector is
  /// that plane bent toward the source, with this radius, about the column line that lies nearest to the source.
  Geometry(Index rows, Index columns, std::vector<View> views, Beam beam = Beam::cone, double detector_radius = 0);

  /// Returns the orbit's geometry with this CircularOrbit::feed.
  static Geometry helical(const CircularOrbit& orbit, double feed);
  /// Returns the orbit's geometry with this CircularOrbit::axis_tilt.
  static Geometry tilted_axis(const CircularOrbit& orbit, double tilt);

  /// Returns a geometry with the same beam and the same detector radius, but with other pixels and views.
  Geometry with_views(Index rows, Index columns, std::vector<View> views) const {
    return {rows, columns, std::move(views), beam_, detector_radius_};
  }

  /// Returns 0 for a flat detector.
  double detector_radius() const { return detector_radius_; }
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
  double detector_radius_;
};

}  // namespace ctrecon
#pragma GCC visibility pop
