// Tests FDK on the scans that are no plain circle about z: against the float64 reference, against analytic
// phantoms, and under a split.

#include "support/orbits.hpp"

#include <gmock/gmock.h>

#include "ctrecon/simulate.hpp"
#include "ctrecon/vector.hpp"
#include "geometry/fan.hpp"
#include "geometry/trajectory.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

using testing::HasSubstr;

using Orbits = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(Orbits);

TEST_P(Orbits, EveryKindMatchesTheReferenceUnderASplit) {
  std::vector<NamedScan> scans = complete_scans();
  for (const double tilt : {30.0, -62.0})
    scans.push_back({"laminography", Geometry::tilted_axis(plain_orbit(40, 44, 50), tilt)});
  int turn = 0;
  for (const auto& [name, geometry] : scans) {
    const Grid grid({4, 3, 19}, {7, 9, 0.9}, {1, 0, 0.4}, Eigen::Vector3d(10, -20, 30) * (turn % 3 == 2 ? 1 : 0));
    const FdkOptions options = unmasked_on(devices(turn++ % 2 == 0 ? "@:texture=24,@" : "@"));
    EXPECT_TRUE(
        matches_reference(reference::every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options))
        << name;
  }
}

TEST_P(Orbits, EveryKindGivesTheTrueAttenuation) {
  // The rod leaves the beam at both ends. The ball in it lies off center, so that a mirror image or a shift shows.
  const Phantom phantom{{{{2, -1, 0}, {19, 16, 500}, 0.02, {0, 0, 20}}, {{8, -4, 2}, {5, 5, 5}, 0.02}}};
  const Grid grid = plain_grid(11, 9, 9, 2);
  for (const auto& [name, geometry] : complete_scans()) {
    const Array scan = simulate(phantom, geometry);
    const Array volume = fdk({geometry, scan}, grid, {.devices = devices(), .on_notice = ignore_notice});
    double squares = 0;
    double count = 0;
    for (Index i = 0; i < volume.size(); ++i) {
      const double from_ball = (grid.position(i % 11, i / 11 % 9, i / 99) - phantom.ellipsoids[1].center).norm();
      if (std::abs(from_ball - 5) < 2) continue;
      squares += std::pow(volume.data()[i] / 0.02 - (from_ball < 5 ? 2 : 1), 2);
      ++count;
    }
    EXPECT_LT(std::sqrt(squares / count), 0.015) << name;
  }
}

TEST_P(Orbits, AHelixOnATallDetectorInterpolatesItsWeights) {
  CircularOrbit orbit = plain_orbit(280, 40, 1);
  orbit.source_to_axis = 1400;
  orbit.source_to_detector = 2800;
  orbit.angles = even_angles(150, 800);
  orbit.feed = -250;
  const Geometry geometry(orbit);
  const Array scan = reference::noise_array(geometry.shape());
  for (const Grid& grid : {Grid({19, 3, 131}, {1.5, 2, 1}), Grid({5, 3, 47}, {1, 1, 1}, {0, 0, 9}, {4, 9, 0})}) {
    const FdkOptions options = unmasked_on(devices());
    Array volume = poisoned(grid.shape());
    const RunReport report = Fdk(geometry, grid, options)(scan, volume);
    EXPECT_THAT(report.devices[0].kernel, HasSubstr(on_gpu() ? "shared-memory" : ""));
    EXPECT_TRUE(matches_reference(reference::every_voxel(volume), geometry, grid, options));
    const FdkOptions fast = unmasked_on(devices(), Precision::fast);
    EXPECT_LT(largest_difference(fdk_of_noise(geometry, grid, fast), volume), 5e-3);
    EXPECT_LT(largest_difference(fdk_of_noise(geometry, grid, unmasked_on(devices("@:texture=24,@"))), volume),
              2 * kSplitTolerance);

    const Array some = fdk_of_noise(geometry, grid.slices({21, 42}), options);
    Array expected(some.shape());
    assign(expected, volume.slab(21, 21));
    EXPECT_LT(largest_difference(some, expected), 2 * kSplitTolerance);
  }
}

TEST_P(Orbits, TheMaskKeepsOnlyVoxelsThatAreSeenFromAllDirections) {
  const Phantom rod{{{{0, 0, 0}, {24, 24, 1e4}, 0.02}}};
  for (const Geometry& geometry :
       {Geometry(helix_of(1.2, 2)), Geometry(helix_of(-0.5, -1.5)), stack_of(plain_orbit(32, 56, 90), {-10, 10})}) {
    const Grid grid({15, 15, 130}, {2, 2, 1});
    const Array scan = simulate(rod, geometry);
    const Array volume = fdk({geometry, scan}, grid, {.devices = devices(), .on_notice = ignore_notice});
    const auto values = Eigen::ArrayXf::Map(volume.data(), volume.size());
    EXPECT_LT((values == 0).select(0, values / 0.02F - 1).abs().maxCoeff(), 0.03);
    EXPECT_GT((values != 0).count(), 15 * 15 * 33);
    EXPECT_EQ(volume(0, 7, 7), 0);
  }
}

TEST_P(Orbits, AHelixIsReadWhereItLiesOnTheDevice) {
  const Geometry geometry(helix_of(1, 2.5));
  const Grid grid = plain_grid(20, 20, 40);
  const Place place{.gpu = on_gpu() ? std::optional(0) : std::nullopt};
  Vector scan(geometry.shape(), place);
  Vector volume(grid.shape(), place);
  reference::fill_with_noise(scan);
  Fdk fdk(geometry, grid, unmasked_on(devices()));
  Array result(grid.shape());
  for (int call = 0; call < 2; ++call) fdk(scan, volume);
  assign(result, volume);
  EXPECT_LT(largest_difference(result, fdk_of_noise(geometry, grid, unmasked_on("cpu"))), 2 * kSplitTolerance);
}

TEST(ScanAxis, IsFittedFromTheVectors) {
  const Eigen::Vector3d direction = Eigen::AngleAxisd(0.3, Eigen::Vector3d(0.6, 0.8, 0)) * Eigen::Vector3d::UnitZ();
  for (const auto& [name, geometry] : complete_scans()) {
    if (std::string_view(name).starts_with("leaning")) continue;
    const ScanAxis upright(geometry);
    EXPECT_TRUE(upright.to_axis_frame().matrix().isIdentity(0)) << name;
    const Eigen::Vector3d beside(30, -20, 10);
    const ScanAxis axis(moved(leaning(geometry), Eigen::Isometry3d(Eigen::Translation3d(beside))));
    EXPECT_LT((axis.direction - direction).norm(), 1e-6) << name;
    EXPECT_LT((axis.point - beside - Eigen::Vector3d(1, -2, 1)).cross(direction).norm(), 1e-4) << name;
  }
}

TEST(ScanAxis, StaysAtTheObjectIfTheSourcesDistanceVaries) {
  const Geometry circle(orbit_with([](CircularOrbit& /*unchanged*/) {}));
  std::vector<View> views = circle.views();
  for (View& view : views) view.source *= 1 + 0.05 * view.source.normalized().x();
  EXPECT_TRUE(ScanAxis(circle.with_views(32, 56, views)).to_axis_frame().matrix().isIdentity(1e-9));
}

TEST(ScanAxis, IsNotThePivotOfASourceThatSwingsAboutAFixedDetector) {
  std::vector<View> views;
  for (int step = -7; step <= 7; ++step) {
    const double angle = 0.05 * step;
    views.push_back({{440 * std::sin(angle), 60 - 440 * std::cos(angle), 0}, {0, 40, 0}, {2, 0, 0}, {0, 0, 2}});
  }
  EXPECT_LT(ScanAxis(Geometry(32, 56, views)).point.norm(), 1e-9);
}

TEST(HelixTravel, CountsASteadyRiseOfAFewRows) {
  CircularOrbit orbit = helix_of(0.1, 2);
  orbit.rows = 8;
  EXPECT_NEAR(helix_travel(Geometry(orbit)), 6.4, 0.1);
  orbit.feed = 0;
  EXPECT_DOUBLE_EQ(helix_travel(stack_of(orbit, {0, 6})), 6);
}

}  // namespace
}  // namespace ctrecon
