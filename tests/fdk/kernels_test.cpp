// Compares the GPU's faster kernels with the plain kernel and with the CPU. The accuracy tests compare those two
// with the float64 reference.

#include <gmock/gmock.h>

#include "engine/arrays.hpp"
#include "operators/reconstruction.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"

namespace ctrecon {
namespace {

class Kernels : public OnGpu {
 protected:
  struct Trial {
    Geometry geometry;
    Grid grid;
    Mask mask = Mask::none;
    Array scan = reference::noise_array(geometry.shape());
  };

  /// Reconstructs with `kernel`, and fails the test if the planner chose another.
  static Array run(const Trial& trial, const std::string& list, Precision precision, Kernel kernel) {
    FdkOptions options = unmasked_on(list, precision);
    options.mask = trial.mask;
    options.extend_rows = false;
    Reconstruction reconstruction(trial.geometry, trial.grid, options);
    reconstruction.limit_kernel_to(kernel);
    Array volume = poisoned(trial.grid.shape());
    HostArraySink sink(volume.data(), volume.shape());
    const RunReport report = reconstruction.run(HostArraySource(trial.scan.data(), trial.scan.shape()), sink);
    EXPECT_THAT(report.devices[0].kernel, testing::HasSubstr(list == "cpu" ? "" : name_of(kernel)));
    return volume;
  }

  static Array on_cpu(const Trial& trial) { return run(trial, "cpu", Precision::exact, Kernel::plain); }

  static void expect_as_good_as_plain(const Trial& trial, Kernel kernel, const std::string& list = "0") {
    const Array expected = on_cpu(trial);
    const Array plain = run(trial, "0", Precision::fast, Kernel::plain);
    const Array fast = run(trial, list, Precision::fast, kernel);
    EXPECT_LT(relative_error(fast, expected), 1.1 * relative_error(plain, expected));
    EXPECT_LT(largest_difference(fast, expected), 2 * largest_difference(plain, expected));
    if (kernel != Kernel::shared_memory) return;
    EXPECT_LT(largest_difference(run(trial, list, Precision::exact, kernel), expected), 1e-4);
  }

  /// Returns an orbit with an offset detector, which is also rolled for odd seeds.
  static CircularOrbit random_orbit(Draw& draw, int seed) {
    CircularOrbit orbit = plain_orbit(draw.whole(20, 70), draw.whole(40, 70), draw.whole(17, 150));
    orbit.beam = seed % 7 == 6 ? Beam::parallel : Beam::cone;
    if (orbit.beam == Beam::parallel) orbit.pixel_width = orbit.pixel_height = 1;
    orbit.center_column = draw.real(0.3, 0.7) * static_cast<double>(orbit.columns);
    orbit.center_row = draw.real(0.4, 0.6) * static_cast<double>(orbit.rows);
    if (seed % 2 == 1) orbit.roll = draw.real(-4, 4);
    return orbit;
  }
};

TEST_F(Kernels, SharedMemoryServesEveryTiltSizeAndMask) {
  for (int seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Geometry geometry = tilted(random_orbit(draw, seed), seed % 3 == 2 ? draw.real(-3, 3) : 0);
    // Many of these grids reach far past the detector.
    const Grid grid({draw.whole(9, 50), draw.whole(9, 50), draw.whole(8, 85)}, draw.vector(0.3, 1.4),
                    draw.vector(-4, 4));
    expect_as_good_as_plain({geometry, grid, seed % 5 == 0 ? Mask::fov : Mask::none}, Kernel::shared_memory);
  }
}

TEST_F(Kernels, SharedMemoryServesTiltsAndVoxelsOnBothSidesOfTheLimitsOfAStraightRun) {
  CircularOrbit orbit = plain_orbit(190, 70, 37);
  for (const double roll : {0.0, -0.3, 180.4}) {
    orbit.roll = roll;
    for (const double tilt : {0.0, 0.02, 0.1, -0.2, 0.4, 0.8}) {
      for (const double height : {0.2, 1.0, 1.7, 1.9, 3.4, 4.0}) {
        SCOPED_TRACE(testing::Message() << roll << ", " << tilt << ", " << height);
        expect_as_good_as_plain({tilted(orbit, tilt), Grid({35, 30, 47}, {1, 1, height}, {0.3, 0, 0.21})},
                                Kernel::shared_memory);
      }
    }
  }
}

TEST_F(Kernels, SharedMemoryRoundsAlikeInSlabsOfWholeRuns) {
  CircularOrbit orbit = plain_orbit(150, 60, 41);
  orbit.roll = 0.3;
  const Geometry geometry(orbit);
  const Array whole = run({geometry, plain_grid(40, 40, 96)}, "0", Precision::fast, Kernel::shared_memory);
  const Array middle = run({geometry, plain_grid(40, 40, 64)}, "0", Precision::fast, Kernel::shared_memory);
  Array expected(middle.shape());
  std::copy_n(whole.data() + Index{16} * 40 * 40, expected.size(), expected.data());
  EXPECT_LT(relative_error(middle, expected), 5e-4);
}

TEST_F(Kernels, HalfPrecisionHoldsACheckerboard) {
  CircularOrbit orbit = plain_orbit(30, 40, 47);
  orbit.center_row = 14.2;
  Trial trial{Geometry(orbit), plain_grid(33, 33, 20)};
  for (const float peak : {1.0F, 1.3F, 1.6F, 2.0F, 2.5F, 3.2F}) {
    for (Index i = 0; i < trial.scan.size(); ++i) trial.scan.data()[i] = (i + i / 40) % 2 == 0 ? peak : -peak;
    EXPECT_LT(relative_error(run(trial, "0", Precision::fast, Kernel::shared_memory), on_cpu(trial)), 2e-2) << peak;
  }
}

TEST_F(Kernels, SharedMemoryServesCoarseVoxelsAndEverySplit) {
  CircularOrbit orbit = plain_orbit(150, 160, 41);
  orbit.roll = 0.7;
  expect_as_good_as_plain({Geometry(orbit), plain_grid(52, 50, 49, 2.5)}, Kernel::shared_memory);
  for (const char* list : {"0:texture=64", "0:memory=24MiB", "0,0,0"}) {
    SCOPED_TRACE(list);
    expect_as_good_as_plain({Geometry(orbit), plain_grid(120, 110, 140)}, Kernel::shared_memory, list);
  }
}

TEST_F(Kernels, QuarterTurnsServeBothSensesAnySideAndViewsLeftOver) {
  for (int seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    CircularOrbit orbit = random_orbit(draw, seed);
    const Index quarter = draw.whole(4, 75);
    const Index views = 4 * quarter + seed / 2 % 4;
    const double arc = 90.0 * static_cast<double>(views) / static_cast<double>(quarter);
    orbit.angles = even_angles(views, draw.one_in(2) ? arc : -arc, draw.real(0, 360));
    const Index side = draw.whole(20, 70);
    const double voxel = draw.real(0.3, 1.3);
    const Grid grid({side, side, draw.whole(4, 30)}, {voxel, voxel, draw.real(0.5, 2)}, {0, 0, draw.real(-3, 3)});
    expect_as_good_as_plain({tilted(orbit, seed % 3 == 2 ? 2 : 0), grid, seed % 5 == 0 ? Mask::fov : Mask::none},
                            Kernel::quarter_turns);
  }
}

TEST_F(Kernels, QuarterTurnsServeEverySplitAlongZ) {
  const Trial trial{Geometry(plain_orbit(150, 60, 200)), plain_grid(57, 57, 131)};
  const Array whole = run(trial, "0", Precision::fast, Kernel::quarter_turns);
  for (const char* list : {"0:texture=64", "0:memory=8MiB", "0,0,0"}) {
    EXPECT_LT(relative_error(run(trial, list, Precision::fast, Kernel::quarter_turns), whole), 1e-3) << list;
  }
  expect_as_good_as_plain(trial, Kernel::quarter_turns, "0:texture=64");
}

TEST_F(Kernels, NoUnitOverflowsOrUnderflowsHalfPrecision) {
  for (const float factor : {1e-25F, 1e-6F, 1e6F, 1e25F}) {
    SCOPED_TRACE(factor);
    Trial trial{Geometry(plain_orbit(30, 40, 48)), plain_grid(33, 33, 20)};
    Eigen::VectorXf::Map(trial.scan.data(), trial.scan.size()) *= factor;
    for (const Kernel kernel : {Kernel::shared_memory, Kernel::quarter_turns})
      expect_as_good_as_plain(trial, kernel);
  }
}

TEST_F(Kernels, OutliersOfAnySizeAndEmptyViewsLeaveOtherSlicesRight) {
  for (const float outlier : {1e3F, 1e6F, 1e9F, 1e20F, 1e33F}) {
    SCOPED_TRACE(outlier);
    CircularOrbit orbit = plain_orbit(60, 40, 49);
    orbit.angles = even_angles(49, (outlier > 1e9F ? -49 : 49) * 7.5);
    Trial trial{Geometry(orbit), plain_grid(33, 33, 50), outlier > 1e20F ? Mask::fov : Mask::none};
    for (const Index view : {0, 5, 13, 17, 30, 31, 44, 48}) trial.scan(view, 50, 20) = outlier;
    std::fill_n(&trial.scan(9, 0, 0), 60 * 40, 0.0F);
    const auto lower_half = [](const Array& volume) {
      Array half({volume.shape()[0] / 2, volume.shape()[1], volume.shape()[2]});
      std::copy_n(volume.data(), half.size(), half.data());
      return half;
    };
    const Array expected = on_cpu(trial);
    const double plain =
        relative_error(lower_half(run(trial, "0", Precision::fast, Kernel::plain)), lower_half(expected));
    for (const Kernel kernel : {Kernel::shared_memory, Kernel::quarter_turns}) {
      const Array fast = run(trial, "0", Precision::fast, kernel);
      EXPECT_LT(relative_error(lower_half(fast), lower_half(expected)), 1.1 * plain) << name_of(kernel);
      EXPECT_LT(relative_error(fast, expected), 1e-2) << name_of(kernel);
    }
    EXPECT_LT(
        relative_error(lower_half(run(trial, "0", Precision::exact, Kernel::shared_memory)), lower_half(expected)),
        1e-4);
  }
}

}  // namespace
}  // namespace ctrecon
