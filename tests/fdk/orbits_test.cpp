// Tests FDK on the scans that are no plain circle about z: against the float64 reference, against analytic
// phantoms, and under a split.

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

/// Returns an orbit of 56 x 32 pixels, which are 1 mm wide on the axis, after `change` has been applied to it.
template <class Change>
CircularOrbit orbit_with(Change change) {
  CircularOrbit orbit = plain_orbit(32, 56, 90);
  orbit.source_to_axis = 170;
  orbit.source_to_detector = 340;
  change(orbit);
  return orbit;
}

CircularOrbit helix_of(double pitch, double turns, Index views_per_turn = 90) {
  return orbit_with([&](CircularOrbit& orbit) {
    orbit.feed = 32 * pitch;
    orbit.angles =
        even_angles(std::llround(std::abs(turns) * static_cast<double>(views_per_turn)), 360 * turns, 17);
  });
}

Geometry stack_of(const CircularOrbit& orbit, const std::vector<double>& heights) {
  std::vector<View> views;
  for (const double height : heights) {
    const Geometry raised = moved(Geometry(orbit), Eigen::Isometry3d(Eigen::Translation3d(0, 0, height)));
    views.insert(views.end(), raised.views().begin(), raised.views().end());
  }
  return Geometry(orbit).with_views(orbit.rows, orbit.columns, views);
}

Geometry leaning(const Geometry& geometry) {
  return moved(geometry, Eigen::Translation3d(1, -2, 1) * Eigen::AngleAxisd(0.3, Eigen::Vector3d(0.6, 0.8, 0)) *
                             Eigen::Isometry3d::Identity());
}

struct NamedScan {
  const char* name;
  Geometry geometry;
};

/// Returns scans that all see a cylinder of 20 mm radius and 16 mm height about their middle from all directions.
std::vector<NamedScan> complete_scans() {
  const auto circle = [](auto change) { return Geometry(orbit_with(change)); };
  const auto helix = [](double pitch, double turns, auto change) {
    CircularOrbit orbit = helix_of(pitch, turns);
    change(orbit);
    return Geometry(orbit);
  };
  const auto as_it_is = [](CircularOrbit& /*orbit*/) {};
  const auto parallel = [](CircularOrbit& orbit) {
    orbit.beam = Beam::parallel;
    orbit.pixel_width = orbit.pixel_height = 1;
  };
  const auto curved = [](CircularOrbit& orbit) { orbit.detector_shape = DetectorShape::cylinder; };
  const auto rolled = [](double roll) {
    return [roll](CircularOrbit& orbit) {
      orbit.rows = 56;
      orbit.roll = roll;
    };
  };
  const auto askew = [](CircularOrbit& orbit) {
    orbit.center_column = 29.3;
    orbit.center_row = 17.1;
    orbit.roll = 0.8;
    orbit.detector_yaw = 3;
  };
  const auto short_scan = [](CircularOrbit& orbit) { orbit.angles = even_angles(70, -210); };
  const auto half_fan = [](CircularOrbit& orbit) {
    orbit = {170, 340, 44, 48, 2, 2, 14.2, {}, 7, even_angles(120)};
  };
  const Geometry flat = circle(as_it_is);
  return {{"helix", helix(1, 2.5, as_it_is)},
          {"left-handed helix", helix(-1.3, 2, as_it_is)},
          {"helix that turns backward", helix(0.3, -4, as_it_is)},
          {"helix on an askew detector", helix(0.8, 2.5, askew)},
          {"parallel helix", helix(1.2, 2, parallel)},
          {"helix on a cylinder", helix(1, 2.5, curved)},
          {"leaning helix", leaning(helix(1, 2.5, as_it_is))},
          {"leaning circle", leaning(circle(rolled(0)))},
          {"roll of 25 degrees", circle(rolled(25))},
          {"roll of 90 degrees", circle(rolled(-90))},
          {"rolled half fan", circle(half_fan)},
          {"tilted detector", circle([](CircularOrbit& orbit) { orbit.detector_tilt = 25; })},
          {"cylinder", circle(curved)},
          {"cylinder about another axis", Geometry(32, 56, flat.views(), Beam::cone, 200)},
          {"stack", stack_of(orbit_with(as_it_is), {19, -21, 0})},
          {"stack of short scans", stack_of(orbit_with(short_scan), {-10, 11})},
          {"stack of parallel beams", stack_of(orbit_with(parallel), {-13, 12})}};
}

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
