#include "solvers/domain.hpp"

#include "geometry/regions.hpp"
#include "support/jobs.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

Eigen::AlignedBox3d box_of(const Grid& grid) {
  const Eigen::Vector3d half = grid.size().cast<double>().cwiseProduct(grid.voxel_size()) / 2;
  return {grid.center() - half, grid.center() + half};
}

Eigen::AlignedBox3d cube_of(double side) { return box_of(plain_grid(1, 1, 1, side)); }

void expect_same_box(const Grid& a, const Grid& b) { EXPECT_TRUE(box_of(a).isApprox(box_of(b), 1e-9)); }

TEST(SolvingDomain, IsTheWantedGridIfThatHoldsTheObject) {
  const Geometry geometry(plain_orbit(512, 512, 90));
  const Grid grid = plain_grid(512, 512, 512);
  const solvers::Domain domain(geometry, grid, cube_of(512.1));
  EXPECT_EQ(domain.grid, grid);
  EXPECT_EQ(domain.geometry, geometry);
  EXPECT_FALSE(domain.surroundings);
}

TEST(SolvingDomain, OfAFewSlicesOfALargeScanIsAThinSlab) {
  const Geometry geometry(plain_orbit(1024, 1024, 360));
  const Grid wanted = plain_grid(1024, 1024, 1024).slices({520, 524});
  const solvers::Domain domain(geometry, wanted, cube_of(1024));
  EXPECT_LT(domain.grid.size().z(), 90);
  EXPECT_LT(domain.samples.y.size(), 70);
  EXPECT_FALSE(domain.surroundings);
  expect_same_box(part_of(domain.grid, domain.wanted), wanted);
  const Grid met =
      part_of(plain_grid(1024, 1024, 1024), voxels_met(geometry, domain.samples, plain_grid(1024, 1024, 1024)));
  EXPECT_TRUE(box_of(domain.grid).contains(box_of(met)));
}

TEST(SolvingDomain, OfAZoomHasCoarseSurroundingsThatFitTheFineGrid) {
  const Geometry geometry(plain_orbit(256, 256, 200));
  for (const double voxel : {0.23, 0.07}) {
    const Grid wanted({100, 90, 80}, {voxel, voxel, 2 * voxel}, {31.7, -12.2, 40.4});
    const solvers::Domain domain(geometry, wanted, cube_of(250));
    expect_same_box(part_of(domain.grid, domain.wanted), wanted);
    EXPECT_LT(domain.grid.size().prod(), 8 * wanted.size().prod());
    ASSERT_TRUE(domain.surroundings);
    EXPECT_LE(domain.surroundings->grid.size().prod(), geometry.shape()[0] * 256 * 256);
    EXPECT_GE(box_of(domain.surroundings->grid).sizes().x(), 250);
    expect_same_box(part_of(domain.surroundings->grid, domain.surroundings->covered), domain.grid);
  }
  EXPECT_THAT([&] { solvers::Domain(geometry, plain_grid(9, 9, 9, 1e-4), cube_of(250)); },
              IsRefusedWith("--voxel-size"));
}

TEST(SolvingDomain, TheModelFollowsTheMethodAndTheVoxels) {
  const Geometry geometry(plain_orbit(32, 32, 8));
  const Grid usual = field_of_view(geometry);
  const Grid fine({8, 8, 8}, {1, 1, 0.8});
  EXPECT_EQ(solvers::model_for({}, geometry, usual), Model::interpolated);
  EXPECT_EQ(solvers::model_for({}, geometry, usual.slices({30, 32})), Model::interpolated);
  EXPECT_EQ(solvers::model_for({}, geometry, fine), Model::footprint);
  EXPECT_EQ(solvers::model_for({.auto_model = false}, geometry, fine), Model::interpolated);
  EXPECT_EQ(solvers::model_for({.projector = {.model = Model::siddon}}, geometry, fine), Model::siddon);
  const IterateOptions pwls{.solver = {.method = Method::pwls}};
  EXPECT_EQ(solvers::model_for(pwls, geometry, usual), Model::footprint);
  EXPECT_EQ(solvers::model_for(pwls, Geometry::tilted_axis(plain_orbit(32, 32, 8), 89), usual),
            Model::interpolated);
}

}  // namespace
}  // namespace ctrecon
