#include <hwy/targets.h>

#include "support/jobs.hpp"

namespace ctrecon {
namespace {

class Simd : public testing::Test {
 protected:
  ~Simd() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_F(Simd, EveryInstructionSetOfThisCpuMatchesTheReference) {
  const FdkOptions options = unmasked_on("cpu");
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    // The cases are an upright detector, a rolled one, and voxels so tall that they need gathers.
    for (const auto& [roll, voxel_height] : {std::pair{0.0, 1.0}, {0.8, 1.0}, {0.0, 2.5}}) {
      CircularOrbit orbit = plain_orbit(40, 24, 21);
      orbit.roll = roll;
      const Geometry geometry(orbit);
      const Grid grid({19, 5, 37}, {1.4, 1.4, voxel_height});
      EXPECT_TRUE(
          matches_reference(reference::every_voxel(fdk_of_noise(geometry, grid, options)), geometry, grid, options))
          << hwy::TargetName(target) << ", roll " << roll << ", voxel height " << voxel_height;
    }
  }
}

TEST_F(Simd, RunsOfEveryLengthAndSlantMatchTheReference) {
  const FdkOptions options = unmasked_on("cpu");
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
      // detector at both ends, and the first is more than one stack high.
      for (const double step : {0.1, 1.0, 7.0 / 6, 1.35, 1.7, 2.2, 3.4, 6.5, 7.5}) {
        const Grid grid({3, 2, static_cast<Index>(40 / step)}, {1.3, 1.7, step});
        for (const auto target : hwy::SupportedAndGeneratedTargets()) {
          hwy::SetSupportedTargetsForTest(target);
          EXPECT_TRUE(matches_reference(reference::every_voxel(fdk_of_noise(geometry, grid, options)), geometry,
                                        grid, options))
              << hwy::TargetName(target) << ", roll " << roll << ", tilt " << tilt << ", step " << step;
        }
        hwy::SetSupportedTargetsForTest(0);
      }
    }
  }
}

}  // namespace
}  // namespace ctrecon
