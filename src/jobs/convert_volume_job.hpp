#pragma once

#include "jobs/binned_region.hpp"
#include "jobs/job_outline.hpp"
#include "output/job_identity.hpp"
#include "output/warning_log.hpp"

namespace ctrecon {

/// The key under which the record of a converted volume holds the record of the job that first made the volume.
inline constexpr const char* kOriginalKey = "original";
/// The key of the list of the conversions between that job and the last one.
inline constexpr const char* kEarlierConversionsKey = "earlier_conversions";

/// The command `convert` for a volume. It streams the volume into another, or draws its preview alone.
class ConvertVolumeJob {
 public:
  /// Throws InputError if the volume cannot be read, or the options do not fit it.
  ConvertVolumeJob(const std::filesystem::path& volume, const Output& output, ConvertVolumeOptions options);

  /// Returns the grid of the result.
  const Grid& grid() const { return region_.grid(); }
  /// Returns the output with the type, and perhaps the window, that it takes from the volume.
  const VolumeTarget& output() const { return output_; }
  /// Returns the record that the output stores, without its warnings.
  Json record() const;
  JobOutline outline() const;
  Outcome run() const;

 private:
  /// Returns a log that has the volume's warnings, and tells the user of them.
  WarningLog log(const NoticeCallback& on_notice) const;
  /// Reads the whole region for the window's percentiles, so that every shard and every resumed run finds the same.
  VoxelWindow measure_window(const WarningLog& log, const ProgressCallback& on_progress) const;
  /// Returns true if each voxel of the output has the very level of one in the volume.
  bool keeps_levels() const;
  void draw_preview_alone() const;

  const std::filesystem::path path_;
  const ConvertVolumeOptions options_;
  const BinnedRegion region_;
  const InputStates states_;
  /// The record of the job that made the volume. It is an empty object if the volume has none.
  const Json source_record_;
  const std::string units_;
  const VolumeTarget output_;
  const JobIdentity identity_;
};

}  // namespace ctrecon
