#include <chrono>
#include <thread>

#include "engine/arrays.hpp"
#include "operators/reconstruction.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"

namespace ctrecon {
namespace {

using Scheduling = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(Scheduling);

TEST_P(Scheduling, ADeviceThatRunsAheadTakesWorkFromOneThatLags) {
  const Geometry geometry(plain_orbit(200, 8, 8));
  const Grid grid = plain_grid(4, 4, 192);
  const auto slow_down_the_first = [](DeviceStep step, const std::string& device) {
    if (step == DeviceStep::launch && device.ends_with("GiB"))
      std::this_thread::sleep_for(std::chrono::milliseconds(400));
  };
  Array volume = poisoned(grid.shape());
  HostArraySink sink(volume.data(), volume.shape());
  const RunReport report =
      Reconstruction(geometry, grid, unmasked_on(devices("@:memory=1GiB,@")), {}, slow_down_the_first)
          .run(reference::NoiseSource(), sink);
  // The plan gives both devices equal shares, in several parts each.
  EXPECT_EQ(report.devices[0].parts, 1);
  EXPECT_LT(report.devices[0].share, 0.3);
  EXPECT_LT(largest_difference(volume, fdk_of_noise(geometry, grid, unmasked_on(devices()))), kSplitTolerance);
}

}  // namespace
}  // namespace ctrecon
