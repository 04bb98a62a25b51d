#pragma once

#include <optional>

#include "io/preview/middle_slices.hpp"
#include "io/volume_file.hpp"

namespace ctrecon {

/// A volume file in the making, and its preview if one is wanted.
class VolumeOutput {
 public:
  /// Claims both names, and checks the disk space. Throws InputError.
  VolumeOutput(Grid grid, const Output& output, const std::filesystem::path& preview,
               const std::vector<std::filesystem::path>& inputs);

  /// Writes all but the voxels, and returns where they go.
  Sink& begin(const std::string& settings_json, const char* units = kAttenuationUnits);
  /// The same, and then the voxels of a caller's array.
  void write(ConstArrayView values, const std::string& settings_json);
  /// Returns the seconds spent waiting for the disk.
  double commit();

 private:
  Grid grid_;
  const char* units_ = kAttenuationUnits;
  std::optional<PendingFile> preview_file_;
  std::optional<PendingFile> volume_file_;
  std::optional<RawArraySink> voxels_;
  std::optional<MiddleSlices> slices_;
};

}  // namespace ctrecon
