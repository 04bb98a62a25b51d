#include "reference/fdk.hpp"

#include <numbers>

#include "ctrecon/simulate.hpp"
#include "support/jobs.hpp"

namespace ctrecon {
namespace {

using Eigen::Vector3d;

/// Reconstructs a Gaussian blob, and compares it with the true attenuation. The blob lies off the axis, so that a
/// mirrored or rotated result fails. The tolerance can be tight, because the pixels sample the smooth blob well and
/// FDK is exact in the source's plane.
void expect_blob(const CircularOrbit& orbit, const FdkOptions& options = {}) {
  constexpr double kPeak = 0.02;
  constexpr double kSigma = 24;
  const Vector3d center(56, -24, 0);
  const Geometry geometry(orbit);
  const auto line_integral = [&](Index index, Index row, Index column) {
    const View& view = geometry.views()[index];
    const Vector3d pixel = view.detector_middle +
                           static_cast<double>(2 * row + 1 - orbit.rows) / 2 * view.row_step +
                           static_cast<double>(2 * column + 1 - orbit.columns) / 2 * view.column_step;
    const Vector3d to_center = center - view.source;
    const double miss_squared =
        to_center.squaredNorm() - std::pow(to_center.dot((pixel - view.source).normalized()), 2);
    return kPeak * kSigma * std::sqrt(2 * std::numbers::pi) * std::exp(-miss_squared / (2 * kSigma * kSigma));
  };
  const Grid grid = plain_grid(41, 41, 1, 8);
  const std::vector<reference::Voxel> voxels{{27, 17, 0}, {30, 17, 0}, {25, 13, 0},
                                             {20, 20, 0}, {13, 17, 0}, {27, 23, 0}};
  const std::vector<double> values = reference::fdk(geometry, grid, line_integral, voxels, options);
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    const double distance = (grid.position(voxels[i].x, voxels[i].y, 0) - center).norm();
    EXPECT_NEAR(values[i], kPeak * std::exp(-std::pow(distance / kSigma, 2) / 2), 0.003 * kPeak) << i;
  }
}

TEST(Reference, GivesTheAttenuationOfABlobWithEveryFilter) {
  for (const Filter filter :
       {Filter::ram_lak, Filter::shepp_logan, Filter::cosine, Filter::hamming, Filter::hann}) {
    expect_blob(plain_orbit(4, 360, 120), {.filter = filter});
  }
  expect_blob(plain_orbit(4, 360, 120), {.filter = Filter::hann, .cutoff = 0.6});
}

TEST(Reference, GivesTheAttenuationOfABlobOnASkewedDetector) {
  CircularOrbit orbit = plain_orbit(41, 511, 1);
  orbit.pixel_width = 1.5;
  orbit.pixel_height = 2.5;
  orbit.center_column = 248.7;
  orbit.center_row = 22.2;
  orbit.roll = 1;
  orbit.angles = even_angles(121, -360, 33);
  expect_blob(orbit);
}

TEST(Reference, GivesTheAttenuationOfABlobInAHalfFan) {
  for (const double center : {41.3, 183.6}) {
    CircularOrbit orbit = plain_orbit(4, 226, 240);
    orbit.center_column = center;
    expect_blob(orbit);
  }
}

TEST(Reference, GivesTheAttenuationOfBallsAboveAndBelowTheSourcesPlane) {
  const Phantom balls{{{{14, -6, 9}, Vector3d::Constant(11), 0.02}, {{-12, 15, -7}, Vector3d::Constant(8), 0.05}}};
  const Geometry geometry(plain_orbit(56, 80, 200));
  const Array scan = simulate(balls, geometry);
  // Sharp edges alias from voxel to voxel, so this takes the mean of a small cube.
  const auto mean_at = [&](const Vector3d& point) {
    const Grid cube(GridSize::Constant(5), Vector3d::Ones(), point);
    const std::vector<double> values =
        reference::fdk(geometry, cube, std::cref(scan), reference::every_voxel(Array(cube.shape())).voxels);
    return Eigen::ArrayXd::Map(values.data(), std::ssize(values)).mean();
  };
  EXPECT_NEAR(mean_at({14, -6, 9}), 0.02, 0.0002);
  EXPECT_NEAR(mean_at({-12, 15, -7}), 0.05, 0.0005);
  EXPECT_NEAR(mean_at({14, -6, -9}), 0, 0.0002);
}

}  // namespace
}  // namespace ctrecon
