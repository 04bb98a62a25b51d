// This program is written against the headers of commit d85d21b, and calls every function that they declare. It
// fills the structs by position, so it also notices if a member moves. If it fails, change the library and never
// this file. It writes its files into the folder that its argument names.

#include <cmath>
#include <ctrecon/ctrecon.hpp>
#include <fstream>
#include <iostream>

namespace {

using namespace ctrecon;
namespace fs = std::filesystem;

constexpr double kWater = 0.02;

void expect(bool holds, const char* what) {
  if (!holds) throw Error(std::string("wrong result of ") + what);
}

bool is_water(const Array& volume) {
  const auto [depth, height, width] = volume.shape();
  return std::abs(volume(depth / 2, height / 2, width / 2) - kWater) < 0.1 * kWater;
}

double distance(ConstArrayView a, ConstArrayView b) {
  Vector difference(a, Place{std::nullopt});
  add(difference, -1, b);
  return norm(difference) / norm(b);
}

void use_operators(const Geometry& geometry, const Grid& grid, const Array& measured) {
  Array volume(grid.shape());
  Fdk reconstruct(geometry, grid, {Filter::hann, 1, Mask::none, Precision::exact, "cpu", 0, {}, {}, false});
  const RunReport report = reconstruct(measured, volume);
  expect(is_water(volume) && report.outcome == Outcome::done && report.devices.at(0).share == 1, "Fdk");

  Projector A(grid, geometry, {Model::siddon, Precision::exact, "cpu", parse_size("1GiB"), {}});
  const Place place = A.place_for(measured.size() + volume.size());
  Vector projections(A.geometry().shape(), place);
  Vector back(A.grid().shape(), place);
  A.forward(volume, projections);
  A.adjoint(measured, back, {{}, false, nullptr, {}});
  expect(std::abs(dot(projections, measured) / dot(volume, back) - 1) < 1e-4, "adjoint");
  Vector unmatched(grid.shape(), place);
  A.unmatched_backproject(measured, unmatched);
  expect(distance(unmatched, back) < 0.2, "unmatched_backproject");
  Array one_view({1, geometry.rows(), geometry.columns()});
  A.forward(volume, one_view, {{3}});
  expect(distance(one_view, projections.slab(3)) < 1e-6, "a subset of views");

  fill(volume, 0);
  const std::vector<double> residuals = solve(A, measured, volume, {Method::os_sart, 3, true, 6, {}, {}, {}});
  expect(residuals.size() == 3 && residuals.back() < residuals.front() && is_water(volume), "solve");
}

void use_vectors() {
  const Shape shape{1, 1, 2};
  Array x(shape), y(shape), px(shape), py(shape), pz(shape);
  x(0, 0, 1) = 4;
  raise_to(x, 2);  // x = (2, 4)
  assign(y, x);
  invert(y);
  multiply(y, x);           // y = (1, 1)
  combine(y, 5, y, -1, x);  // y = (3, 1)
  raise_to(y, x);           // y = (3, 4)
  expect(norm(y) == 5 && largest(y) == 4, "the arithmetic of vectors");
  const Field p{px, py, pz};
  add_gradient(p, {1, 1, 1}, x);
  limit_lengths(p, 1);
  add_divergence(x, {1, 1, 1}, p);
  expect(x(0, 0, 0) == 3 && x(0, 0, 1) == 3, "the gradient and the divergence");
}

void use_files(const fs::path& folder, const CircularOrbit& orbit, const Phantom& phantom, const Grid& grid) {
  const auto output = [&](const char* name) { return Output{folder / name, true, false}; };
  const Geometry geometry(orbit);
  const Array exact = simulate(phantom, geometry);
  simulate_to_file(phantom, orbit, output("counts.h5"), {Exposure{50000, false, 0}, {}});
  simulate_to_file(phantom, geometry, output("vectors.h5"));
  expect(distance(read_line_integrals(open_scan(folder / "vectors.h5")), exact) < 1e-6, "a file of vectors");
  const Scan scan = open_scan(folder / "counts.h5");
  expect(distance(read_line_integrals(scan), exact) < 1e-3, "a file of counts");

  const Framing framing{false, false, false, {{2, 22}, {0, 8}}, 2, 1, {0, {}}, 3};
  const Corrections corrections{false, false, {}, false, 0.5, 1, {1, 0.1}};
  const ScanOptions options{
      100,        200,   2,       2,           11.5, 5.5, 0,  {}, {}, {},    {}, Values::counts,
      Beam::cone, false, framing, corrections, {},   {},  {}, {}, {}, "deg", {}, {},
      false,      {},    {3},     false,       {},   {}};
  const Scan reduced = open_scan(folder / "counts.h5", options);
  expect(reduced.geometry().shape() == Shape{11, 8, 10}, "ScanOptions");
  expect(convert_scan(reduced, output("reduced.h5"), {{}, {}}) == Values::line_integrals, "convert_scan");
  expect(std::abs(calibrate(scan, {true, {}, {}}).center_column - 11.5) < 0.2, "calibrate");
  sweep_centers(scan, grid, {11, 12}, output("sweep.png"));
  expect(fs::file_size(folder / "sweep.png") > 0, "sweep_centers");

  const VoxelEncoding levels{VoxelType::uint16, VoxelWindow{-0.01, 0.05}, true};
  const Output volume_file{folder / "volume.h5", true, false, levels, folder / "volume.png", true, {0, 1}};
  fdk_to_file(scan, grid, volume_file);
  expect(fdk_to_file(scan, grid, volume_file).outcome == Outcome::already_done, "Output::resume");
  const auto [stored_grid, stored] = read_volume(volume_file.path);
  expect(stored_grid.size() == grid.size() && distance(stored, fdk(Scan(geometry, exact), grid)) < 1e-2,
         "fdk_to_file");
  write_volume(grid.slices({2, 4}), stored.slab(2, 2), output("slab.h5"));
  expect(distance(read_volume(folder / "slab.h5").values, stored.slab(2, 2)) == 0, "write_volume");

  project_to_file(volume_file.path, scan, output("projected.h5"), {{}, {}});
  expect(distance(read_line_integrals(open_scan(folder / "projected.h5")), exact) < 0.15, "project_to_file");
  backproject_to_file(scan, grid, output("backprojected.h5"), {{}, true, {}});
  expect(largest(read_volume(folder / "backprojected.h5").values) > 0, "backproject_to_file");
  iterate_to_file(scan, grid, output("solved.h5"), {{}, {Method::sirt, 2}, Start::fdk, Mask::fov, 60});
  expect(is_water(read_volume(folder / "solved.h5").values), "iterate_to_file");

  std::ofstream(folder / "machine.json")
      << R"({"devices": [{"name": "a card", "free_bytes": 1000000000, "speed": 100,
      "max_texture_3d": [4096, 4096, 4096], "max_texture_layered": [4096, 4096, 2048]}]})";
  expect(plan(scan, grid, {}, {folder / "machine.json", Format::json}).find("parts") != std::string::npos, "plan");
  expect(describe_file(volume_file.path, {}, Format::text).find("ram-lak") != std::string::npos, "describe_file");
}

}  // namespace

int main(int argument_count, char** arguments) try {
  expect(argument_count == 2, "the command line");
  const fs::path folder = arguments[1];
  fs::remove(folder / "volume.h5");
  fs::create_directories(folder);
  std::ofstream(folder / "phantom.json")
      << R"({"ellipsoids": [{"center": [1, -0.5, 0], "semi_axes": [9, 7, 4], "attenuation": 0.02}]})";

  const CircularOrbit orbit{100, 200, 12, 24, 2, 2, {}, {}, 0, even_angles(36, 360, 0), Beam::cone};
  const Geometry geometry(orbit);
  const Grid grid = field_of_view(geometry, {GridSize(24, 24, 10), Eigen::Vector3d(1, 1, 1), {}});
  expect(grid == Grid({24, 24, 10}, {1, 1, 1}, grid.center()) && grid.position(0, 0, 0).z() == -4.5, "Grid");
  expect(Geometry(12, 24, geometry.views(), Beam::cone) == geometry, "Geometry");
  expect(Geometry::helical(orbit, 8).views().front().source.z() < 0, "Geometry::helical");
  expect(Geometry::tilted_axis(orbit, 30).views().front().source.z() < 0, "Geometry::tilted_axis");
  expect(!head_phantom(geometry).ellipsoids.empty() && !version().empty(), "head_phantom");
  expect(describe_devices(Format::json).find("free_bytes") != std::string::npos, "describe_devices");

  const Phantom phantom = read_phantom(folder / "phantom.json");
  use_operators(geometry, grid, simulate(phantom, geometry));
  use_vectors();
  use_files(folder, orbit, phantom, grid);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
