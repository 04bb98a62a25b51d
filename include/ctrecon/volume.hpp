#pragma once

#include <filesystem>

#include "ctrecon/array.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

struct Volume {
  Grid grid;
  Array values;
};

/// Reads a whole volume, from a file or a folder in any format that ctrecon writes. A volume in Hounsfield
/// units keeps them. Throws InputError.
Volume read_volume(const std::filesystem::path& path);

/// Writes values in 1/mm, from the host or a GPU, in the format that the output's name asks for.
void write_volume(const Grid& grid, ConstArrayView values, const Output& output,
                  const NoticeCallback& on_notice = {});

/// A box of a volume's voxels.
struct VoxelRegion {
  IndexRange x{};
  IndexRange y{};
  IndexRange z{};
};

struct ConvertVolumeOptions {
  VoxelRegion region{};
  /// Replaces each cube of the region with this many voxels a side by its mean. Voxels that fill no cube are left
  /// out. Neither `region` nor `bin` moves a voxel from its place.
  Index bin = 1;
  /// Gives the output the type of the volume, in place of Output::voxels.type.
  bool keep_type = false;
  /// Caps the buffers, in bytes. By default they may take half of the memory.
  Index host_memory = 0;
  NoticeCallback on_notice{};
  ProgressCallback on_progress{};
};

/// Streams a volume of any size into another format, type or window. The result keeps the volume's units and
/// warnings. Unless the output has a window, an integer volume keeps its window in any integer type that has as
/// many levels or more. If the output has a preview but no path, only the preview is drawn. Throws InputError.
Outcome convert_volume(const std::filesystem::path& volume, const Output& output,
                       const ConvertVolumeOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
