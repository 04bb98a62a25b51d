// Tests the GPU's forward projection from shared memory against exact precision, which the accuracy tests compare
// with the float64 reference.

#include "projectors/bundles.hpp"

#include "support/on_device.hpp"
#include "support/operators.hpp"

namespace ctrecon {
namespace {

bool forms_bundles(const Geometry& geometry, const Grid& grid) {
  return forms_bundles(Tracing(geometry, grid), whole(geometry.shape()), whole(grid.shape()));
}

TEST(Bundles, NeedCloseViewsPixelsOfAboutOneVoxelAndAtMostASlightRoll) {
  const auto with = [](auto change) {
    CircularOrbit orbit{.source_to_axis = 2048,
                        .source_to_detector = 4096,
                        .rows = 1024,
                        .columns = 1024,
                        .pixel_width = 2,
                        .pixel_height = 2,
                        .angles = even_angles(1441, 360, 5.85)};
    change(orbit);
    return forms_bundles(Geometry(orbit), plain_grid(1024, 1024, 1024));
  };
  EXPECT_TRUE(with([](CircularOrbit& orbit) { orbit.roll = 0.3; }));
  EXPECT_TRUE(with([](CircularOrbit& orbit) { orbit.feed = 100; }));
  EXPECT_TRUE(with([](CircularOrbit& orbit) { orbit.pixel_width = orbit.pixel_height = 0.5; }));
  EXPECT_FALSE(with([](CircularOrbit& orbit) { orbit.roll = 2; }));
  EXPECT_FALSE(with([](CircularOrbit& orbit) { orbit.angles = even_angles(200); }));
  EXPECT_FALSE(with([](CircularOrbit& orbit) { orbit.pixel_height = 4; }));
  EXPECT_FALSE(with([](CircularOrbit& orbit) { orbit.source_to_axis = 400; }));
}

class BundlesOnGpu : public OnGpu {
 protected:
  struct Trial {
    Geometry geometry;
    Grid grid;
    Array volume = reference::noise_array(grid.shape(), 0);
  };

  static Array project(const Trial& trial, const std::string& list, Precision precision) {
    Array pixels = poisoned(trial.geometry.shape());
    Projector(trial.grid, trial.geometry, quietly_on(list, Model::interpolated, precision))
        .forward(trial.volume, pixels);
    return pixels;
  }
  /// Bricks this small leave every ray to the texture unit.
  static Array by_single_rays(const Trial& trial) { return project(trial, "0:texture=90", Precision::fast); }

  /// The scans have enough rays to fill the bundles of 170 multiprocessors.
  static CircularOrbit dense_orbit(Index rows, Index columns) {
    CircularOrbit orbit = plain_orbit(rows, columns, 523);
    orbit.source_to_axis = 900;
    orbit.source_to_detector = 1800;
    return orbit;
  }

  static void expect_as_good_as_single_rays(const Trial& trial, const std::string& list = "0") {
    ASSERT_TRUE(forms_bundles(trial.geometry, trial.grid));
    const Array expected = project(trial, "0", Precision::exact);
    const Array single = by_single_rays(trial);
    const Array bundled = project(trial, list, Precision::fast);
    EXPECT_GT(relative_error(bundled, single), 1e-3) << "the rays were not bundled";
    EXPECT_LT(relative_error(bundled, expected), 1.1 * relative_error(single, expected));
    EXPECT_LT(largest_difference(bundled, expected), 2 * largest_difference(single, expected));
  }
};

TEST_F(BundlesOnGpu, ServeOffsetsRollsHelicesAndParallelBeams) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    CircularOrbit orbit = dense_orbit(draw.whole(148, 170), draw.whole(148, 170));
    orbit.angles = even_angles(draw.whole(512, 600), draw.one_in(2) ? 360 : -200, draw.real(0, 360));
    orbit.beam = seed % 4 == 3 ? Beam::parallel : Beam::cone;
    orbit.pixel_width = draw.real(0.5, 1.1) * (orbit.beam == Beam::cone ? 2 : 1);
    orbit.pixel_height = draw.real(0.5, 1.2) * (orbit.beam == Beam::cone ? 2 : 1);
    orbit.center_column = draw.real(0.2, 0.8) * static_cast<double>(orbit.columns);
    orbit.center_row = draw.real(0.3, 0.7) * static_cast<double>(orbit.rows);
    orbit.roll =
        (orbit.beam == Beam::parallel ? draw.real(-10, 10) : draw.real(-0.2, 0.2)) + (seed % 3 == 1 ? 180 : 0);
    if (seed % 5 == 2) orbit.feed = 40;
    // Some of these volumes have more slices than a block plans at once.
    const Grid grid({draw.whole(96, 140), seed % 6 == 0 ? 270 : draw.whole(96, 140), draw.whole(96, 140)},
                    Eigen::Vector3d::Ones(), draw.vector(-9, 9));
    expect_as_good_as_single_rays({Geometry(orbit), grid});
  }
}

TEST_F(BundlesOnGpu, ServeBricksAndViewsOutOfOrder) {
  CircularOrbit orbit = dense_orbit(200, 190);
  orbit.pixel_width = orbit.pixel_height = 1.7;
  // The bundles that hold these views have patches that are too large.
  std::swap(orbit.angles[20], orbit.angles[70]);
  std::swap(orbit.angles[3], orbit.angles[265]);
  const Trial trial{Geometry(orbit), plain_grid(200, 197, 205)};
  for (const char* list : {"0", "0:texture=128"}) expect_as_good_as_single_rays(trial, list);
}

TEST_F(BundlesOnGpu, KeepAUniformVolumeInAnyUnit) {
  Trial trial{Geometry(dense_orbit(150, 150)), plain_grid(128, 128, 128)};
  for (const float value : {1e-35F, 1e-20F, 0.0213F, 1.0F, 3e20F, 1e34F}) {
    std::fill_n(trial.volume.data(), trial.volume.size(), value);
    const Array expected = project(trial, "0", Precision::exact);
    const Array bundled = project(trial, "0", Precision::fast);
    for (Index view = 0; view < 523; ++view)
      ASSERT_NEAR(bundled(view, 70, 50) / expected(view, 70, 50), 1, 2e-4) << value;
  }
}

TEST_F(BundlesOnGpu, AnOutlierOfAnySizeLeavesOtherRaysRight) {
  Trial trial{Geometry(dense_orbit(150, 150)), plain_grid(128, 128, 128)};
  const auto lower_rows = [](const Array& pixels) {
    Array rows({pixels.shape()[0], 40, pixels.shape()[2]});
    for (Index view = 0; view < rows.shape()[0]; ++view)
      std::copy_n(pixels.data() + view * pixels.shape()[1] * pixels.shape()[2], 40 * rows.shape()[2],
                  &rows(view, 0, 0));
    return rows;
  };
  const Array expected = lower_rows(project(trial, "0", Precision::exact));
  const double single = relative_error(lower_rows(by_single_rays(trial)), expected);
  for (const float outlier : {1e3F, 1e6F, 1e9F, 1e33F, INFINITY, NAN}) {
    trial.volume(64, 30, 90) = outlier;
    EXPECT_LT(relative_error(lower_rows(project(trial, "0", Precision::fast)), expected), 1.1 * single) << outlier;
  }
}

}  // namespace
}  // namespace ctrecon
