#pragma once

#include <atomic>

#include "engine/streams.hpp"
#include "output/kept_slices.hpp"

namespace ctrecon {

/// Turns float32 into the voxels of a file.
class VoxelSink final : public Sink {
 public:
  /// `slices` must outlive it. With a window the voxels are uint16.
  VoxelSink(KeptSlices& slices, std::optional<VoxelWindow> window, bool is_one_file)
      : slices_(slices), window_(window), is_one_file_(is_one_file) {}

  Storage storage() const override;
  void write(const Box& box, const float* values) override;
  /// The values that stored voxels stand for.
  std::vector<float> read(const SliceFile& file, const Box& box) const;
  /// Voxels that lay outside the window.
  Index clipped() const { return clipped_; }

 private:
  KeptSlices& slices_;
  const std::optional<VoxelWindow> window_;
  const bool is_one_file_;
  std::atomic<Index> clipped_ = 0;
};

}  // namespace ctrecon
