#include <gmock/gmock.h>

#include <Eigen/Geometry>

#include "base/units.hpp"
#include "ctrecon/simulate.hpp"
#include "engine/arrays.hpp"
#include "geometry/coverage.hpp"
#include "operators/reconstruction.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"

namespace ctrecon {
namespace {

using reference::every_voxel;
using reference::noise;

using Accuracy = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(Accuracy);

/// The largest side of the detector, projected onto the axis, in units of the orbit's radius.
constexpr double kImageSide = 0.5;

Geometry random_geometry(Draw& draw, double radius) {
  const Index rows = draw.size(1, 48);
  const Index columns = draw.whole(12, 48);
  const double magnification = draw.scale(1, 90);
  const double pitch = kImageSide * radius * magnification / 48;
  CircularOrbit orbit{.source_to_axis = radius,
                      .source_to_detector = radius * magnification,
                      .rows = rows,
                      .columns = columns,
                      .pixel_width = pitch * draw.real(0.7, 1),
                      .pixel_height = pitch * draw.real(0.7, 1),
                      .angles = even_angles(draw.whole(5, 80), draw.one_in(2) ? 360 : -360, draw.real(0, 360))};
  if (draw.one_in(2)) orbit.center_column = draw.real(0.3, 0.7) * static_cast<double>(columns);
  if (draw.one_in(2)) orbit.center_row = draw.real(0.3, 0.7) * static_cast<double>(rows - 1);
  if (draw.one_in(2)) orbit.roll = draw.real(-4, 4);
  std::vector<View> views = Geometry(orbit).views();
  if (draw.one_in(3)) {
    for (View& view : views) {
      const Eigen::AngleAxisd shake(radians(draw.real(0, 1)), draw.vector(-1, 1).normalized());
      view = {view.source + draw.vector(-0.3, 0.3) * pitch / magnification,
              view.detector_middle + draw.vector(-0.5, 0.5) * pitch, shake * view.column_step,
              shake * view.row_step};
    }
  }
  return {rows, columns, views};
}

TEST_P(Accuracy, RandomGeometriesMatchTheReference) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const double radius = draw.scale(0.01, 1e4);
    const Geometry geometry = random_geometry(draw, radius);
    // The voxels range from far finer than the pixels to far coarser, and some grids reach past the detector.
    const Eigen::Vector3d extent = draw.vector(0.05, 1.2) * kImageSide * radius;
    const GridSize size(draw.whole(1, 19), draw.whole(1, 19), 2 * draw.size(1, 22) - 1);
    const Eigen::Vector3d center(draw.real(-0.05, 0.05) * radius, draw.real(-0.05, 0.05) * radius, 0);
    const Grid grid(size, extent.cwiseQuotient(size.cast<double>()), center);
    const FdkOptions options = unmasked_on(devices());
    EXPECT_TRUE(matches_reference(every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options))
        << "seed " << seed;
  }
}

TEST_P(Accuracy, ShortScansAndParallelBeamsMatchTheReferenceUnderASplit) {
  for (int seed = 0; seed < 40; ++seed) {
    Draw draw(seed);
    CircularOrbit orbit = plain_orbit(draw.size(1, 20), seed < 4 ? 1100 : draw.whole(24, 300), 1);
    orbit.beam = seed % 2 == 0 ? Beam::cone : Beam::parallel;
    orbit.angles =
        even_angles(draw.whole(20, 90), (draw.one_in(4) ? 360 : draw.real(175, 300)) * (draw.one_in(2) ? 1 : -1),
                    draw.real(0, 360));
    orbit.center_column = draw.real(0.3, 0.7) * static_cast<double>(orbit.columns);
    orbit.roll = draw.real(-1, 1);
    const Geometry geometry(orbit);
    const double voxel = static_cast<double>(orbit.columns) / 12;
    const Grid grid({9, 8, std::min<Index>(orbit.rows, 5)}, {voxel, voxel, 1});
    FdkOptions options = unmasked_on(devices(seed % 3 == 0 ? "@:texture=16" : "@"));
    options.extend_rows = seed % 5 != 0;
    EXPECT_TRUE(matches_reference(every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options))
        << "seed " << seed;
  }
}

TEST_P(Accuracy, ATiltedDetectorGivesTheTrueAttenuation) {
  for (const double arc : {360, 220}) {
    CircularOrbit orbit = plain_orbit(40, 64, 1);
    orbit.angles = even_angles(120, arc);
    std::vector<View> views = Geometry(orbit).views();
    for (View& view : views) {
      const Eigen::Quaterniond turn = Eigen::AngleAxisd(radians(6), view.row_step.normalized()) *
                                      Eigen::AngleAxisd(radians(5), view.column_step.normalized());
      view = {view.source, view.detector_middle, turn * view.column_step, turn * view.row_step};
    }
    const Geometry geometry(40, 64, views);
    const Array scan = simulate({{{{2, -1, 0}, {24, 22, 200}, 0.02}}}, geometry);
    const Array volume = fdk({geometry, scan}, plain_grid(9, 9, 9, 2), unmasked_on(devices()));
    for (Index i = 0; i < volume.size(); ++i) ASSERT_NEAR(volume.data()[i], 0.02, 2e-4) << arc;
  }
}

TEST_P(Accuracy, FastPrecisionMatchesTheReference) {
  CircularOrbit orbit = plain_orbit(40, 45, 70);
  orbit.center_column = 20.3;
  orbit.roll = 0.3;
  const Geometry geometry(orbit);
  const Grid grid = plain_grid(21, 18, 23);
  const FdkOptions options = unmasked_on(devices(), Precision::fast);
  EXPECT_TRUE(matches_reference(every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options));
}

TEST_P(Accuracy, FastPrecisionKeepsTheEdgesAndTheErrorOfASlightlyRolledScan) {
  const Phantom ball{{{.center = {3, -2, 1}, .semi_axes = Eigen::Vector3d::Constant(17), .attenuation = 1}}};
  const Grid grid = plain_grid(48, 48, 48);
  // The sum of the squared gradients is inversely proportional to the width of the ball's edge.
  const auto sharpness_and_error = [&](const Array& volume) {
    Eigen::Array2d sums = Eigen::Array2d::Zero();
    for (Index i = 0; i < Index{47} * 47 * 47; ++i) {
      const Index x = i % 47, y = i / 47 % 47, z = i / 47 / 47;
      const Eigen::Vector3d next(volume(z, y, x + 1), volume(z, y + 1, x), volume(z + 1, y, x));
      const Eigen::Vector3d place = grid.position(x, y, z);
      const double truth = std::clamp(17.5 - (place - ball.ellipsoids[0].center).norm(), 0.0, 1.0);
      sums += Eigen::Array2d((next.array() - volume(z, y, x)).square().sum(), std::pow(volume(z, y, x) - truth, 2));
    }
    return sums;
  };
  for (const double roll : {0.3, -0.5}) {
    CircularOrbit orbit = plain_orbit(64, 64, 101);
    orbit.roll = roll;
    const Geometry geometry(orbit);
    const Array scan = simulate(ball, geometry);
    const auto in = [&](Precision precision) {
      return sharpness_and_error(fdk({geometry, scan}, grid, unmasked_on(devices(), precision)));
    };
    EXPECT_LT((in(Precision::fast) / in(Precision::exact)-1).abs().maxCoeff(), 0.005) << roll;
  }
}

TEST_P(Accuracy, EveryFilterAndCutoffMatchesTheReference) {
  const Geometry geometry(plain_orbit(5, 33, 24));
  const Grid grid = plain_grid(20, 20, 2);
  FdkOptions options = unmasked_on(devices());
  for (const Filter filter :
       {Filter::ram_lak, Filter::shepp_logan, Filter::cosine, Filter::hamming, Filter::hann}) {
    for (const double cutoff : {1.0, 0.5, 0.37}) {
      options.filter = filter;
      options.cutoff = cutoff;
      EXPECT_TRUE(matches_reference(every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options))
          << "filter " << static_cast<int>(filter) << ", cutoff " << cutoff;
    }
  }
}

TEST_P(Accuracy, UnevenUnorderedAndRepeatedAnglesMatchTheReference) {
  CircularOrbit orbit = plain_orbit(6, 24, 1);
  orbit.angles = {10, 200, 45, 45, 310, 90, 135, 170, 250, 280, 350, 10};
  const Geometry geometry(orbit);
  const Grid grid = plain_grid(12, 12, 3);
  const FdkOptions options = unmasked_on(devices());
  EXPECT_TRUE(matches_reference(every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options));
}

TEST_P(Accuracy, CountsOfEveryTypeAreNormalizedUnderASplit) {
  constexpr Index kRows = 37;
  constexpr Index kColumns = 22;
  const Geometry geometry(plain_orbit(kRows, kColumns, 9));
  const Grid grid = plain_grid(10, 10, 36);
  Normalization normalization{.scale = {.take_log = true}};
  for (Index pixel = 0; pixel < kRows * kColumns; ++pixel) {
    normalization.dark_image.push_back(pixel % 97 == 50 ? 200
                                                        : 18 * noise(100, 0, pixel));  // 200 is above every count
    normalization.gain_image.push_back(pixel % 97 == 5 ? 0 : noise(101, 0, pixel) / 300);
  }
  const auto count = [](Index view, Index row, Index column) { return std::floor(80 * noise(view, row, column)); };
  const auto measured = [&](Index view, Index row, Index column) {
    const double gain = normalization.gain_image[row * kColumns + column];
    const double dark = normalization.dark_image[row * kColumns + column];
    return -std::log((count(view, row, column) - dark) * gain);
  };
  const auto line_integral = [&](Index view, Index row, Index column) {
    if (const double value = measured(view, row, column); std::isfinite(value)) return value;
    double sum = 0;
    double neighbours = 0;
    for (const auto& [y, x] :
         {std::pair{row - 1, column}, {row + 1, column}, {row, column - 1}, {row, column + 1}}) {
      if (y < 0 || y >= kRows || x < 0 || x >= kColumns) continue;
      sum += measured(view, y, x);
      ++neighbours;
    }
    return sum / neighbours;
  };
  const FdkOptions options = unmasked_on(devices("@:texture=20"));
  using enum SampleType;
  for (const SampleType type : {uint8, uint16, int16, uint32, int32, float32, float64}) {
    Array volume = poisoned(grid.shape());
    with_sample_type(type, [&]<class Sample>(Sample) {
      std::vector<Sample> counts(whole(geometry.shape()).count());
      for (Index i = 0; i < std::ssize(counts); ++i) {
        counts[i] = static_cast<Sample>(count(i / kColumns / kRows, i / kColumns % kRows, i % kColumns));
      }
      HostArraySink sink(volume.data(), volume.shape());
      Reconstruction(geometry, grid, options, normalization)
          .run(HostArraySource(counts.data(), geometry.shape(), type), sink);
    });
    EXPECT_TRUE(matches_reference(every_voxel(volume), geometry, grid, options, line_integral))
        << "type " << static_cast<int>(type);
  }
}

TEST_P(Accuracy, CylinderMaskClearsTheVoxelsBeyondItsRadiusAndNoOthers) {
  const Geometry geometry(plain_orbit(8, 40, 20));
  const Grid grid({50, 37, 5}, {0.9, 1.3, 1}, {3, -2, 0});
  FdkOptions options = unmasked_on(devices());
  Array expected = fdk_of_noise(geometry, grid, options);
  const double radius = 80 * std::sin(std::atan(40.0 / 160));
  for (const auto [x, y, z] : every_voxel(expected).voxels) {
    if (grid.position(x, y, z).head<2>().norm() > radius) expected(z, y, x) = 0;
  }
  options.mask = Mask::cylinder;
  for (const char* list : {"@", "@:texture=12"}) {
    options.devices = devices(list);
    EXPECT_LT(largest_difference(fdk_of_noise(geometry, grid, options), expected), kSplitTolerance) << list;
  }
}

/// Returns how many pixels a point falls beyond the detector's edge in the worst view. The short side of a half fan
/// does not count.
double worst_miss(const Geometry& geometry, const Coverage& coverage, const Eigen::Vector3d& point) {
  double worst = -HUGE_VAL;
  for (const View& view : geometry.views()) {
    Eigen::Matrix3d steps;
    steps << view.column_step, view.row_step,
        geometry.beam() == Beam::parallel ? view.source : Eigen::Vector3d(point - view.source);
    const Eigen::Vector3d hit = steps.inverse() * (point - view.detector_middle);
    const double toward_wide = coverage.fan.wide_at_last_column ? hit.x() : -hit.x();
    worst = std::max(
        {worst, std::abs(hit.y()) - static_cast<double>(geometry.rows()) / 2,
         (coverage.is_half_fan() ? toward_wide : std::abs(hit.x())) - static_cast<double>(geometry.columns()) / 2});
  }
  return worst;
}

TEST_P(Accuracy, FovMaskClearsTheVoxelsThatAViewMissesAndNoOthers) {
  for (int seed = 0; seed < 24; ++seed) {
    Draw draw(seed);
    CircularOrbit orbit = plain_orbit(draw.whole(4, 24), 40, 1);
    orbit.beam = seed % 3 == 2 ? Beam::parallel : Beam::cone;
    orbit.angles = even_angles(24, seed % 2 == 0 ? 360 : 230);
    orbit.center_column = seed % 4 < 2 ? 19.5 : draw.real(8, 32);
    orbit.roll = seed < 6 ? 0 : draw.real(-4, 4);
    const bool is_shaken = seed >= 16;
    const Geometry geometry = is_shaken ? random_geometry(draw, 80) : Geometry(orbit);
    const Coverage coverage(geometry);
    // The first grid has more lines than a GPU clears in one launch. The square grids suit the quarter-turn kernel.
    const Grid grid = seed == 0       ? Grid({5, 1000, 13}, {5, 0.04, 2})
                      : seed % 4 == 0 ? plain_grid(21, 21, 16, 2)
                                      : Grid({23, 17, 19}, {2.1, 2.7, 1.3}, {3, -2, 1});
    FdkOptions options = unmasked_on(devices(seed % 5 == 1 ? "@:texture=12" : "@"),
                                     seed % 3 == 1 ? Precision::exact : Precision::fast);
    options.mask = Mask::fov;
    const Array volume = fdk_of_noise(geometry, grid, options);
    for (const auto [x, y, z] : every_voxel(volume).voxels) {
      const Eigen::Vector3d point = grid.position(x, y, z);
      const bool is_seen = point.head<2>().norm() <= coverage.field_of_view_radius() &&
                           worst_miss(geometry, coverage, point) <= 1e-3;
      ASSERT_EQ(volume(z, y, x) != 0, is_seen) << "seed " << seed << ", voxel " << x << " " << y << " " << z;
    }
  }
}

TEST_P(Accuracy, RowsThatEndInAirOrInTheObjectMatchTheReference) {
  for (const Index columns : {48, 300}) {
    const Geometry geometry(plain_orbit(12, columns, 10));
    const Grid grid = plain_grid(9, 9, 14, 1);
    // From row to row the air rises from below zero, and from view to view the object grows past the edges.
    const auto line_integral = [&](Index view, Index row, Index column) {
      const double across =
          (static_cast<double>(column) / middle_of(columns) - 1) / (0.91 + 0.02 * static_cast<double>(view));
      return static_cast<float>(0.07 * static_cast<double>(row - 3) + 0.01 + std::max(1 - across * across, 0.0));
    };
    Array scan(geometry.shape());
    for (const auto [column, row, view] : every_voxel(scan).voxels)
      scan(view, row, column) = line_integral(view, row, column);
    const FdkOptions options = unmasked_on(devices());
    EXPECT_TRUE(matches_reference(every_voxel(fdk({geometry, scan}, grid, options)), geometry, grid, options,
                                  line_integral));
  }
}

TEST_P(Accuracy, NonFinitePixelsAreRepairedAndCounted) {
  const Geometry geometry(plain_orbit(6, 20, 12));
  const Grid grid = plain_grid(10, 10, 6);
  std::vector<std::string> notices;
  FdkOptions options = unmasked_on(devices());
  options.on_notice = [&](std::string_view notice) { notices.emplace_back(notice); };
  Fdk fdk(geometry, grid, options);
  Array scan = reference::noise_array(geometry.shape());
  Array volume(grid.shape());
  scan(3, 2, 7) = std::numeric_limits<float>::quiet_NaN();
  scan(5, 3, 9) = -std::numeric_limits<float>::infinity();
  fdk(scan, volume);

  Array expected(grid.shape());
  for (const auto [view, row, column] : {Shape{3, 2, 7}, {5, 3, 9}}) {
    scan(view, row, column) = (scan(view, row - 1, column) + scan(view, row + 1, column) +
                               scan(view, row, column - 1) + scan(view, row, column + 1)) /
                              4;
  }
  fdk(scan, expected);
  EXPECT_LT(largest_difference(volume, expected), 1e-6);
  EXPECT_THAT(notices, testing::ElementsAre(testing::EndsWith("neighbours: 2")));
}

}  // namespace
}  // namespace ctrecon
