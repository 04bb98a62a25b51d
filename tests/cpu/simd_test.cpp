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
    // An upright detector, a leaning one, and voxels so tall that they need gathers.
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

}  // namespace
}  // namespace ctrecon
