#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// Lengths are mm, and vectors are in the order x, y, z.
struct Ellipsoid {
  Eigen::Vector3d center = Eigen::Vector3d::Zero();
  Eigen::Vector3d semi_axes = Eigen::Vector3d::Ones();
  double attenuation = 0;  ///< 1/mm; it adds to that of the ellipsoids which it overlaps
  /// Degrees, right-handed: first about x, then about y, then about z.
  Eigen::Vector3d rotation = Eigen::Vector3d::Zero();
};

struct Phantom {
  std::vector<Ellipsoid> ellipsoids{};
};

/// Reads a phantom from a JSON file. Throws InputError.
Phantom read_phantom(const std::filesystem::path& path);
/// Takes the text of such a file. `name` stands for the text in messages.
Phantom parse_phantom(const std::string& text, const std::string& name = "the phantom");

/// Returns a head without mirror symmetry, scaled to fill the width of the field of view. Its attenuation is scaled
/// inversely, so that it stops as many photons as a real head.
Phantom head_phantom(const Geometry& geometry);

/// Returns the phantom's mean attenuation within each voxel, in 1/mm, as the ground truth for a reconstruction. The
/// mean is exact along the grid's x, and is taken over 89 evenly spread lines across y and z.
Array voxelize(const Phantom& phantom, const Grid& grid, const ProgressCallback& on_progress = {});

/// A detector that counts photons.
struct Exposure {
  double photons = 50000;  ///< for each pixel and view, with nothing in the beam; 1 to 60000 for counts
  bool noise = true;       ///< Poisson noise; without it, the mean is rounded
  std::uint64_t seed = 0;  ///< equal seeds give equal counts, on any number of threads
};

struct SimulateOptions {
  /// If this is set, simulate() adds noise, and a file holds uint16 counts with flats and darks in place of float32
  /// line integrals.
  std::optional<Exposure> exposure{};
  ProgressCallback on_progress{};
  NoticeCallback on_notice{};
};

/// Returns the line integrals along the ray through each pixel's center, as [view, row, column]. Without an
/// exposure they are exact. With one, each is -ln(N / photons) for the N photons that its pixel counts, where a
/// pixel that counts none is taken to have counted a half. The exposure may then have up to 1e9 photons.
Array simulate(const Phantom& phantom, const Geometry& geometry, const SimulateOptions& options = {});

/// The images of a scan, each as [image, row, column]. They hold whole numbers, which include the dark level.
struct SimulatedCounts {
  Array frames;
  Array flats;
  Array darks;
};

/// Returns the counts that simulate_to_file() would write. Throws InputError if the options have no exposure.
SimulatedCounts simulate_counts(const Phantom& phantom, const Geometry& geometry, const SimulateOptions& options);

/// Writes a phantom's scan as an HDF5 scan file, which need not fit in memory.
void simulate_to_file(const Phantom& phantom, const CircularOrbit& orbit, const Output& output,
                      const SimulateOptions& options = {});
/// Writes the scan of any geometry, which the file then holds as vectors.
void simulate_to_file(const Phantom& phantom, const Geometry& geometry, const Output& output,
                      const SimulateOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
