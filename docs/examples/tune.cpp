#include <cmath>
#include <ctrecon/ctrecon.hpp>
#include <iostream>

int main() try {
  const ctrecon::Phantom water{{{.semi_axes = {20, 15, 10}, .attenuation = 0.02}}};
  const ctrecon::CircularOrbit orbit{.source_to_axis = 300,
                                     .source_to_detector = 450,
                                     .rows = 48,
                                     .columns = 64,
                                     .pixel_width = 1.2,
                                     .pixel_height = 1.2,
                                     .angles = ctrecon::even_angles(90)};
  ctrecon::simulate_to_file(water, orbit, {.path = "tune-scan.h5", .overwrite = true, .sync = false});

  ctrecon::ResidentScan scan("tune-scan.h5");
  const ctrecon::Grid grid = ctrecon::field_of_view(scan.geometry());
  const ctrecon::VoxelRegion middle{.z = {24, 25}};
  const ctrecon::Array plain = scan.reconstruct(grid, middle);

  ctrecon::ScanOptions options = scan.scan_options();
  options.corrections.beam_hardening = {1, 0.1};
  const ctrecon::FdkOptions method{.filter = ctrecon::Filter::hann};
  scan.update(options, method);
  const ctrecon::Array tuned = scan.reconstruct(grid, middle);

  ctrecon::fdk_to_file(ctrecon::open_scan("tune-scan.h5", scan.scan_options()), grid,
                       {.path = "tune-volume.h5", .overwrite = true, .sync = false}, method);
  const ctrecon::Array stored = ctrecon::VolumeFile("tune-volume.h5").read(middle);

  std::cout << plain(0, 32, 32) << " /mm in the middle, and " << tuned(0, 32, 32) << " /mm after the correction\n";
  return tuned(0, 32, 32) > 1.05 * plain(0, 32, 32) && std::abs(stored(0, 32, 32) - tuned(0, 32, 32)) < 1e-4 ? 0
                                                                                                             : 1;
} catch (const ctrecon::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
