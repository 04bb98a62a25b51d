#include "geometry/regularity.hpp"

#include <Eigen/Geometry>

#include "base/units.hpp"
#include "fdk/tables.hpp"
#include "geometry/corners.hpp"
#include "support/jobs.hpp"

namespace ctrecon {
namespace {

FdkTables tables_of(const Geometry& geometry, const Grid& grid) { return {geometry, grid, unmasked_on("")}; }

int quarter_turn_of(std::vector<double> angles, const Grid& grid = plain_grid(1000, 1000, 300)) {
  CircularOrbit orbit = plain_orbit(1024, 1024, 1);
  orbit.angles = std::move(angles);
  orbit.center_column = 518.8;
  orbit.center_row = 400;
  orbit.roll = 0.3;
  return tables_of(Geometry(orbit), grid).regularity.quarter_turn;
}

TEST(Regularity, QuarterTurnsAllowAnyStartOffsetAndRollAndALastViewAt360Degrees) {
  EXPECT_EQ(quarter_turn_of(even_angles(1440, 360, 5.85)), 1);
  EXPECT_EQ(quarter_turn_of(even_angles(1440, -360, 5.85)), -1);
  EXPECT_EQ(quarter_turn_of(even_angles(1441, 360.25)), 1);
  EXPECT_EQ(quarter_turn_of(even_angles(360), {{333, 333, 7}, {3, 3, 1}, {0, 0, 50}}), 1);
  std::vector<double> rounded = even_angles(1400, 360, 5.85);
  for (double& angle : rounded) angle = static_cast<float>(angle);
  EXPECT_EQ(quarter_turn_of(rounded), 1);
}

TEST(Regularity, AnythingLessSymmetricHasNoQuarterTurn) {
  EXPECT_EQ(quarter_turn_of(even_angles(1441)), 0);
  EXPECT_EQ(quarter_turn_of(even_angles(1440, 220)), 0);
  std::vector<double> one_view_moved = even_angles(1440);
  one_view_moved[1234] += 2e-4;  // this moves the volume's corners by 0.003 pixel
  EXPECT_EQ(quarter_turn_of(one_view_moved), 0);
  EXPECT_EQ(quarter_turn_of(even_angles(360), plain_grid(1000, 998, 3)), 0);
  EXPECT_EQ(quarter_turn_of(even_angles(360), {{1000, 1000, 3}, {1, 1.00001, 1}}), 0);
  EXPECT_EQ(quarter_turn_of(even_angles(360), {{1000, 1000, 3}, {1, 1, 1}, {0.01, 0, 0}}), 0);
}

TEST(Regularity, OneTiltedViewDecidesTheTiltOfTheScan) {
  const auto tilt_with = [](Eigen::Vector3d View::*axis, double degrees) {
    std::vector<View> views = Geometry(plain_orbit(500, 500, 30)).views();
    const Eigen::AngleAxisd turn(radians(degrees), (views[17].*axis).normalized());
    views[17].column_step = turn * views[17].column_step;
    views[17].row_step = turn * views[17].row_step;
    return tables_of({500, 500, views}, plain_grid(400, 400, 400)).regularity.tilt;
  };
  EXPECT_EQ(tilt_with(&View::row_step, 2), DetectorTilt::upright);
  EXPECT_EQ(tilt_with(&View::source, 1e-3), DetectorTilt::rolled);
  EXPECT_EQ(tilt_with(&View::column_step, 1e-3), DetectorTilt::tilted);
}

TEST(Regularity, FastPrecisionTakesASlightTiltForARollAndASteepRunForATilt) {
  const auto fast_tilts = [](double tilt, double voxel_height) {
    CircularOrbit orbit = plain_orbit(1024, 1024, 30);
    orbit.source_to_axis = 2048;
    orbit.source_to_detector = 4096;
    const auto footprints =
        tables_of(ctrecon::tilted(orbit, tilt), {{1024, 1024, 256}, {1, 1, voxel_height}}).regularity.footprints;
    return std::pair(footprints[0].value().fast_tilt, footprints[1].value().fast_tilt);
  };
  using enum DetectorTilt;
  EXPECT_EQ(fast_tilts(0, 1), std::pair(upright, upright));
  EXPECT_EQ(fast_tilts(0.2, 1), std::pair(rolled, rolled));
  EXPECT_EQ(fast_tilts(0.6, 1), std::pair(tilted, rolled));
  EXPECT_EQ(fast_tilts(2, 1), std::pair(tilted, tilted));
  EXPECT_EQ(fast_tilts(0, 2), std::pair(tilted, upright));
}

TEST(Regularity, AFootprintHoldsEveryBlock) {
  int footprints = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Draw draw(seed);
    CircularOrbit orbit = plain_orbit(300, 300, draw.whole(8, 40));
    orbit.source_to_axis = draw.scale(300, 3000);
    orbit.source_to_detector = 2 * orbit.source_to_axis;
    orbit.roll = draw.real(-4, 4);
    const Grid grid({draw.whole(16, 150), draw.whole(16, 150), draw.whole(1, 150)}, draw.vector(0.2, 2.2),
                    draw.vector(-30, 30));
    const FdkTables tables = tables_of(Geometry(orbit), grid);
    const Box& volume = tables.perspective.volume;
    for (const std::optional<Footprint>& footprint : tables.regularity.footprints) {
      footprints += footprint ? 1 : 0;
      for (int trial = 0; footprint && trial < 300; ++trial) {
        const auto within = [&](Index last_start, Index length) {
          const Index begin = std::clamp<Index>(draw.whole(-last_start, 2 * last_start), 0, last_start);
          return Range{begin, begin + length};
        };
        const Box block{within(volume.x.end - kBlockSide, kBlockSide),
                        within(volume.y.end - kBlockSide, kBlockSide), within(volume.z.end - 1, footprint->run)};
        const ProjectedBounds spans({block, volume},
                                    tables.perspective.matrices[draw.whole(0, std::ssize(orbit.angles) - 1)]);
        const auto pixels = [margin = 2 * footprint->margin](const Interval& span) {
          return std::floor(span.high + margin) - std::floor(span.low - margin) + 1;
        };
        ASSERT_LE(pixels(spans.column) + 2, footprint->columns) << "seed " << seed;
        ASSERT_LE(pixels(spans.row), footprint->rows) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(footprints, 300);
}

}  // namespace
}  // namespace ctrecon
