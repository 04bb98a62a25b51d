#pragma once

#include <optional>

#include "io/pending_file.hpp"
#include "io/preview/middle_slices.hpp"
#include "io/volumes/volume_file.hpp"
#include "io/volumes/voxel_sink.hpp"

namespace ctrecon {

/// A volume in the making, in the format that its name asks for, and its preview if one is wanted.
class VolumeOutput {
 public:
  /// Claims both names, and checks the disk space. Throws InputError.
  VolumeOutput(Grid grid, Output output, const std::filesystem::path& preview, const Paths& inputs,
               NoticeCallback on_notice = {});

  /// Returns where the voxels go.
  Sink& begin(const std::string& settings_json, const char* units = kAttenuationUnits);
  /// The same, and then the voxels of a caller's array.
  void write(ConstArrayView values, const std::string& settings_json);
  /// Returns the seconds spent waiting for the disk.
  double commit(const ProgressCallback& may_go_on = {}, Index host_memory = 0);

 private:
  Grid grid_;
  Output output_;
  NoticeCallback on_notice_;
  const char* units_ = kAttenuationUnits;
  std::optional<PendingFile> preview_file_;
  std::unique_ptr<VoxelFile> volume_file_;
  std::optional<VoxelSink> voxels_;
  std::optional<MiddleSlices> slices_;
};

}  // namespace ctrecon
