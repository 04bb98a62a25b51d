#pragma once

#include "volumes/volume_format.hpp"

namespace ctrecon {

/// Returns the format of the volume at `path`, which is a file or a folder with or without its last slash. Returns
/// null for a scan, and for anything else that is not a volume.
const VolumeFormat* format_of_volume(const std::filesystem::path& path);

// For the next two functions, the contents of `path` choose the format, or else its name. They throw InputError if
// the volume is unfit to read.

StoredVoxels open_volume(const std::filesystem::path& path);
/// The record in the result is an empty object if the volume has no sound record.
VolumeFacts describe_volume(const std::filesystem::path& path);

/// Returns true for a JSON object that nests few enough levels to be copied and printed, which both recurse.
bool is_sound_record(const Json& record);

/// A volume, in any format, as the input of a job. It converts integer voxels back to the values
/// that they stand for. Opening it reads no voxels.
class VolumeReader final : public Source {
 public:
  /// Throws InputError unless the voxels can be read, and their units are 1/mm, mm or not stated. A caller that
  /// only hands the values on may also accept Hounsfield units.
  explicit VolumeReader(const std::filesystem::path& path, bool accepts_hounsfield = false);

  const Grid& grid() const { return voxels_.grid; }
  /// Returns every file that holds a part of the volume.
  const Paths& files() const { return voxels_.files; }

  Storage storage() const override;
  void read(const Box& box, void* samples) const override;

 private:
  StoredVoxels voxels_;
};

}  // namespace ctrecon
