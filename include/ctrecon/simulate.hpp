#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"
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

/// A head without mirror symmetry, scaled to fill the width of the field of view. Its attenuation is scaled
/// inversely, so that it stops as many photons as a real head.
Phantom head_phantom(const Geometry& geometry);

/// The exact line integrals along the ray through each pixel's center, as [view, row, column].
Array simulate(const Phantom& phantom, const Geometry& geometry);

/// A detector that counts photons.
struct Exposure {
  double photons = 50000;  ///< a pixel and view, with nothing in the beam; 1 to 60000
  bool noise = true;       ///< Poisson noise; without it, the mean is rounded
  std::uint64_t seed = 0;  ///< equal seeds give equal counts, on any number of threads
};

struct SimulateOptions {
  /// If set, the file holds uint16 counts with flats and darks, and else float32 line integrals.
  std::optional<Exposure> exposure{};
  ProgressCallback on_progress{};
};

/// Writes a phantom's scan as an HDF5 scan file, which need not fit in memory.
void simulate_to_file(const Phantom& phantom, const CircularOrbit& orbit, const Output& output,
                      const SimulateOptions& options = {});
/// The same for any geometry, which the file holds as vectors.
void simulate_to_file(const Phantom& phantom, const Geometry& geometry, const Output& output,
                      const SimulateOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
