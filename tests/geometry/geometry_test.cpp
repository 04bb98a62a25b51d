#include "support/jobs.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

using Eigen::Vector3d;

TEST(Geometry, FollowsTheDocumentedFrame) {
  const Geometry geometry({100, 250, 5, 9, 2, 3, /*center_column=*/1.0, /*center_row=*/3.0, 0, {90}});
  const View& view = geometry.views()[0];
  EXPECT_TRUE(view.source.isApprox(Vector3d(100, 0, 0)));
  EXPECT_TRUE(view.column_step.isApprox(Vector3d(0, 2, 0)));
  EXPECT_TRUE(view.row_step.isApprox(Vector3d(0, 0, 3)));
  EXPECT_TRUE(view.detector_middle.isApprox(Vector3d(-150, 6, -3)));
}

TEST(Geometry, APositiveRollTurnsTheColumnsUp) {
  const Geometry geometry({100, 250, 5, 9, 2, 2, {}, {}, 30, {0}});
  EXPECT_TRUE(geometry.views()[0].column_step.isApprox(Vector3d(std::sqrt(3), 0, 1)));
  EXPECT_TRUE(geometry.views()[0].row_step.isApprox(Vector3d(-1, 0, std::sqrt(3))));
}

TEST(Geometry, RefusesValuesThatDescribeNoScan) {
  const auto with = [](auto member, auto value) {
    CircularOrbit orbit = plain_orbit(8, 8, 4);
    orbit.*member = std::move(value);
    return Geometry(orbit);
  };
  EXPECT_THROW(with(&CircularOrbit::source_to_axis, 0), InputError);
  EXPECT_THROW(with(&CircularOrbit::pixel_height, -1), InputError);
  EXPECT_THROW(with(&CircularOrbit::roll, std::nan("")), InputError);
  EXPECT_THROW(with(&CircularOrbit::rows, 0), InputError);
  EXPECT_THROW(with(&CircularOrbit::angles, std::vector<double>{}), InputError);
  EXPECT_THROW(Geometry(8, 8, {{{0, -9, 0}, {0, 9, 0}, {1, 0, 0}, {2, 0, 0}}}), InputError);
}

TEST(Grid, PlacesVoxelsAboutItsCenter) {
  const Grid grid({4, 3, 2}, {1, 2, 3}, {10, 20, 30});
  EXPECT_EQ(grid.position(0, 0, 0), Vector3d(8.5, 18, 28.5));
  EXPECT_EQ(grid.shape(), (Shape{2, 3, 4}));
}

TEST(Grid, RefusesSizesThatWouldOverflow) {
  EXPECT_THROW(plain_grid(1 << 20, 1 << 20, 1 << 20), InputError);
  EXPECT_THROW(plain_grid(Index{1} << 32, 1, 1), InputError);
  EXPECT_THROW(plain_grid(4, 0, 4), InputError);
  EXPECT_THROW(plain_grid(4, 4, 4, 0), InputError);
}

TEST(Grid, TheDefaultCoversTheFieldOfViewOfTheWiderSide) {
  CircularOrbit orbit = plain_orbit(40, 100, 8);
  orbit.center_column = 19.5;
  orbit.center_row = 9.5;
  const Grid grid = field_of_view(Geometry(orbit));
  EXPECT_TRUE(grid.voxel_size().isApprox(Vector3d::Ones()));
  EXPECT_EQ(grid.size(), GridSize(149, 149, 40));  // 2 * 200 * sin(atan(160 / 400)) = 148.6
  EXPECT_TRUE(grid.center().isApprox(Vector3d(0, 0, 10)));
}

}  // namespace
}  // namespace ctrecon
