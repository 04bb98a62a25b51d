#pragma once

#include <string>

#include "ctrecon/grid.hpp"
#include "io/frame_stack.hpp"
#include "io/pending_file.hpp"
#include "io/raw_array_sink.hpp"

namespace ctrecon {

inline constexpr const char* kVolumeData = "/volume/data";
inline constexpr const char* kVolumeSettings = "/settings";

inline constexpr const char* kAttenuationUnits = "1/mm";

/// Writes all of a volume file but its voxels, and returns where they go. The file must outlive the sink.
/// Throws InputError if the disk cannot hold them.
RawArraySink lay_out_volume(const PendingFile& file, const Grid& grid, const std::string& settings_json,
                            const char* units = kAttenuationUnits);

/// The grid of a volume file. Throws InputError unless its axes are even, increasing, and fit its data.
Grid read_grid(const hdf5::Reader& file);

/// A volume file as a job's input. Opening it reads no voxels.
class VolumeReader {
 public:
  /// Throws InputError unless its voxels can be read, as attenuation in 1/mm.
  explicit VolumeReader(const std::filesystem::path& path);

  const Grid& grid() const { return grid_; }
  const Source& voxels() const { return voxels_; }
  /// Every file that holds a part of it.
  std::vector<std::filesystem::path> files() const;

 private:
  hdf5::Reader file_;
  Grid grid_;
  FrameStack voxels_;
};

}  // namespace ctrecon
