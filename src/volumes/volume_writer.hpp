#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "base/json.hpp"
#include "base/sample_type.hpp"
#include "ctrecon/output.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

enum class VolumeFormat { hdf5, tiff_stack, big_tiff, nrrd };

/// By the name's ending, in any case. Unknown ones are HDF5.
VolumeFormat format_of(const std::filesystem::path& path);

inline constexpr double kLargestUint16 = 65535;

/// What one step of uint16 is worth.
inline double step_of(const VoxelWindow& window) { return (window.high - window.low) / kLargestUint16; }

inline void decode(const std::vector<std::uint16_t>& voxels, const VoxelWindow& window, float* values) {
  std::ranges::transform(voxels, values, [low = window.low, step = step_of(window)](double level) {
    return static_cast<float>(low + level * step);
  });
}

/// All that a format records beside the voxels.
struct VolumeHeader {
  SampleType type() const { return window ? SampleType::uint16 : SampleType::float32; }
  Index slice_bytes() const { return shape[1] * shape[2] * size_of(type()); }

  Shape shape{};
  /// Each is x, y, z, in mm. The origin is the center of the first voxel.
  std::array<double, 3> voxel_size{};
  std::array<double, 3> origin{};
  const char* units = "";
  /// The job's record, which says how the volume was made.
  Json settings{};
  std::optional<VoxelWindow> window{};
};

/// Takes slices, and lets a later run take them up. Making one claims its name, and throws InputError if that
/// cannot be had. It keeps what an earlier run left, until that is cleared.
class SliceFile {
 public:
  virtual ~SliceFile() = default;

  /// Throws InputError unless the disk has room for so many bytes. Call it while the file is empty.
  virtual void check_space(Index bytes) const = 0;
  /// Writes all but the voxels, and claims their space.
  virtual void lay_out(const VolumeHeader& header) = 0;
  /// Voxels of the header's type, from any thread. A compressed file takes only whole chunks.
  virtual void write(const Box& box, const void* voxels) = 0;

  virtual bool is_resumable() const { return true; }
  /// The one at whose end the finished slices are recorded.
  virtual const PosixFile& record_file() const = 0;
  /// Before the commit. The record starts at that offset.
  virtual void drop_record(Index offset) { record_file().resize(offset); }
  /// Whether the other files of a leftover are still there.
  virtual bool is_intact(Range /*slices*/) const { return true; }
  /// Empties a leftover.
  virtual void clear() = 0;
  /// From now on it outlasts a failure. Any thread may call it.
  virtual void keep() = 0;
  /// Of the first voxel, as lay_out chose it.
  virtual Index voxels_offset() const = 0;
  /// In place of lay_out, for a leftover.
  virtual void take_up(const VolumeHeader& header, Index voxels_offset) = 0;
  virtual void read(const Box& box, void* voxels) const = 0;
  /// These wait until all but the voxels, or those slices, are on the disk. Others may write meanwhile.
  virtual void sync_layout() const = 0;
  virtual void sync(Range slices) const = 0;
};

/// One format's output in the making.
class VolumeWriter : public SliceFile {
 public:
  /// Gives it its name. Returns the seconds spent waiting for the disk.
  virtual double commit() = 0;
};

inline constexpr Index kChunkVoxels = Index{1} << 18;

/// A chunk is so many whole rows of one slice: about a megabyte.
inline Index chunk_rows(const Shape& shape) {
  return ceil_div(shape[1], ceil_div(shape[1], std::max<Index>(kChunkVoxels / shape[2], 1)));
}

class Grid;
using Paths = std::vector<std::filesystem::path>;

std::unique_ptr<VolumeWriter> make_hdf5_volume(const Grid& grid, const Output& output, const Paths& inputs);
std::unique_ptr<VolumeWriter> make_tiff_stack(const Output& output, const Paths& inputs);
std::unique_ptr<VolumeWriter> make_big_tiff(const Output& output, const Paths& inputs);
std::unique_ptr<VolumeWriter> make_nrrd(const Output& output, const Paths& inputs);

}  // namespace ctrecon
