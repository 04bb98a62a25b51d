#include <hwy/targets.h>

#include <Eigen/Geometry>

#include "ctrecon/simulate.hpp"
#include "support/on_device.hpp"
#include "support/operators.hpp"

namespace ctrecon {
namespace {

using Eigen::Vector3d;

class Projection : public OnEachBackend {
 protected:
  static void expect_right(const reference::ReferenceOperator& op, const std::string& list = "@",
                           Precision precision = Precision::exact) {
    const reference::Spots all = reference::every_voxel(applied_to_noise(op, devices(list), precision));
    const reference::Deviation deviation = op.deviation(all, reference::centered_noise, precision);
    // Where few rays meet the volume, the largest error is far above the root mean square of mostly zeros.
    const auto met = std::ranges::count_if(all.values, [](float value) { return value != 0; });
    const double sparsity = std::sqrt(static_cast<double>(all.values.size()) / static_cast<double>(met));
    EXPECT_LE(deviation.rms, deviation.allowed) << list;
    EXPECT_LE(deviation.worst, 10 * deviation.allowed * sparsity) << list;
  }

  static void expect_both_pairs_right(const Grid& grid, const Geometry& geometry) {
    for (const Kind& kind : kMatchedKinds) {
      SCOPED_TRACE(kind.name);
      expect_right(kind.on(grid, geometry));
      expect_right(kind.on(grid, geometry), "@:texture=5");
    }
  }
};
CTRECON_RUN_ON_EACH_BACKEND(Projection);

Grid random_grid(Draw& draw) {
  return {{draw.size(1, 40), draw.size(1, 24), draw.size(1, 24)}, draw.vector(0.5, 1.5), draw.vector(-3, 3)};
}

/// Returns views from any direction, each with a skewed detector anywhere along the beam. If `least_distance` is 0,
/// the source may lie within the volume.
Geometry random_geometry(Draw& draw, const Grid& grid, double least_distance) {
  const Beam beam = draw.one_in(3) ? Beam::parallel : Beam::cone;
  const Index rows = draw.size(1, 30);
  const Index columns = draw.size(2, 30);
  const double size = grid.size().cast<double>().cwiseProduct(grid.voxel_size()).norm();
  std::vector<View> views;
  for (Index count = draw.whole(3, 7); count > 0; --count) {
    const Vector3d along = draw.vector(-1, 1).normalized();
    const Vector3d across = along.cross(draw.vector(-1, 1)).normalized();
    const double distance = size * (least_distance + draw.scale(0.02, 4));
    const double magnification = beam == Beam::cone ? draw.scale(0.5, 5) : 1;
    const double pitch = magnification * size * draw.real(0.3, 1.3) / static_cast<double>(std::max(rows, columns));
    const Vector3d source = grid.center() - distance * along;
    views.push_back({beam == Beam::cone ? source : Vector3d(draw.scale(0.1, 10) * along),
                     source + magnification * distance * along + pitch * draw.vector(-0.5, 0.5),
                     pitch * (across + draw.vector(-0.15, 0.15)),
                     pitch * (across.cross(along) + draw.vector(-0.15, 0.15))});
  }
  return {rows, columns, views, beam};
}

TEST_P(Projection, OfRandomGeometriesAgreesWithTheReference) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Grid grid = random_grid(draw);
    expect_both_pairs_right(grid, random_geometry(draw, grid, 0));
    expect_right(kUnmatchedKind.on(grid, random_geometry(draw, grid, 1)), seed % 2 == 0 ? "@" : "@:texture=24");
  }
}

TEST_P(Projection, OfRaysAlongTheAxesAndInTheFacesAgreesWithTheReference) {
  for (const Beam beam : {Beam::cone, Beam::parallel}) {
    for (const Index side : {8, 9}) {
      for (const double unit : {1.0, 0.1}) {
        SCOPED_TRACE(testing::Message() << side << " voxels of " << unit);
        const double pitch = beam == Beam::cone ? 2 * unit : unit;
        const CircularOrbit orbit{20 * unit, 40 * unit, 17 - side + 4,  17 - side + 4, pitch, pitch, {},
                                  {},        0,         even_angles(8), beam};
        const Grid grid = plain_grid(side, side, side, unit);
        expect_both_pairs_right(grid, Geometry(orbit));
        expect_both_pairs_right(grid, Geometry::tilted_axis(orbit, 90));
      }
    }
  }
}

TEST_P(Projection, OfRaysInTheFacesHasNoStripes) {
  CircularOrbit orbit{.rows = 41,
                      .columns = 41,
                      .pixel_width = 0.3,
                      .pixel_height = 0.3,
                      .angles = even_angles(4),
                      .beam = Beam::parallel};
  const Grid grid = plain_grid(30, 30, 30, 0.3);
  Array ones(Geometry(orbit).shape());
  fill(ones, 1);
  Array back(grid.shape());
  Projector(grid, Geometry(orbit), quietly_on(devices(), Model::siddon)).adjoint(ones, back);
  for (Index i = 0; i < back.size(); ++i) ASSERT_FLOAT_EQ(back.data()[i], 4 * 0.3F) << i;
}

TEST_P(Projection, OfRaysThatGrazeAgreesWithTheReference) {
  const Grid grid = plain_grid(12, 12, 12);
  std::vector<View> views;
  // These sheets of rays cross an outer and an inner face at a grazing angle. The last sheet cuts an edge.
  for (const double slope : {1e-2, -1e-3}) {
    for (const double y : {6.0, -6.0, 1.0})
      views.push_back({{1, slope, 0}, {0.3, y, 0.1}, {0, 0, 1}, {0, 1e-3, 0}});
  }
  views.push_back({{1, 1, 0}, {6, -6, 0.1}, {0, 0, 1}, {-0.02, 0.02, 0}});
  expect_both_pairs_right(grid, {5, 15, views, Beam::parallel});
}

TEST_P(Projection, OfRaysThatMissIsZeroWithANotice) {
  const Geometry geometry(plain_orbit(9, 9, 5));
  // The volume lies above the beam, very far away, or behind the only source.
  for (const auto& [center, scan] : {std::pair{Vector3d(0, 0, 30), geometry},
                                     {Vector3d(1e12, 0, 1e15), geometry},
                                     {Vector3d(0, -40, 0), Geometry(plain_orbit(9, 9, 1))}}) {
    const Grid grid({4, 4, 4}, {1, 1, 1}, center);
    for (const Kind& kind : kMatchedKinds)
      EXPECT_EQ(norm(applied_to_noise(kind.on(grid, scan), devices())), 0) << kind.name;
    std::string notices;
    const Projector projector(grid, scan,
                              {.devices = devices(), .on_notice = [&](std::string_view text) { notices += text; }});
    EXPECT_NE(notices.find("no ray meets"), std::string::npos);
  }
}

TEST_P(Projection, OfOneVoxelAgreesWithTheReference) {
  expect_both_pairs_right({{1, 1, 1}, {3, 2, 4}, {0.2, -0.3, 0.1}}, Geometry(plain_orbit(8, 9, 7)));
}

TEST_P(Projection, AtHighMagnificationAgreesWithTheReference) {
  const Geometry geometry(CircularOrbit{6, 556, 30, 33, 0.2, 0.2, 14.3, {}, 0.4, even_angles(7, 360, 3)});
  const Grid grid = plain_grid(25, 26, 27, 0.2 * 6 / 556);
  expect_both_pairs_right(grid, geometry);
  expect_right(kUnmatchedKind.on(grid, geometry));
}

TEST_P(Projection, FromASourceWithinTheVolumeStartsThere) {
  CircularOrbit orbit = plain_orbit(9, 11, 8);
  orbit.source_to_detector = 9;
  for (const double radius : {3.0, 3.5, 2.3}) {
    orbit.source_to_axis = radius;
    expect_both_pairs_right(plain_grid(12, 11, 7), Geometry(orbit));
    expect_right(kMatchedKinds[0].on(plain_grid(12, 11, 7), Geometry(orbit)), "@", Precision::fast);
  }
}

TEST_P(Projection, InFastPrecisionIsAsGoodAsTheTextureUnit) {
  const Geometry geometry = Geometry::tilted_axis(plain_orbit(30, 35, 7), 40);
  for (const Kind& kind : kAllKinds) {
    SCOPED_TRACE(kind.name);
    for (const char* list : {"@", "@:texture=24"})
      expect_right(kind.on(plain_grid(25, 22, 19), geometry), list, Precision::fast);
  }
}

/// The float64 reference follows the same definitions as the projectors, so this test checks them against analytic
/// line integrals.
TEST_P(Projection, OfASampledPhantomApproachesItsLineIntegrals) {
  const Ellipsoid body{{3, -2, 1}, {14, 10, 8}, 0.5};
  const Grid grid = plain_grid(80, 64, 48, 0.5);
  Array volume(grid.shape());
  for (const reference::Voxel& at : reference::every_voxel(volume).voxels) {
    const bool inside = (grid.position(at.x, at.y, at.z) - body.center).cwiseQuotient(body.semi_axes).norm() < 1;
    volume(at.z, at.y, at.x) = inside ? 0.5F : 0;
  }
  CircularOrbit parallel = plain_orbit(20, 24, 5);
  parallel.beam = Beam::parallel;
  for (const Geometry& geometry :
       {Geometry::helical(plain_orbit(20, 40, 5), 10), Geometry::tilted_axis(parallel, 30)}) {
    const Array expected = simulate({{body}}, geometry);
    for (const Model model : {Model::interpolated, Model::siddon}) {
      Array error(geometry.shape());
      Projector(grid, geometry, quietly_on(devices(), model)).forward(volume, error);
      add(error, -1, expected);
      EXPECT_LT(norm(error), 0.03 * norm(expected));
    }
  }
}

TEST_P(Projection, TheUnmatchedBackprojectorApproachesTheAdjointOnSmoothData) {
  const Grid grid({12, 11, 10}, {2, 2.2, 2.4}, {1, 0, -1});
  for (const Beam beam : {Beam::cone, Beam::parallel}) {
    const Geometry geometry =
        Geometry::tilted_axis({60, 90, 120, 120, 0.7, 0.7, {}, {}, 5, even_angles(9), beam}, 20);
    const Array scan = simulate({{{{0, 0, 0}, {35, 40, 45}, 1}}}, geometry);
    Projector A(grid, geometry, quietly_on(devices()));
    Array adjoint(grid.shape());
    Array unmatched(grid.shape());
    A.adjoint(scan, adjoint);
    A.unmatched_backproject(scan, unmatched);
    EXPECT_LT(largest_difference(unmatched, adjoint), 0.01);
  }
}

TEST_P(Projection, TheAdjointsAreMatchedSplitOrNot) {
  for (const Model model : {Model::interpolated, Model::siddon}) {
    for (const char* list : {"@", kSplits[2]}) {
      EXPECT_NEAR(adjoint_ratio(plain_grid(64, 64, 64), Geometry(plain_orbit(64, 64, 45)),
                                quietly_on(devices(list), model, Precision::fast)),
                  1, 1e-4)
          << list;
    }
  }
}

TEST_P(Projection, ASplitChangesNothing) {
  CircularOrbit orbit = plain_orbit(71, 83, 19);
  orbit.center_row = 31.3;
  const Grid grid({101, 107, 67}, {0.6, 0.6, 1});
  for (const Kind& kind : kAllKinds) {
    const reference::ReferenceOperator op = kind.on(grid, Geometry(orbit));
    const Array expected = applied_to_noise(op, devices());
    std::vector<std::string> lists(kSplits.begin(), kSplits.end());
    lists.emplace_back("@:memory=200KiB,cpu:memory=300KiB");
    for (const std::string& list : lists) {
      EXPECT_LT(largest_difference(applied_to_noise(op, devices(list)), expected),
                kind.operation == OperatorKind::unmatched ? kSplitTolerance : 2e-6)
          << kind.name << " on " << list;
    }
  }
}

/// Tests the SIMD code of Joseph's method.
class CpuJoseph : public testing::Test {
 protected:
  ~CpuJoseph() override { hwy::SetSupportedTargetsForTest(0); }

  static constexpr std::array kKinds{kMatchedKinds[0], kMatchedKinds[1]};

  static void for_each_instruction_set(const std::function<void()>& check) {
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      check();
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  static void expect_right(const Grid& grid, const Geometry& geometry, const std::string& devices) {
    for (const Kind& kind : kKinds) {
      const reference::ReferenceOperator op = kind.on(grid, geometry);
      Array expected(op.output_shape());
      const std::vector<double> values =
          op.apply(reference::centered_noise, reference::every_voxel(poisoned(op.output_shape())).voxels);
      std::ranges::transform(values, expected.data(), [](double value) { return static_cast<float>(value); });
      for_each_instruction_set(
          [&] { EXPECT_LT(largest_difference(applied_to_noise(op, devices), expected), 2e-6) << kind.name; });
    }
  }
};

TEST_F(CpuJoseph, EveryInstructionSetAgreesWithTheReference) {
  for (int seed = 100; seed < 130 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Grid grid = random_grid(draw);
    // With little memory, the bricks have only a few voxels.
    expect_right(grid, random_geometry(draw, grid, 0),
                 seed % 2 == 0 ? "cpu:threads=2" : "cpu:threads=2:memory=200KiB");
  }
}

TEST_F(CpuJoseph, RaysThroughSeveralBricksAgreeWithTheReference) {
  CircularOrbit orbit{300, 600, 3, 150, 2, 2, 70.2, {}, 0.4, even_angles(3, 135, 0)};
  expect_right(plain_grid(140, 135, 2), Geometry(orbit), "cpu:threads=2");
  // A detector this small has so few rays that they are followed one by one.
  orbit.columns = 4;
  orbit.center_column = {};
  orbit.pixel_width = orbit.pixel_height = 16;
  expect_right(plain_grid(30, 30, 24), Geometry(orbit), "cpu:threads=2");
}

TEST_F(CpuJoseph, TheNumberOfThreadsChangesNoBit) {
  CircularOrbit orbit = plain_orbit(45, 61, 7);
  orbit.roll = 2;
  const Geometry flat(orbit);
  orbit.source_to_axis = 20;
  for (const Geometry& geometry : {flat, Geometry(45, 61, flat.views(), Beam::cone, 244), Geometry(orbit)}) {
    for (const Kind& kind : kKinds) {
      const reference::ReferenceOperator op = kind.on(plain_grid(70, 50, 40), geometry);
      const Array expected = applied_to_noise(op, "cpu:threads=1");
      for (const char* devices : {"cpu:threads=2", "cpu:threads=7"})
        EXPECT_EQ(largest_difference(applied_to_noise(op, devices), expected), 0) << kind.name << " on " << devices;
    }
  }
}

TEST_F(CpuJoseph, ANanReachesOnlyTheValuesThatItHasAWeightIn) {
  Index reached = 0;
  for (int seed = 0; seed < 20; ++seed) {
    Draw draw(seed);
    const Grid grid = random_grid(draw);
    const Geometry geometry = random_geometry(draw, grid, 0);
    for (const Kind& kind : kKinds) {
      const reference::ReferenceOperator op = kind.on(grid, geometry);
      const auto applied_to_spots = [&](float value) {
        Array input(op.input_shape());
        for (Index i = 0; i < input.size(); ++i) input.data()[i] = i % 37 == 0 ? value : 0;
        Array output(op.output_shape());
        Projector projector(grid, geometry, quietly_on("cpu:threads=1"));
        reference::call(projector, op.operation, input, output);
        return output;
      };
      const Array weights = applied_to_spots(1);
      const Array spoiled = applied_to_spots(NAN);
      for (Index i = 0; i < weights.size(); ++i) {
        ASSERT_EQ(std::isnan(spoiled.data()[i]), weights.data()[i] > 0) << kind.name << ", seed " << seed;
        reached += weights.data()[i] > 0 ? 1 : 0;
      }
    }
  }
  EXPECT_GT(reached, 1000);
}

}  // namespace
}  // namespace ctrecon
