#include <hwy/targets.h>

#include <functional>
#include <optional>

#include "cpu/convolver.hpp"
#include "fdk/ramp.hpp"
#include "support/jobs.hpp"

namespace ctrecon {
namespace {

class Simd : public testing::Test {
 protected:
  ~Simd() override { hwy::SetSupportedTargetsForTest(0); }
};

/// Calls `check` once with each instruction set of this CPU.
void for_each_instruction_set(const std::function<void()>& check) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// Checks a reconstruction in `precision` against the reference, with the error that is allowed in `accuracy`.
void expect_reference(const Geometry& geometry, const Grid& grid, Precision precision = Precision::exact,
                      Precision accuracy = Precision::exact) {
  std::optional<Array> first;
  for_each_instruction_set([&] {
    Array volume = fdk_of_noise(geometry, grid, unmasked_on("cpu", precision));
    if (first) {
      EXPECT_LT(largest_difference(volume, *first), kSplitTolerance);
    } else {
      EXPECT_TRUE(matches_reference(reference::every_voxel(volume), geometry, grid, unmasked_on("cpu", accuracy)));
      first = std::move(volume);
    }
  });
}

/// Returns a scan with tall columns, along which a slight roll takes a pillar of voxels across several of them.
Geometry rolled_scan(double roll) {
  CircularOrbit orbit = plain_orbit(301, 14, 9);
  orbit.center_column = 6.2;
  orbit.center_row = 141.7;
  orbit.roll = roll;
  return Geometry(orbit);
}

TEST_F(Simd, PatchesOfEverySizeMatchTheReference) {
  // In the wider cone, the voxels of one slice of a patch fall several rows apart.
  for (const double source_to_axis : {160.0, 45.0}) {
    // A roll of 180 degrees makes the row index fall as z rises.
    for (const double roll : {0, 180}) {
      CircularOrbit orbit = plain_orbit(67, 24, 11);
      orbit.source_to_axis = source_to_axis;
      orbit.source_to_detector = 2 * source_to_axis;
      orbit.roll = roll;
      // The grids have partial patches and blocks, and most reach past the detector. They have voxels of one pixel,
      // fine ones in more than one block, coarse ones, tall ones, wide ones that need gathers, and one slice.
      for (const Grid& grid :
           {Grid({19, 17, 37}, {1, 1, 1}), Grid({5, 3, 301}, {0.3, 0.3, 0.25}), Grid({7, 5, 33}, {3, 4, 2.5}),
            Grid({2, 1, 9}, {1, 1, 9}), Grid({4, 4, 80}, {10, 10, 1}), Grid({9, 6, 1}, {1, 1, 1})}) {
        SCOPED_TRACE(testing::Message()
                     << source_to_axis << " mm, roll " << roll << ", " << grid.size().transpose());
        expect_reference(Geometry(orbit), grid, Precision::fast);
      }
    }
  }
}

TEST_F(Simd, PatchesOfTallVoxelsAreSummedInPieces) {
  const Geometry geometry(plain_orbit(1100, 8, 5));
  for (const double height : {4.5, 30.0})
    expect_reference(geometry, Grid({5, 3, static_cast<Index>(1200 / height)}, {1, 1, height}));
}

TEST_F(Simd, OnlyASlightRollInFastPrecisionShearsTheLattice) {
  const Grid grid({13, 5, 320}, {1.2, 1.1, 1});
  for (const double roll : {0.0005, 0.001, 0.05, -0.3, 0.51, -0.51, 180.4, 0.52, -0.52}) {
    SCOPED_TRACE(roll);
    const bool is_slight = std::abs(std::remainder(roll, 180)) < 0.515;
    expect_reference(rolled_scan(roll), grid, Precision::fast, is_slight ? Precision::fast : Precision::exact);
    expect_reference(rolled_scan(roll), grid);
  }
}

TEST_F(Simd, ASplitOfASlightlyRolledScanChangesNoVoxel) {
  const Grid grid({21, 19, 150}, {0.7, 0.7, 2.1});
  for (const double roll : {0.0, 0.3, -0.51}) {
    const Geometry geometry = rolled_scan(roll);
    const Array whole = fdk_of_noise(geometry, grid, unmasked_on("cpu", Precision::fast));
    for_each_instruction_set([&] {
      for (const char* list : {"cpu:memory=300KiB", "cpu:texture=23"}) {
        EXPECT_LT(largest_difference(fdk_of_noise(geometry, grid, unmasked_on(list, Precision::fast)), whole),
                  kSplitTolerance)
            << list << ", roll " << roll;
      }
    });
  }
}

/// A single slice is gathered, which shares no code with the two passes.
TEST_F(Simd, ASingleSliceHasTheSameShearedLattice) {
  const Geometry geometry = rolled_scan(0.5);
  const FdkOptions options = unmasked_on("cpu", Precision::fast);
  for_each_instruction_set([&] {
    const Array volume = fdk_of_noise(geometry, plain_grid(12, 12, 201), options);
    const Array slice = fdk_of_noise(geometry, Grid({12, 12, 1}, {1, 1, 1}, {0, 0, 100}), options);
    Array top(slice.shape());
    std::copy_n(volume.data() + volume.size() - top.size(), top.size(), top.data());
    EXPECT_LT(largest_difference(slice, top), kSplitTolerance);
  });
}

TEST_F(Simd, TheConvolverMultipliesEachFrequencyByItsPartOfTheSpectrum) {
  constexpr Index kHalf = cpu::Convolver::kHalfRows;
  // The lengths below make the FFT use every radix, alone and together.
  for (const Index length : {16, 32, 48, 80, 256, 480, 3600}) {
    const std::vector<float> spectrum = ramp_spectrum({}, length);
    const auto frequency = [&](Index row) { return (row * 227 + 1) % length; };
    const auto wave = [&](Index row, Index column) {
      return std::cos(radians(360.0 * static_cast<double>(frequency(row) * column) / static_cast<double>(length)) +
                      1);
    };
    for_each_instruction_set([&] {
      cpu::Convolver convolver(spectrum);
      for (Index row = 0; row < kCpuTransformRows; ++row) {
        for (Index i = 0; i < length; ++i) convolver.row(row % kHalf)[i] = static_cast<float>(wave(row, i));
        if (row % kHalf == kHalf - 1) convolver.take_rows(row / kHalf);
      }
      convolver.filter();
      for (Index i = 0; i < length * kCpuTransformRows; ++i) {
        const Index row = i % kCpuTransformRows;
        const double gain = spectrum[frequency(row)] * static_cast<double>(length);
        ASSERT_NEAR(convolver.columns()[i], gain * wave(row, i / kCpuTransformRows), 1e-6)
            << length << ", row " << row;
      }
    });
  }
}

TEST_F(Simd, RunsOfEveryLengthAndSlantMatchTheReference) {
  // A roll of 180 degrees makes the row index fall as z rises.
  constexpr std::pair<double, double> kRollsAndTilts[]{{0, 0},   {180, 0}, {0.3, 0}, {-9, 0},
                                                       {177, 0}, {0, 4},   {2, -9}};
  for (const Beam beam : {Beam::cone, Beam::parallel}) {
    for (const auto& [roll, tilt] : kRollsAndTilts) {
      CircularOrbit orbit = plain_orbit(30, 12, 11);
      orbit.beam = beam;
      orbit.roll = roll;
      if (beam == Beam::parallel) orbit.pixel_width = orbit.pixel_height = 1;
      const Geometry geometry = tilted(orbit, tilt);
      // These steps, in rows per voxel, give runs of every length and also gathers. Each grid reaches past the
      // detector at both ends, and the first is more than one pillar high.
      for (const double step : {0.1, 1.0, 1.7, 2.0, 2.4, 3.0, 4.0, 6.0, 11.0, 14.0}) {
        const Grid grid({3, 2, static_cast<Index>(40 / step)}, {1.3, 1.7, step});
        SCOPED_TRACE(testing::Message() << "roll " << roll << ", tilt " << tilt << ", step " << step);
        expect_reference(geometry, grid);
      }
    }
  }
}

}  // namespace
}  // namespace ctrecon
