#include "geometry/upright_detector.hpp"

#include <Eigen/Geometry>

#include "geometry/beam.hpp"
#include "geometry/tracing.hpp"

namespace ctrecon {
namespace {

/// The virtual detector may have this many pixels for each real one, before it is made finer on request. More would
/// be needed only for rays that nearly run along its plane.
constexpr double kMostPixelsPerPixel = 40;

Eigen::Matrix3d matrix_of(const Homography& homography) {
  return Eigen::Map<const Eigen::Matrix<float, 3, 3, Eigen::RowMajor>>(&homography.matrix[0][0]).cast<double>();
}

Homography homography_of(const Eigen::Matrix3d& matrix) {
  Homography homography{};
  Eigen::Map<Eigen::Matrix<float, 3, 3, Eigen::RowMajor>>(&homography.matrix[0][0]) = matrix.cast<float>();
  return homography;
}

/// Returns the box around the images of a rectangle's corners, or nothing if one of them has no image.
std::optional<Eigen::AlignedBox2d> image_of(const Eigen::Matrix3d& homography, const Eigen::AlignedBox2d& box) {
  Eigen::AlignedBox2d image;
  for (int corner = 0; corner < 4; ++corner) {
    const Eigen::Vector3d point =
        homography * box.corner(static_cast<Eigen::AlignedBox2d::CornerType>(corner)).homogeneous();
    if (!(point.z() > 0)) return std::nullopt;
    image.extend(point.hnormalized());
  }
  return image;
}

PixelRectangle rectangle_of(const Eigen::AlignedBox2d& box) {
  const Eigen::AlignedBox2f rounded = box.cast<float>();
  return {{rounded.min().x(), rounded.min().y()}, {rounded.max().x(), rounded.max().y()}};
}

Eigen::AlignedBox2d aligned_box_of(const PixelRectangle& area) {
  return {Eigen::Vector2d(area.low[0], area.low[1]), Eigen::Vector2d(area.high[0], area.high[1])};
}

/// Returns the box that a box of the real detector covers in the view's plane.
Eigen::AlignedBox2d box_on_plane(const DetectorBend& bend, const Eigen::AlignedBox2d& box) {
  return bend.is_flat() ? box : aligned_box_of(bend.on_plane(rectangle_of(box)));
}

/// Returns the box around the centers of a window's pixels, measured from the detector's middle.
Eigen::AlignedBox2d centers_of(const PixelMap& map, const Window& window) {
  const Eigen::Vector2d middle(map.middle[0], map.middle[1]);
  return {Eigen::Vector2d(window.column_begin + 0.5, window.row_begin + 0.5) - middle,
          Eigen::Vector2d(window.column_end - 0.5, window.row_end - 0.5) - middle};
}

/// Returns the pixels whose centers lie in a box, which is measured from the detector's middle.
Window pixels_in(const PixelMap& map, const Eigen::AlignedBox2d& box) {
  constexpr double kRounding = 0.05;
  constexpr double kBeyondAnyDetector = 1e9;
  const Eigen::Array2d first_center = 0.5 - Eigen::Array2d(map.middle[0], map.middle[1]);
  const auto index = [&](const Eigen::Vector2d& point, double margin) -> Eigen::Array2i {
    return (point.array() - first_center + margin)
        .ceil()
        .max(-kBeyondAnyDetector)
        .min(kBeyondAnyDetector)
        .cast<int>();
  };
  const Eigen::Array2i begin = index(box.min(), -kRounding);
  const Eigen::Array2i end = index(box.max(), kRounding);
  return {begin.x(), end.x(), begin.y(), end.y()};
}

Eigen::AlignedBox2d within_reach(const PixelMap& map, const Eigen::AlignedBox2d& box) {
  const Eigen::Vector2d reach(map.reach[0], map.reach[1]);
  return {box.min() - reach, box.max() + reach};
}

/// Returns the images of some pixels all over a detector that reaches `half` from its middle. The images change
/// smoothly, so these show their extremes.
std::vector<PixelImage> images_on_a_lattice(const Eigen::Matrix3d& matrix, const DetectorBend& bend,
                                            const Eigen::Vector2d& half) {
  const PixelMap map{homography_of(matrix), {}, {}, {}, false, bend};
  std::vector<PixelImage> images;
  for (const double column : {-1.0, -0.5, 0.0, 0.5, 1.0}) {
    for (const double row : {-1.0, -0.5, 0.0, 0.5, 1.0})
      images.push_back(map.image_of(static_cast<float>(column * half.x()), static_cast<float>(row * half.y())));
  }
  return images;
}

/// A virtual detector, and the number of its pixels that the real one covers.
struct Candidate {
  UprightView upright;
  /// They are counted as if the fineness were 1.
  double pixels;
};

/// Returns the virtual detector in the upright plane that faces a direction.
std::optional<Candidate> facing(const Eigen::Vector3d& direction, const Geometry& geometry, const View& view,
                                double fineness) {
  const Eigen::Vector3d normal = Eigen::Vector3d(direction.x(), direction.y(), 0).normalized();
  const Eigen::Vector3d level = normal.cross(Eigen::Vector3d::UnitZ());
  const bool parallel = is_parallel(geometry.beam());
  const Eigen::Vector3d ray = parallel ? view.source : view.detector_middle - view.source;
  if (!(std::abs(ray.dot(normal)) > 1e-3 * ray.norm())) return std::nullopt;

  // This matrix leads from real pixels to mm on the plane. A step on the detector is moved along the middle ray
  // into the plane. In a cone beam, that move also changes the magnification.
  Eigen::Matrix3d matrix = Eigen::Matrix3d::Identity();
  for (const int axis : {0, 1}) {
    const Eigen::Vector3d& step = axis == 0 ? view.column_step : view.row_step;
    const double along_ray = step.dot(normal) / ray.dot(normal);
    const Eigen::Vector3d in_plane = step - along_ray * ray;
    matrix.col(axis) << in_plane.dot(level), in_plane.z(), parallel ? 0 : along_ray;
  }
  // The virtual rows slope as the real ones do, or as the real columns if those are more level. A detector that is
  // only rolled then needs no resampling across its rows, where the flat faces of an object leave sharp edges.
  const int more_level = std::abs(matrix(1, 0) * matrix(0, 1)) <= std::abs(matrix(1, 1) * matrix(0, 0)) ? 0 : 1;
  double slope = matrix(1, more_level) / matrix(0, more_level);
  // A steep slope would turn those faces into stairs, one step for each voxel. Fine level rows serve better there.
  constexpr double kSteepestSlope = 0.06;
  if (!(std::abs(slope) <= kSteepestSlope)) {
    slope = 0;
    fineness = kFinestResampling;
  }
  matrix.row(1) -= slope * matrix.row(0);
  const Eigen::Vector2d half = Eigen::Vector2d(geometry.columns(), geometry.rows()) / 2;
  const DetectorBend bend(geometry, view);
  const std::optional<Eigen::AlignedBox2d> image = image_of(matrix, box_on_plane(bend, {-half, half}));
  if (!image) return std::nullopt;

  Eigen::Array2d pitch = Eigen::Array2d::Constant(HUGE_VAL);
  for (const PixelImage& pixel : images_on_a_lattice(matrix, bend, half)) {
    for (const int i : {0, 1})
      pitch[i] = std::min(pitch[i], std::hypot(pixel.steps[i][0], pixel.steps[i][1]) / fineness);
  }
  matrix.topRows<2>().array().colwise() /= pitch;
  PixelMap map{homography_of(matrix),
               homography_of(matrix.inverse()),
               {static_cast<float>(half.x()), static_cast<float>(half.y())},
               {},
               fineness > 1,
               bend};
  for (const PixelImage& pixel : images_on_a_lattice(matrix, bend, half)) {
    for (const int i : {0, 1})
      map.reach[i] = std::max(map.reach[i], 1.002F * PixelWeights(pixel, map.turns_pixels).reach(i));
  }
  return Candidate{{{view.source, view.detector_middle, pitch.x() * (level + slope * Eigen::Vector3d::UnitZ()),
                     pitch.y() * Eigen::Vector3d::UnitZ()},
                    map},
                   (image->sizes().array() / (pitch * fineness)).prod()};
}

}  // namespace

bool is_upright(const Geometry& geometry) {
  constexpr double kTolerance = 1e-3;
  return std::ranges::all_of(geometry.views(), [&](const View& view) {
    return view.row_step.head<2>().norm() * static_cast<double>(geometry.rows()) / 2 <=
           kTolerance * view.column_step.head<2>().norm();
  });
}

std::optional<UprightView> upright_view(const Geometry& geometry, const View& view, double fineness) {
  // The plane faces the way that the detector does, unless the one across the middle ray needs clearly fewer
  // pixels.
  const Eigen::Vector3d ray = is_parallel(geometry.beam()) ? view.source : view.detector_middle - view.source;
  std::optional<Candidate> best = facing(view.column_step.cross(view.row_step), geometry, view, fineness);
  const std::optional<Candidate> other = facing(ray, geometry, view, fineness);
  if (!best || (other && other->pixels < 0.9 * best->pixels)) best = other;
  // A narrow detector that is rolled covers only a small part of the box around it, which the diagonal allows for.
  const double side = std::hypot(geometry.columns(), geometry.rows());
  if (!best || !(best->pixels <= kMostPixelsPerPixel * side * side / 2)) return std::nullopt;
  return best->upright;
}

Window upright_window(const PixelMap& map, const Window& pixels) {
  if (pixels.empty()) return {};
  return pixels_in(
      map, within_reach(
               map, image_of(matrix_of(map.to_upright), box_on_plane(map.bend, centers_of(map, pixels))).value()));
}

Window detector_window(const PixelMap& map, const Window& upright, const Window& within) {
  if (upright.empty()) return {};
  const auto image = image_of(matrix_of(map.to_detector), within_reach(map, centers_of(map, upright)));
  if (!image) return within;
  const Eigen::AlignedBox2d pixels =
      map.bend.is_flat() ? *image : aligned_box_of(map.bend.on_detector(rectangle_of(*image)));
  return intersection(pixels_in(map, pixels), within);
}

bool are_alike(const PixelMap& a, const PixelMap& b) {
  constexpr double kTolerance = 2e-7;
  const Eigen::Matrix3d change = matrix_of(a.to_upright) - matrix_of(b.to_upright);
  const Eigen::Vector3d corner(a.middle[0], a.middle[1], 1);
  const Eigen::Vector3d largest = change.cwiseAbs() * corner;
  return largest.head<2>().maxCoeff() <= kTolerance * corner.maxCoeff() && largest.z() <= kTolerance &&
         a.bend.is_like(b.bend, corner.maxCoeff());
}

}  // namespace ctrecon
