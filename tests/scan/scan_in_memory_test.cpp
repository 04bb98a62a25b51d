#include <algorithm>
#include <optional>

#include "ctrecon/orbit_fit.hpp"
#include "ctrecon/scan_source.hpp"
#include "ctrecon/simulate.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

CircularOrbit small_circle(double arc = 360) {
  return {.source_to_axis = 100,
          .source_to_detector = 200,
          .rows = 20,
          .columns = 24,
          .pixel_width = 4,
          .pixel_height = 3,
          .center_column = 12.25,
          .roll = 2,
          .angles = even_angles(30, arc)};
}

Phantom one_ball() { return {{{{3, -2, 1}, Eigen::Vector3d::Constant(10), 0.02}}}; }

float largest_difference_from_exact(const Scan& scan) {
  // This array has the size of those that the scan was made from, so it would reuse their memory if that was freed.
  Array overwriting(scan.geometry().shape());
  std::fill_n(overwriting.data(), overwriting.size(), 7.0F);
  const Array read = read_line_integrals(scan);
  const Array exact = simulate(one_ball(), scan.geometry());
  float largest = 0;
  for (Index i = 0; i < read.size(); ++i) largest = std::max(largest, std::abs(read.data()[i] - exact.data()[i]));
  return largest;
}

TEST(ArraysAsAScan, ATemporaryArrayLivesAsLongAsAnyCopyOfTheScan) {
  const Geometry geometry(small_circle());
  const Scan copy = [&] {
    const Scan first(geometry, simulate(one_ball(), geometry));
    return Scan(first);
  }();
  EXPECT_EQ(largest_difference_from_exact(copy), 0);
}

TEST(ArraysAsAScan, ANamedArrayIsNotCopied) {
  const Geometry geometry(small_circle());
  Array values = simulate(one_ball(), geometry);
  const Scan scan(geometry, values);
  values(3, 4, 5) = 0.25F;
  EXPECT_EQ(read_line_integrals(scan)(3, 4, 5), 0.25F);
  EXPECT_EQ(Images(values).data(), values.data());
}

TEST(ArraysAsAScan, TemporaryCountsAreTakenOver) {
  const Geometry geometry(small_circle());
  const Scan scan = [&] {
    SimulatedCounts counts = simulate_counts(one_ball(), geometry, {Exposure{.noise = false}});
    std::vector<std::uint16_t> frames(counts.frames.data(), counts.frames.data() + counts.frames.size());
    return open_scan(
        {geometry, {std::move(frames), geometry.shape()}, std::move(counts.flats), std::move(counts.darks)});
  }();
  EXPECT_LT(largest_difference_from_exact(scan), 1e-4);
  EXPECT_THROW(Images(std::vector<std::uint16_t>(5), {1, 2, 3}), InputError);
}

TEST(ArraysAsAScan, OnlyAnExactCircleTakesTheOptionsOfAnOrbit) {
  CircularOrbit orbit = small_circle();
  const OrbitFit fit = fit_orbit(Geometry(orbit));
  EXPECT_TRUE(fit.is_exact);
  EXPECT_EQ(Geometry(fit.orbit), Geometry(orbit));
  const Array frames = simulate(one_ball(), Geometry(orbit));
  EXPECT_EQ(fit_orbit(open_scan({Geometry(orbit), frames}, {.roll = -1}).geometry()).orbit.roll, -1);
  orbit.detector_yaw = 0.01;
  EXPECT_FALSE(fit_orbit(Geometry(orbit)).is_exact);
  EXPECT_THROW(open_scan({Geometry(orbit), frames}, {.roll = -1}), InputError);
}

TEST(ArraysAsAScan, RadiansDrawOneWarningInEachUse) {
  for (const auto& [arc, expected] : {std::pair{6.2832, 1}, {6.0, 0}}) {
    const Geometry geometry(small_circle(arc));
    int warnings = 0;
    const auto count = [&](std::string_view notice) { warnings += notice.find("radians") != notice.npos ? 1 : 0; };
    const Array frames = simulate(one_ball(), geometry, {.on_notice = count});
    EXPECT_EQ(warnings, expected);
    read_line_integrals(Scan(geometry, frames), count);
    EXPECT_EQ(warnings, 2 * expected);
    read_line_integrals(open_scan({geometry, frames}, {.on_notice = count}), count);
    EXPECT_EQ(warnings, 3 * expected);
  }
}

}  // namespace
}  // namespace ctrecon
