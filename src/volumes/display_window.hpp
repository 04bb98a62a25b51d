#pragma once

// Finds the range of values that a viewer should show, from samples that are taken chunk by chunk. Unlike a
// ValueSample, the samples of several runs or shards can be stored apart and put together later.

#include "files/posix_file.hpp"
#include "volumes/finite_extremes.hpp"
#include "volumes/zarr_array.hpp"

namespace ctrecon {

/// Its numbers are those of the stored voxels, which are levels for an integer type.
struct DisplayWindow {
  VoxelWindow shown;
  /// The ends of a viewer's sliders: the extreme values, or the whole range of an integer type.
  VoxelWindow limits;
};

/// Evenly spread voxels of some chunks of a volume. The whole volume gives about 2^18.
class DisplaySamples {
 public:
  DisplaySamples() = default;
  /// Samples a dense array of one chunk of the volume.
  DisplaySamples(const ZarrArray& volume, const Box& chunk, const void* voxels);
  /// Reads what write() stored.
  explicit DisplaySamples(const PosixFile& file);

  void add(const DisplaySamples& other);
  void write(const PosixFile& file) const;
  /// Returns the window from 0.1% to 99.9% of the values, which does not depend on the order of the chunks.
  DisplayWindow window(VoxelType type) const;

 private:
  std::vector<float> values_;
  /// The least and the greatest finite value among all the voxels of the chunks. Only float32 needs them.
  FiniteExtremes extremes_;
};

}  // namespace ctrecon
