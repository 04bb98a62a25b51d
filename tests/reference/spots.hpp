#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "engine/streams.hpp"
#include "reference/fdk.hpp"

namespace ctrecon::reference {

/// The first and the last voxel of a box, and `inner` more that are spread through it.
std::vector<Voxel> spots_in(const Box& box, Index inner);

/// Some voxels of a result.
struct Spots {
  std::vector<Voxel> voxels;
  std::vector<float> values;
};

Spots every_voxel(const Array& volume);
/// The array may be on a GPU.
Spots spots_of(ConstArrayView array, std::vector<Voxel> voxels);

/// Keeps spots from each box that it is given, and so from every part of a run, and nothing else.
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

/// Deviation::allowed for a backprojection that goes voxel by voxel.
double allowed_by_voxels(const Geometry& geometry, Precision precision);

/// How far spots lie from the reference, relative to its root mean square. NaN if one of them is.
struct Deviation {
  Deviation(const std::vector<float>& values, const std::vector<double>& expected, double allowed);
  /// From FDK's.
  Deviation(const Spots& spots, const Geometry& geometry, const Grid& grid, const LineIntegrals& line_integrals,
            const FdkOptions& options);

  bool acceptable() const { return rms <= allowed && worst <= 10 * allowed; }
  std::string text() const;

  double rms = 0;
  double worst = 0;
  double allowed = 0;  ///< of `rms`, for white noise at the options' precision
};

}  // namespace ctrecon::reference
