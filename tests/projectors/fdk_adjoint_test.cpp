// Tests that Fdk::adjoint is the transpose of the reconstruction, for every kind of scan and under a split.

#include <gmock/gmock.h>

#include "ctrecon/vector.hpp"
#include "support/on_device.hpp"
#include "support/orbits.hpp"

namespace ctrecon {
namespace {

using FdkTranspose = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(FdkTranspose);

FdkOptions linear_on(const std::string& devices, Mask mask = Mask::fov) {
  return {.mask = mask,
          .precision = Precision::exact,
          .devices = devices,
          .on_notice = ignore_notice,
          .extend_rows = false,
          .limited_angle = true};
}

Array transposed(Fdk& fdk, const Array& volume, const Geometry& geometry) {
  Array scan = poisoned(geometry.shape());
  fdk.adjoint(volume, scan);
  return scan;
}

/// Compares <F p, v> with <p, F' v> for independent white noise p and v. The difference is in units of the size
/// that the product has by chance, so it estimates the relative error of a typical entry of the matrix.
double mismatch(const Geometry& geometry, const Grid& grid, const FdkOptions& options) {
  Fdk fdk(geometry, grid, options);
  const Array scan = reference::noise_array(geometry.shape(), 0);
  Array volume = reference::noise_array(grid.shape(), 0);
  std::reverse(volume.data(), volume.data() + volume.size());
  Array reconstructed(grid.shape());
  fdk(scan, reconstructed);
  const double by_chance =
      std::sqrt(dot(reconstructed, reconstructed) * dot(volume, volume) / static_cast<double>(volume.size()));
  return std::abs(dot(reconstructed, volume) - dot(scan, transposed(fdk, volume, geometry))) / by_chance;
}

std::vector<NamedScan> scans_of_every_kind() {
  std::vector<NamedScan> scans = complete_scans();
  const auto add = [&](const char* name, auto change) { scans.push_back({name, Geometry(orbit_with(change))}); };
  add("circle", [](CircularOrbit& /*orbit*/) {});
  add("slight roll", [](CircularOrbit& orbit) { orbit.roll = 1.2; });
  add("short scan", [](CircularOrbit& orbit) { orbit.angles = even_angles(70, -210); });
  add("limited arc", [](CircularOrbit& orbit) { orbit.angles = even_angles(30, 80); });
  add("half fan", [](CircularOrbit& orbit) { orbit.center_column = 9.4; });
  add("other half fan", [](CircularOrbit& orbit) { orbit.center_column = 44.2; });
  add("parallel half turn", [](CircularOrbit& orbit) {
    orbit.beam = Beam::parallel;
    orbit.angles = even_angles(48, 180);
  });
  add("wide fan", [](CircularOrbit& orbit) { orbit = {60, 70, 5, 6, 25, 25, {}, {}, 0, even_angles(40)}; });
  add("laminography", [](CircularOrbit& orbit) { orbit.axis_tilt = -62; });
  return scans;
}

TEST_P(FdkTranspose, IsMatchedForEveryKindOfScan) {
  int turn = 0;
  for (const auto& [name, geometry] : scans_of_every_kind()) {
    // The grid is taller than a circle sees and wider than its field of view, so the detector's edges count.
    const Grid grid({9, 8, 23}, {6, 7, 1.7}, {1, 0, 0.4}, Eigen::Vector3d(10, -20, 30) * (turn % 3 == 2 ? 1 : 0));
    ++turn;
    for (const Mask mask : {Mask::fov, Mask::none})
      EXPECT_LT(mismatch(geometry, grid, linear_on(devices(), mask)), 3e-4) << name;
  }
}

TEST_P(FdkTranspose, IsMatchedForAFanBeamAndForFineVoxels) {
  for (const DetectorShape shape : {DetectorShape::flat, DetectorShape::cylinder}) {
    CircularOrbit orbit = plain_orbit(1, 45, 60);
    orbit.detector_shape = shape;
    EXPECT_LT(mismatch(Geometry(orbit), plain_grid(50, 41, 1), linear_on(devices())), 3e-4);
  }
  FdkOptions options = linear_on(devices());
  options.filter = Filter::hann;
  options.filter_gains = {1, 3, 0.5};
  EXPECT_LT(mismatch(Geometry(plain_orbit(6, 12, 20)), plain_grid(37, 35, 21, 0.3), options), 3e-4);
}

TEST_P(FdkTranspose, ASplitEqualsTheWhole) {
  const Grid grid = plain_grid(30, 28, 26, 1.3);
  const Array volume = reference::noise_array(grid.shape(), 0);
  for (const CircularOrbit& orbit : {plain_orbit(32, 56, 40), helix_of(1, 2, 30)}) {
    const Geometry geometry(orbit);
    Fdk whole(geometry, grid, linear_on(devices()));
    const Array expected = transposed(whole, volume, geometry);
    for (const char* split : {"@:texture=16,@", "@:memory=2MiB", "cpu:memory=2MiB:threads=16"}) {
      Fdk fdk(geometry, grid, linear_on(devices(split)));
      EXPECT_LT(largest_difference(transposed(fdk, volume, geometry), expected), kSplitTolerance) << split;
    }
  }
}

TEST(FdkTransposeOptions, OnlyTheLinearFormHasOne) {
  const Geometry geometry(plain_orbit(4, 12, 20));
  const Grid grid = plain_grid(4, 4, 2);
  FdkOptions in_hounsfield_units = linear_on("cpu");
  in_hounsfield_units.hounsfield = 0.02;
  for (const FdkOptions& options : {FdkOptions{.devices = "cpu"}, in_hounsfield_units}) {
    Fdk fdk(geometry, grid, options);
    EXPECT_THAT([&] { transposed(fdk, Array(grid.shape()), geometry); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr("linear form")));
  }
}

}  // namespace
}  // namespace ctrecon
