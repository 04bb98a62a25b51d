#include "preview/middle_slices.hpp"

#include <gtest/gtest.h>

#include "engine/arrays.hpp"
#include "support/counting_voxels.hpp"

namespace ctrecon {
namespace {

TEST(MiddleSlices, KeepsSubsampledPlanesAndPassesEverythingOn) {
  const Grid grid({2500, 5, 4}, {1, 1, 1});
  std::vector<float> volume(whole(grid.shape()).count());
  HostArraySink sink(volume.data(), grid.shape());
  MiddleSlices slices(grid, sink);
  write_in_boxes(slices, grid.shape(), {3, 2, 700});

  EXPECT_EQ(volume, counting_voxels(grid.shape()));
  const auto& [xy, xz, yz] = slices.slices();
  ASSERT_EQ(xy.across.count, 834);
  for (Index i = 0; i < 834; ++i) {
    ASSERT_EQ(xy.values[Index{4} * 834 + i], whole(grid.shape()).offset(3 * i, 4, 2));
    ASSERT_EQ(xz.values[Index{3} * 834 + i], whole(grid.shape()).offset(3 * i, 2, 3));
  }
  EXPECT_EQ(yz.values[1 * 5 + 3], whole(grid.shape()).offset(1250, 3, 1));
}

}  // namespace
}  // namespace ctrecon
