#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "engine/streams.hpp"
#include "reference/fdk.hpp"

namespace ctrecon::reference {

/// Returns the first and the last voxel of a box, and `inner` more voxels that are scattered through it.
std::vector<Voxel> spots_in(const Box& box, Index inner);

/// A sample of a result's voxels, with their values. The reference is too slow to check all voxels of a large
/// result.
struct Spots {
  std::vector<Voxel> voxels;
  std::vector<float> values;
};

Spots every_voxel(const Array& volume);
/// Reads the given voxels from the array, which may be on a GPU.
Spots spots_of(ConstArrayView array, std::vector<Voxel> voxels);

/// A sink that keeps only a few spots from each box, so that every part of a run is checked.
class SpotSink final : public Sink {
 public:
  explicit SpotSink(Index spots_per_box = 4) : spots_per_box_(spots_per_box) {}

  Storage storage() const override { return {}; }
  void write(const Box& box, const float* values) override;

  Spots spots;
  Index voxels_written = 0;

 private:
  Index spots_per_box_;
  std::mutex mutex_;
};

/// Returns the allowed relative RMS error of a voxel-driven backprojection.
double allowed_by_voxels(const Geometry& geometry, Precision precision);

/// The error of some values, relative to the root mean square of the reference values. It is NaN if any value is.
struct Deviation {
  Deviation(const std::vector<float>& values, const std::vector<double>& expected, double allowed);
  /// Compares the spots with the reference FDK.
  Deviation(const Spots& spots, const Geometry& geometry, const Grid& grid, const LineIntegrals& line_integrals,
            const FdkOptions& options);

  bool acceptable() const { return rms <= allowed && worst <= 10 * allowed; }
  std::string text() const;

  double rms = 0;
  double worst = 0;
  double allowed = 0;  ///< the limit on `rms`, which assumes white noise as the input
};

}  // namespace ctrecon::reference
