#pragma once

// Small scans and volumes, and ways to compare results.

#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include "base/units.hpp"
#include "ctrecon/fdk.hpp"
#include "reference/noise.hpp"
#include "reference/spots.hpp"

namespace ctrecon {

/// Returns an orbit in which a pixel is 1 mm wide at the axis, and the fan angle is at most 28 degrees.
inline CircularOrbit plain_orbit(Index rows, Index columns, Index views) {
  const auto side = static_cast<double>(std::max(rows, columns));
  return {.source_to_axis = 2 * side,
          .source_to_detector = 4 * side,
          .rows = rows,
          .columns = columns,
          .pixel_width = 2,
          .pixel_height = 2,
          .angles = even_angles(views)};
}

/// Returns the orbit with the detector tilted by `tilt` degrees about the direction of its rows.
inline Geometry tilted(const CircularOrbit& orbit, double tilt) {
  std::vector<View> views = Geometry(orbit).views();
  for (View& view : views) {
    view.row_step = Eigen::AngleAxisd(radians(tilt), view.column_step.normalized()) * view.row_step;
  }
  return {orbit.rows, orbit.columns, views, orbit.beam};
}

inline Grid plain_grid(Index x, Index y, Index z, double voxel_size = 1) {
  return {{x, y, z}, Eigen::Vector3d::Constant(voxel_size)};
}

/// These two scans are known to crash another toolkit on a mix of different cards.
inline CircularOrbit micro_ct_orbit() {
  return {2.63479, 7.94436, 768, 972, 0.00597206, 0.00597206, {}, {}, 0, even_angles(721)};
}
inline Grid micro_ct_grid() { return plain_grid(501, 501, 501, 2.0 / 501); }
inline CircularOrbit wide_cone_orbit() {
  return {5, 7, 512, 512, 4.0 / 512, 4.0 / 512, {}, {}, 0, even_angles(360)};
}
inline Grid wide_cone_grid() { return plain_grid(256, 256, 256, 2.0 / 256); }

inline void ignore_notice(std::string_view /*message*/) {}

inline FdkOptions unmasked_on(const std::string& devices, Precision precision = Precision::exact) {
  return {.mask = Mask::none, .precision = precision, .devices = devices, .on_notice = ignore_notice};
}

/// Returns an array of NaN, so that any value which is not written shows up.
inline Array poisoned(const Shape& shape) {
  Array array(shape);
  std::fill_n(array.data(), array.size(), std::numeric_limits<float>::quiet_NaN());
  return array;
}

inline Array fdk_of_noise(const Geometry& geometry, const Grid& grid, const FdkOptions& options) {
  Array volume = poisoned(grid.shape());
  Fdk(geometry, grid, options)(reference::noise_array(geometry.shape()), volume);
  return volume;
}

inline testing::AssertionResult matches_reference(const reference::Spots& spots, const Geometry& geometry,
                                                  const Grid& grid, const FdkOptions& options,
                                                  const reference::LineIntegrals& data = reference::noise) {
  const reference::Deviation deviation(spots, geometry, grid, data, options);
  return testing::AssertionResult(deviation.acceptable()) << deviation.text();
}

/// Returns the root mean square of the difference, over that of the expected values.
inline double relative_error(const Array& actual, const Array& expected) {
  const auto values = [](const Array& array) {
    return Eigen::VectorXf::Map(array.data(), array.size()).cast<double>();
  };
  return (values(actual) - values(expected)).norm() / values(expected).norm();
}

/// Returns the largest difference relative to the largest expected value, or NaN if any value is NaN.
inline double largest_difference(const Array& actual, const Array& expected) {
  const auto values = [](const Array& array) { return Eigen::ArrayXf::Map(array.data(), array.size()); };
  return (values(actual) - values(expected)).abs().maxCoeff<Eigen::PropagateNaN>() /
         values(expected).abs().maxCoeff();
}

/// In exact precision, float32 rounding makes two splits of a job differ by at most this much.
inline constexpr double kSplitTolerance = 5e-5;

/// Draws seeded random numbers that are the same with every standard library.
class Draw {
 public:
  explicit Draw(int seed) : bits_(seed) {}

  double real(double low, double high) { return low + (high - low) * static_cast<double>(bits_() >> 11) * 0x1p-53; }
  /// Draws a whole number, with both ends included.
  Index whole(Index low, Index high) { return low + static_cast<Index>(bits_() % (high - low + 1)); }
  /// Draws a number such that each order of magnitude is equally likely.
  double scale(double low, double high) { return std::exp(real(std::log(low), std::log(high))); }
  Index size(double low, double high) { return std::llround(scale(low, high)); }
  bool one_in(Index count) { return whole(1, count) == 1; }
  Eigen::Vector3d vector(double low, double high) { return {real(low, high), real(low, high), real(low, high)}; }

 private:
  std::mt19937_64 bits_;
};

}  // namespace ctrecon
