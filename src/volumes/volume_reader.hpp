#pragma once

#include "volumes/volume_format.hpp"

namespace ctrecon {

/// Returns the format of the volume at `path`, which is a file or a folder with or without its last slash. Returns
/// null for a scan, and for anything else that is not a volume.
const VolumeFormat* format_of_volume(const std::filesystem::path& path);

/// Returns the functions that read the volume at `path`. Its contents choose them, or else its name.
const VolumeReading& reading_for(const std::filesystem::path& path);

/// A volume, in any format that can be read, as the input of a job. It converts integer voxels back to the values
/// that they stand for. Opening it reads no voxels.
class VolumeReader final : public Source {
 public:
  /// Throws InputError unless the voxels can be read, and their units are 1/mm, mm or not stated.
  explicit VolumeReader(const std::filesystem::path& path);

  const Grid& grid() const { return voxels_.grid; }
  /// Returns every file that holds a part of the volume.
  const Paths& files() const { return voxels_.files; }

  Storage storage() const override;
  void read(const Box& box, void* samples) const override;

 private:
  StoredVoxels voxels_;
};

}  // namespace ctrecon
