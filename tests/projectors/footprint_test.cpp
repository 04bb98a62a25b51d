#include <gmock/gmock.h>

#include <Eigen/Geometry>

#include "support/on_device.hpp"
#include "support/operators.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

class Footprints : public OnEachBackend {
 protected:
  static void expect_pair_right(const Grid& grid, const Geometry& geometry, const char* split = "@:texture=5") {
    for (const Kind& kind : kFootprintKinds) {
      const reference::ReferenceOperator op = kind.on(grid, geometry);
      const Array whole = applied_to_noise(op, devices());
      const reference::Spots spots =
          reference::spots_of(whole, reference::spots_in(ctrecon::whole(whole.shape()), 150));
      const reference::Deviation deviation = op.deviation(spots, reference::centered_noise, Precision::exact);
      EXPECT_LE(deviation.rms, deviation.allowed) << kind.name;
      EXPECT_LE(largest_difference(applied_to_noise(op, devices(split)), whole), deviation.allowed) << kind.name;
    }
    EXPECT_NEAR(adjoint_ratio(grid, geometry, quietly_on(devices(), Model::footprint)), 1, 1e-5);
  }

  static Array projected(const Grid& grid, const Geometry& geometry, const Array& volume,
                         Model model = Model::footprint) {
    Array pixels(geometry.shape());
    Projector(grid, geometry, quietly_on(devices(), model)).forward(volume, pixels);
    return pixels;
  }
};
CTRECON_RUN_ON_EACH_BACKEND(Footprints);

/// Returns views from all round, with pixels from a fifth of a voxel to five voxels. Upright detectors may be
/// yawed, sheared and mirrored, and the others are also rolled, tilted and skewed.
Geometry random_scan(Draw& draw, const Grid& grid, bool upright) {
  const Beam beam = draw.one_in(3) ? Beam::parallel : Beam::cone;
  const Index rows = draw.size(1, 40);
  const Index columns = draw.size(2, 40);
  const double size = grid.size().cast<double>().cwiseProduct(grid.voxel_size()).norm() + 8;
  const double pixel = std::min(draw.scale(0.2, 5), size / static_cast<double>(std::max(rows, columns)));
  std::vector<View> views;
  for (Index count = draw.whole(2, 5); count > 0; --count) {
    const Eigen::AngleAxisd turn(draw.real(0, 7), Eigen::Vector3d::UnitZ());
    const Eigen::Vector3d along = turn * Eigen::Vector3d(0, 1, draw.real(-0.5, 0.5));
    const double magnification = beam == Beam::cone ? draw.scale(0.5, 5) : 1;
    const Eigen::Vector3d source = grid.center() - size * draw.scale(1, 6) * along;
    Eigen::Vector3d column_step =
        turn * Eigen::Vector3d(draw.one_in(2) ? 1 : -1, draw.real(-0.3, 0.3), draw.real(-0.1, 0.1));
    Eigen::Vector3d row_step(0, 0, (draw.one_in(2) ? 1 : -1) * draw.scale(0.5, 1));
    if (!upright) {
      const Eigen::AngleAxisd roll(draw.one_in(2) ? draw.real(-3, 3) : draw.real(-0.02, 0.02), along.normalized());
      column_step = roll * column_step + draw.vector(-0.05, 0.05);
      row_step = roll * row_step + draw.vector(-0.1, 0.1);
    }
    views.push_back({beam == Beam::cone ? source : along,
                     source + magnification * (grid.center() - source + pixel * draw.vector(-0.3, 0.3)),
                     magnification * pixel * column_step, magnification * pixel * row_step});
  }
  return {rows, columns, views, beam};
}

TEST_P(Footprints, OfRandomGeometriesAgreeWithTheReference) {
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Grid grid({draw.size(1, 36), draw.size(1, 20), draw.size(1, 40)}, draw.vector(0.5, 1.5),
                    draw.vector(-3, 3));
    expect_pair_right(grid, random_scan(draw, grid, seed % 2 == 0),
                      seed % 4 < 2 ? "@:texture=7" : "@:memory=60KiB");
  }
}

TEST_P(Footprints, OfUsualScansAgreeWithTheReference) {
  CircularOrbit orbit = plain_orbit(150, 45, 70);
  expect_pair_right(plain_grid(40, 37, 140), Geometry(orbit), kSplits[2]);
  orbit.angles = even_angles(11, 720, 5);
  orbit.roll = 0.3;
  expect_pair_right(plain_grid(40, 37, 280, 0.7), Geometry::helical(orbit, 30), kSplits[3]);
}

TEST_P(Footprints, OfVoxelsMuchLargerOrSmallerThanPixelsAgreeWithTheReference) {
  const Geometry geometry(CircularOrbit{4000, 8000, 1700, 130, 2, 2, {}, {}, 0, even_angles(2, 100, 20)});
  expect_pair_right(plain_grid(3, 2, 36, 50), geometry, "@:memory=1MiB");
  expect_pair_right(plain_grid(40, 30, 90, 0.04), Geometry(plain_orbit(4, 3, 5)));
}

TEST_P(Footprints, OfAFanThatPassesBesideTheVolumeAgreeWithTheReference) {
  // The volume is so long that its ends lie behind the source in the oblique views.
  const Geometry geometry(CircularOrbit{14, 28, 9, 60, 1.5, 1.5, {}, {}, 0, {0, 25, -40, 190}});
  expect_pair_right(plain_grid(70, 8, 5), geometry);
}

/// Siddon's model with 8 x 8 rays in each pixel gives the true means of a volume of boxes.
TEST_P(Footprints, GiveThePixelsMeans) {
  constexpr Index kRays = 8;
  for (const double voxel : {0.3, 1.0, 3.0}) {
    const auto side = static_cast<Index>(std::round(12 / voxel));
    const Grid grid = plain_grid(side, side, side, voxel);
    Array ones(grid.shape());
    fill(ones, 1);
    const CircularOrbit upright{60, 120, 24, 24, 2, 2, 11.2, 11.9, 0, even_angles(5, 360, 3)};
    CircularOrbit rolled = upright;
    rolled.roll = 20;
    for (const Geometry& geometry : {Geometry(upright), Geometry(rolled), Geometry::tilted_axis(upright, 25)}) {
      std::vector<View> views = geometry.views();
      for (View& view : views)
        view = {view.source, view.detector_middle, view.column_step / kRays, view.row_step / kRays};
      const Array rays = projected(grid, {24 * kRays, 24 * kRays, views}, ones, Model::siddon);
      Array means(geometry.shape());
      for (const reference::Voxel& at : reference::every_voxel(rays).voxels)
        means(at.z, at.y / kRays, at.x / kRays) += rays(at.z, at.y, at.x) / (kRays * kRays);
      Array error = projected(grid, geometry, ones);
      add(error, -1, means);
      EXPECT_LT(norm(error) / norm(means), voxel < 2 || geometry.views()[0].row_step.z() > 1.85 ? 0.025 : 0.06)
          << voxel;
    }
  }
}

TEST_P(Footprints, LeaveNoMoireInSmallVoxels) {
  for (const double roll : {0.0, 0.3, 7.0}) {
    const Geometry geometry(CircularOrbit{2500, 5000, 32, 36, 3.2, 3.2, {}, {}, roll, even_angles(5, 360, 3)});
    const Grid grid = plain_grid(20, 20, 20, 0.53);
    Array ones(geometry.shape());
    fill(ones, 1);
    Array back(grid.shape());
    Projector(grid, geometry, quietly_on(devices(), Model::footprint)).adjoint(ones, back);
    const auto [least, most] = std::minmax_element(back.data(), back.data() + back.size());
    EXPECT_LT(*most / *least, 1.01) << roll;
  }
}

TEST_P(Footprints, RepeatExactlyAtAnyScale) {
  const Grid grid = plain_grid(70, 70, 40);
  const Geometry geometry(plain_orbit(40, 70, 9));
  Array volume = reference::noise_array(grid.shape(), 1);
  const Array first = projected(grid, geometry, volume);
  for (const double factor : {1.0, 0x1p60, 0x1p-60}) {
    Array scaled(grid.shape());
    add(scaled, factor, volume);
    Array again = projected(grid, geometry, scaled);
    combine(again, 1 / factor, again, -1, first);
    EXPECT_EQ(norm(again), 0) << factor;
  }
  volume(20, 30, 30) = NAN;
  EXPECT_TRUE(std::isnan(norm(projected(grid, geometry, volume))));
}

TEST_P(Footprints, OfASubsetAreThoseOfTheWholeScan) {
  CircularOrbit orbit = plain_orbit(12, 14, 9);
  orbit.roll = 2;
  const Geometry geometry = Geometry::helical(orbit, 5);
  const Grid grid = plain_grid(11, 12, 13);
  const Array volume = reference::noise_array(grid.shape(), 1);
  const Array all = projected(grid, geometry, volume);
  Array two({2, 12, 14});
  Projector(grid, geometry, quietly_on(devices(), Model::footprint)).forward(volume, two, {.views = {7, 2}});
  for (const auto& [position, view] : {std::pair{0, 7}, {1, 2}}) {
    add(two.slab(position), -1, all.slab(view));
    EXPECT_LT(norm(two.slab(position)), 1e-5 * norm(all.slab(view)));
  }
}

TEST(FootprintModel, RefusesWhatItCannotServe) {
  CircularOrbit near = plain_orbit(9, 11, 8);
  near.source_to_axis = 3;
  for (const auto& [geometry, cause] :
       {std::pair{Geometry(near), "inside the volume"},
        {Geometry::tilted_axis(plain_orbit(9, 11, 8), 88), "the volume's z axis"}}) {
    const auto make = [&scan = geometry] {
      Projector(plain_grid(12, 11, 7), scan, quietly_on("cpu", Model::footprint));
    };
    EXPECT_THAT(make, IsRefusedWith(cause));
    EXPECT_THAT(make, IsRefusedWith("--projector interpolated"));
  }
}

}  // namespace
}  // namespace ctrecon
