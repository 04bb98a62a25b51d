#pragma once

#include <filesystem>
#include <optional>

#include "ctrecon/array.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class VoxelType { float32, uint16, uint8 };

/// The version of the OME-Zarr specification. Version 0.4 is stored as Zarr 2, and 0.5 as Zarr 3.
enum class ZarrVersion { v0_4, v0_5 };

/// The values that the lowest and the highest level of an integer type stand for.
struct VoxelWindow {
  double low = 0;
  double high = 1;
};

/// Says how a volume's voxels are stored. An output that is not a volume ignores it.
struct VoxelEncoding {
  VoxelType type = VoxelType::float32;
  /// The window of an integer type. By default it reaches from the least value to the greatest.
  std::optional<VoxelWindow> window{};
  /// Compresses an HDF5 volume without loss. OME-Zarr is always compressed.
  bool compress = false;
  /// If one of these two fields is true, that end of `window` is a percentile of the volume's values, from 0 to
  /// 100.
  bool low_is_percentile = false;
  bool high_is_percentile = false;
  ZarrVersion zarr_version = ZarrVersion::v0_4;
};

/// A shard is one of several processes that share a job. The shards need nothing but a common file system.
struct Shard {
  /// The index counts from 0.
  Index index = 0;
  Index count = 1;
};

/// Names a file to write. The file appears under its name only when it is complete, and until then it is
/// `path`.partial. The name of a volume chooses its format: .tif or .tiff is a BigTIFF, .nrrd is NRRD, .mha or .mhd
/// is MetaImage, .vgi is for VGSTUDIO, .ome.zarr is OME-Zarr, .dcm/ is a DICOM series, any other name with a last
/// slash is a folder of TIFF slices, and all else is HDF5.
struct Output {
  std::filesystem::path path{};
  bool overwrite = false;
  /// Makes the job wait until the file is on the disk.
  bool sync = true;
  VoxelEncoding voxels{};
  /// If this path is not empty, it gets a PNG picture of three orthogonal slices of a volume. If `path` is empty,
  /// only the picture is written.
  std::filesystem::path preview{};
  /// Continues an interrupted run of the same job, or starts the job, or returns at once if the job is done. The
  /// work of another job is refused, unless `overwrite` is set. The option applies to convert_volume, and to
  /// fdk_to_file and iterate_to_file if their scan lies in files.
  bool resume = false;
  /// Makes fdk_to_file or convert_volume compute only this share of the slices. The last shard to finish completes
  /// the output. A count above 1 implies `resume`.
  Shard shard{};
  /// Any notice that starts with "warning: " fails the job with InputError, and no output appears. That includes
  /// the warnings of open_scan, and those that an earlier run of the job has stored.
  bool strict = false;
  /// The values that are black and white in the preview, or in the sheet of a sweep. Only the fields `window`,
  /// `low_is_percentile` and `high_is_percentile` apply. Percentiles refer to the values that the picture shows,
  /// without masked voxels.
  VoxelEncoding preview_window{};
};

}  // namespace ctrecon
#pragma GCC visibility pop
