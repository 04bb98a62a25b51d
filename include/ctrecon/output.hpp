#pragma once

#include <filesystem>
#include <optional>

#include "ctrecon/array.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class VoxelType { float32, uint16 };

/// The values that 0 and 65535 stand for.
struct VoxelWindow {
  double low = 0;
  double high = 1;
};

/// How a volume's voxels are stored. Other outputs ignore it.
struct VoxelEncoding {
  VoxelType type = VoxelType::float32;
  /// Of uint16. By default from the least value to the greatest.
  std::optional<VoxelWindow> window{};
  /// Without loss, and for HDF5 only.
  bool compress = false;
};

/// One of several processes that share a job, with nothing but a file system between them.
struct Shard {
  Index index = 0;  ///< from 0
  Index count = 1;
};

/// A file to write. It appears under its name only when complete; until then it is `path`.partial. The name of a
/// volume chooses its format: .tif or .tiff is a BigTIFF, .nrrd is NRRD, a last slash is a folder of TIFF slices,
/// and all else is HDF5.
struct Output {
  std::filesystem::path path{};
  bool overwrite = false;
  bool sync = true;  ///< wait until the file is on the disk
  VoxelEncoding voxels{};
  /// If not empty, it gets a PNG of three orthogonal slices of a volume.
  std::filesystem::path preview{};
  /// For fdk_to_file and iterate_to_file of a scan in files: continues an interrupted run of the same job, or
  /// starts one, or returns at once if the job is done. The work of another job is refused, unless `overwrite` is
  /// set.
  bool resume = false;
  /// For fdk_to_file: does only this share of the slices, and the last shard to finish writes the output. A count
  /// above 1 implies `resume`.
  Shard shard{};
  /// Any notice that starts with "warning: " fails the job with InputError, and no output appears. That includes
  /// the warnings of open_scan, and those that an earlier run of the job has stored.
  bool strict = false;
};

}  // namespace ctrecon
#pragma GCC visibility pop
