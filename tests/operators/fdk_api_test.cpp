#include <future>

#include "support/jobs.hpp"
#include "support/on_device.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

class Api : public OnEachBackend {
 protected:
  const Geometry geometry{plain_orbit(30, 34, 70)};
  const Grid grid = plain_grid(28, 26, 24);
  Array scan = reference::noise_array(geometry.shape());
  Array volume = poisoned(grid.shape());
};
CTRECON_RUN_ON_EACH_BACKEND(Api);

TEST_P(Api, ARepeatedCallKeepsNothingOfTheOneBefore) {
  const FdkOptions options = unmasked_on(devices("@:texture=20"));
  Fdk fdk(geometry, grid, options);
  Array bright(geometry.shape());
  std::fill_n(bright.data(), bright.size(), 1e9F);
  fdk(bright, volume);
  fdk(scan, volume);
  EXPECT_EQ(largest_difference(volume, fdk_of_noise(geometry, grid, options)), 0);
}

TEST_P(Api, TwoThreadsReconstructAtOnce) {
  const FdkOptions options = unmasked_on(devices("@:texture=24,@"));
  const auto worst_of_several = [&](const Grid& own_grid) {
    const Array expected = fdk_of_noise(geometry, own_grid, unmasked_on(devices()));
    double worst = 0;
    for (int i = 0; i < 5 && worst < kSplitTolerance; ++i) {
      worst = largest_difference(fdk_of_noise(geometry, own_grid, options), expected);
    }
    return worst;
  };
  std::future<double> other = std::async(std::launch::async, worst_of_several, plain_grid(19, 31, 17));
  EXPECT_LT(worst_of_several(grid), kSplitTolerance);
  EXPECT_LT(other.get(), kSplitTolerance);
}

TEST_P(Api, ProgressRisesFromZeroToOneAndTheReportAddsUp) {
  std::vector<double> fractions;
  FdkOptions options = unmasked_on(devices("@,@"));
  options.on_progress = [&](double fraction) {
    fractions.push_back(fraction);
    return true;
  };
  const RunReport report = Fdk(geometry, grid, options)(scan, volume);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_GE(fractions.front(), 0);
  EXPECT_EQ(fractions.back(), 1);
  ASSERT_EQ(report.devices.size(), 2U);
  EXPECT_NEAR(report.devices[0].share + report.devices[1].share, 1, 1e-12);
  EXPECT_GT(report.compute_seconds, 0);
}

TEST_P(Api, WorksAgainAfterItWasCancelled) {
  bool may_continue = false;
  FdkOptions options = unmasked_on(devices());
  options.on_progress = [&](double /*fraction*/) { return may_continue; };
  Fdk fdk(geometry, grid, options);
  EXPECT_THROW(fdk(scan, volume), Cancelled);
  may_continue = true;
  fdk(scan, volume);
  EXPECT_EQ(largest_difference(volume, fdk_of_noise(geometry, grid, options)), 0);
}

TEST(ApiOnCpu, ProgressMovesAndStopsWithinOneBatchOfViews) {
  const Geometry geometry(plain_orbit(32, 32, 64));
  const Grid grid = plain_grid(512, 1024, 64, 0.02);
  double stopped_at = 0;
  FdkOptions options = unmasked_on("cpu:threads=1");
  options.on_progress = [&](double fraction) { return (stopped_at = fraction) == 0; };
  EXPECT_THROW(fdk_of_noise(geometry, grid, options), Cancelled);
  EXPECT_LT(stopped_at, 1);
}

TEST_P(Api, RefusesArraysThatDoNotFit) {
  Fdk fdk(geometry, grid, unmasked_on(devices()));
  EXPECT_THAT([&] { fdk({scan.data(), {70, 34, 30}}, volume); }, IsRefusedWith("must have 70 x 30 x 34"));
  EXPECT_THAT([&] { fdk(scan, {volume.data(), {28, 26, 24}}); }, IsRefusedWith("must have 24 x 26 x 28"));
  EXPECT_THAT([&] { fdk({nullptr, scan.shape()}, volume); }, IsRefusedWith("null"));
  EXPECT_THAT([&] { fdk(scan, {scan.data() + 5, grid.shape()}); }, IsRefusedWith("overlaps"));
  EXPECT_THROW(fdk({scan.data(), scan.shape(), Memory::gpu}, volume), InputError);
}

TEST(ApiOnCpu, AVolumeThatNoRayReachesIsZeroWithANotice) {
  std::string notices;
  FdkOptions options = unmasked_on("cpu");
  options.on_notice = [&](std::string_view notice) { notices += notice; };
  EXPECT_EQ(fdk_of_noise(Geometry(plain_orbit(8, 8, 8)), {{1, 1, 1}, {1, 1, 1}, {0, 0, 500}}, options)(0, 0, 0), 0);
  EXPECT_THAT(notices, testing::HasSubstr("--volume-center"));
}

TEST(ApiOnCpu, RefusesWhatFdkCannotReconstruct) {
  const auto attempt = [](const Geometry& geometry, const Grid& grid = plain_grid(8, 8, 8), double cutoff = 1) {
    return [=] { Fdk(geometry, grid, {.cutoff = cutoff, .devices = "cpu"}); };
  };
  const CircularOrbit orbit = plain_orbit(16, 16, 40);
  EXPECT_THAT(attempt(Geometry(orbit), plain_grid(8, 8, 8), 1.5), IsRefusedWith("--cutoff"));
  EXPECT_THAT(attempt(Geometry(orbit), plain_grid(8, 8, 8, 10)), IsRefusedWith("reaches the source's path"));
  CircularOrbit changed = orbit;
  changed.angles = even_angles(40, 160);
  EXPECT_THAT(attempt(Geometry(changed)), IsRefusedWith("iterate"));
  changed.angles = even_angles(40, 6.28);
  EXPECT_THAT(attempt(Geometry(changed)), IsRefusedWith("radians"));
  changed = orbit;
  changed.center_column = 20;
  EXPECT_THAT(attempt(Geometry(changed)), IsRefusedWith("--center-column"));
  std::vector<View> helix = Geometry(orbit).views();
  for (std::size_t i = 0; i < helix.size(); ++i) {
    helix[i].source.z() = helix[i].detector_middle.z() = static_cast<double>(i);
  }
  EXPECT_THAT(attempt({16, 16, helix}), IsRefusedWith("helix"));
}

}  // namespace
}  // namespace ctrecon
