// Reconstructs a ball from file to file, and catches one of the library's exceptions.

#include <cmath>
#include <ctrecon/ctrecon.hpp>
#include <iostream>

int main() {
  using namespace ctrecon;
  simulate_to_file({{{.semi_axes = {10, 10, 10}, .attenuation = 0.02}}},
                   {100, 200, 33, 33, 2, 2, {}, {}, 0, even_angles(60)}, {"scan.h5"});
  const Scan scan = open_scan("scan.h5");
  fdk_to_file(scan, field_of_view(scan.geometry()), {"volume.h5"});
  const float middle = read_volume("volume.h5").values(16, 16, 16);
  std::cout << middle << " /mm in the middle\n";
  try {
    open_scan("absent.h5");
  } catch (const InputError&) {
    return std::abs(middle - 0.02) < 4e-4 ? 0 : 1;
  }
  return 1;
}
