#pragma once

// The interface through which voxels reach a volume file, whatever its format.

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/box.hpp"
#include "base/json.hpp"
#include "base/stop_token.hpp"
#include "files/posix_file.hpp"
#include "volumes/voxel_encoding.hpp"

namespace ctrecon {

using Paths = std::vector<std::filesystem::path>;

/// The directions in which the indices x, y and z grow, and the center of the first voxel in mm.
struct VoxelPlacement {
  std::array<std::array<double, 3>, 3> directions{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  std::array<double, 3> origin{};
};

/// Everything that a format stores besides the voxels.
struct VolumeHeader {
  Index slice_bytes() const { return shape[1] * shape[2] * voxel_bytes(type); }
  /// Returns where the voxels lie in the object's frame.
  VoxelPlacement placement() const { return rotated.value_or(VoxelPlacement{.origin = origin}); }

  Shape shape{};
  /// The voxel size and the origin are x, y, z in mm. The origin is the center of the first voxel before any
  /// rotation.
  std::array<double, 3> voxel_size{};
  std::array<double, 3> origin{};
  /// The units of the values, such as "1/mm".
  const char* units = "";
  /// The job's record, which says how the volume was made.
  Json settings = Json::value_t::null;
  VoxelType type = VoxelType::float32;
  /// Is set if the type needs a window.
  std::optional<VoxelWindow> window{};
  /// See Grid::rotation().
  std::array<double, 3> rotation{};
  /// Is set if the grid is rotated.
  std::optional<VoxelPlacement> rotated{};
};

/// Stores slices in such a way that a later run can continue an interrupted one.
///
/// The constructor locks the output's name, and throws InputError if it cannot. It leaves the work of an earlier
/// run in place. The caller then either discards that work with clear() and starts with lay_out(), or continues it
/// with resume(). The destructor deletes the work unless it is kept or committed.
class SliceFile {
 public:
  virtual ~SliceFile() = default;

  /// Throws InputError unless the disk has room for `bytes`. Call it while the file is empty.
  virtual void check_space(Index bytes) const = 0;
  /// Writes everything except the voxels, and reserves disk space for the voxels.
  virtual void lay_out(const VolumeHeader& header) = 0;
  /// Writes voxels of the header's type. Any thread may call it. If the output is compressed, each box is one whole
  /// chunk of chunk_rows() rows.
  virtual void write(const Box& box, const void* voxels) = 0;

  /// Returns false if an interrupted file cannot be continued, so that its progress is not worth recording.
  virtual bool is_resumable() const { return true; }
  /// Returns the file to which the caller appends the list of finished slices.
  virtual const PosixFile& progress_file() const = 0;
  /// Removes the list of finished slices, which starts at byte `offset`. Call it before the commit.
  virtual void drop_progress(Index offset) { progress_file().resize(offset); }
  /// Returns false if an earlier run's work has lost a file that it needs. `slices` are all the slices of that
  /// work.
  virtual bool is_intact(Range /*slices*/) const { return true; }
  /// Discards the work of an earlier run.
  virtual void clear() = 0;
  /// Keeps the destructor from deleting the work, so that it outlasts a failure. Any thread may call it.
  virtual void keep() = 0;
  /// Returns the byte offset that lay_out() chose for the first voxel.
  virtual Index voxels_offset() const = 0;
  /// Continues the work of an earlier run, whose voxels_offset() was `voxels_offset`. It replaces lay_out().
  virtual void resume(const VolumeHeader& header, Index voxels_offset) = 0;
  /// Reads back voxels that this run or an earlier one has written.
  virtual void read(const Box& box, void* voxels) const = 0;
  /// Waits until everything that lay_out() wrote is on the disk. Other threads may write meanwhile.
  virtual void sync_layout() const = 0;
  /// Waits until the voxels of `slices` are on the disk. Other threads may write meanwhile.
  virtual void sync(Range slices) const = 0;

  // The rest is for a file that gathers voxels in memory, and writes them later on threads of its own.

  /// Tells the file how much memory it should take at most. Call it before lay_out() or resume().
  virtual void limit_memory(Index /*bytes*/) {}
  /// Returns the most memory that the file takes. Call it after lay_out() or resume().
  virtual Index host_bytes() const { return 0; }
  /// Returns the depth of the layers, counted from the volume's slice 0, that the file can keep only whole.
  virtual Index layer_slices() const { return 1; }
  /// Waits until the kernel has the voxels of `slices`, whose layers must have been written in full.
  virtual void flush(Range /*slices*/) const {}
  /// Returns false if a run of whole layers that an earlier run or a shard has finished has lost one of its files.
  virtual bool holds(Range /*finished*/) const { return true; }
  /// Reads back from such runs what it needs in order to go on. Call it before write().
  virtual void take_over(const std::vector<Range>& /*finished*/, const StopToken& /*stop*/) {}
};

/// Writes a whole volume in one format, under a temporary name until it is committed.
class VolumeWriter : public SliceFile {
 public:
  /// Replaces the job's record. Call it after drop_progress(), with a header that differs from the first only in
  /// its record. Returns false, and changes nothing, if the record has grown by more than the format has room for.
  virtual bool replace_record(const VolumeHeader& header) = 0;
  /// Gives the volume its final name. Returns the seconds spent waiting for the disk.
  virtual double commit() = 0;
};

/// The bytes that a format with the record in front of the voxels keeps free, for warnings that come late.
inline constexpr Index kSpareRecordBytes = 4 * kPageBytes;

/// The number of voxels that a chunk aims for, which is 1 MiB of float32.
inline constexpr Index kChunkVoxels = Index{1} << 18;

/// Returns the number of rows in a chunk. A chunk is a band of whole rows of one slice, and the bands of a slice
/// are about equally high.
inline Index chunk_rows(const Shape& shape) {
  return ceil_div(shape[1], ceil_div(shape[1], std::max<Index>(kChunkVoxels / shape[2], 1)));
}

}  // namespace ctrecon
