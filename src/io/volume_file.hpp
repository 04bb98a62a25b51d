#pragma once

#include <string>

#include "ctrecon/grid.hpp"
#include "engine/streams.hpp"
#include "io/hdf5_reader.hpp"
#include "io/pending_file.hpp"

namespace ctrecon {

inline constexpr const char* kVolumeData = "/volume/data";
inline constexpr const char* kVolumeSettings = "/settings";

/// Fills a pending file with an HDF5 volume. The file must outlive it.
class VolumeWriter final : public Sink {
 public:
  /// Writes everything but the voxels. Throws InputError if the disk cannot hold them.
  VolumeWriter(const PendingFile& file, const Grid& grid, const std::string& settings_json);

  /// Not parallel: the kernel lets one thread at a time write to a file.
  Storage storage() const override { return {}; }
  void write(const Box& box, const float* values) override { voxels_.write(file_, box, values); }

 private:
  const PosixFile& file_;
  RawArray voxels_;
};

/// The grid of a volume file. Throws InputError unless its axes are even, increasing, and fit its data.
Grid read_grid(const hdf5::Reader& file);

}  // namespace ctrecon
