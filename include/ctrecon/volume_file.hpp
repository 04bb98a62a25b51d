#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ctrecon/volume.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// Opens a volume of any size, in any format that ctrecon writes, and reads only the voxels that are asked for.
class VolumeFile {
 public:
  /// Opens the volume without reading any voxels. Throws InputError.
  explicit VolumeFile(const std::filesystem::path& path);

  const Grid& grid() const;
  /// Returns units such as "1/mm" or "HU", or an empty text if the file names none.
  const std::string& units() const;
  /// Returns the warnings that the volume was made with.
  const std::vector<std::string>& warnings() const;

  /// Returns every `step`-th voxel of the region along each axis, as [z, y, x]. Integer voxels become the values
  /// that they stand for. Throws InputError if the file has changed since it was opened.
  Array read(const VoxelRegion& region = {}, Index step = 1, const ProgressCallback& on_progress = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace ctrecon
#pragma GCC visibility pop
