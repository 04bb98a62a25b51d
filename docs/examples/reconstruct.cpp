#include <cmath>
#include <ctrecon/ctrecon.hpp>
#include <iostream>

int main() try {
  const ctrecon::Geometry geometry({.source_to_axis = 300,
                                    .source_to_detector = 450,
                                    .rows = 96,
                                    .columns = 128,
                                    .pixel_width = 0.6,
                                    .pixel_height = 0.6,
                                    .angles = ctrecon::even_angles(200)});
  const ctrecon::Phantom water{{{.semi_axes = {20, 15, 10}, .attenuation = 0.02}}};
  const ctrecon::Array line_integrals = ctrecon::simulate(water, geometry);

  const ctrecon::Grid grid = ctrecon::field_of_view(geometry);
  ctrecon::Array volume(grid.shape());
  ctrecon::Fdk fdk(geometry, grid, {.filter = ctrecon::Filter::hann});
  const ctrecon::RunReport report = fdk(line_integrals, volume);

  const auto [depth, height, width] = volume.shape();
  const float middle = volume(depth / 2, height / 2, width / 2);
  std::cout << middle << " /mm in the middle, after " << report.seconds << " s\n";
  return std::abs(middle - 0.02) < 1e-4 ? 0 : 1;
} catch (const ctrecon::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
