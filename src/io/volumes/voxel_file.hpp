#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "base/sample_type.hpp"
#include "ctrecon/output.hpp"

namespace ctrecon {

enum class VolumeFormat { hdf5, tiff_stack, big_tiff, nrrd };

/// By the name's ending, in any case. Unknown ones are HDF5.
VolumeFormat format_of(const std::filesystem::path& path);

inline constexpr double kLargestUint16 = 65535;

/// What one step of uint16 is worth.
inline double step_of(const VoxelWindow& window) { return (window.high - window.low) / kLargestUint16; }

/// All that a format records beside the voxels.
struct VolumeHeader {
  SampleType type() const { return window ? SampleType::uint16 : SampleType::float32; }
  Index slice_bytes() const { return shape[1] * shape[2] * size_of(type()); }

  Shape shape{};
  /// Each is x, y, z, in mm. The origin is the center of the first voxel.
  std::array<double, 3> voxel_size{};
  std::array<double, 3> origin{};
  const char* units = "";
  std::string settings_json{};
  std::optional<VoxelWindow> window{};
};

/// One format's output in the making. Making one claims its name, and throws InputError if that cannot be had.
class VoxelFile {
 public:
  virtual ~VoxelFile() = default;

  /// Throws InputError unless the disk has room for so many bytes.
  virtual void check_space(Index bytes) const = 0;
  /// Writes all but the voxels, and claims their space.
  virtual void lay_out(const VolumeHeader& header) = 0;
  /// Voxels of the header's type, from any thread. A compressed file takes only whole chunks.
  virtual void write(const Box& box, const void* voxels) = 0;
  /// Gives it its name. Returns the seconds spent waiting for the disk.
  virtual double commit() = 0;
};

/// A chunk is so many whole rows of one slice: about a megabyte.
inline Index chunk_rows(const Shape& shape) {
  return ceil_div(shape[1], ceil_div(shape[1], std::max<Index>((Index{1} << 18) / shape[2], 1)));
}

class Grid;
using Paths = std::vector<std::filesystem::path>;

std::unique_ptr<VoxelFile> make_hdf5_volume(const Grid& grid, const Output& output, const Paths& inputs);
std::unique_ptr<VoxelFile> make_tiff_stack(const Output& output, const Paths& inputs);
std::unique_ptr<VoxelFile> make_big_tiff(const Output& output, const Paths& inputs);
std::unique_ptr<VoxelFile> make_nrrd(const Output& output, const Paths& inputs);

}  // namespace ctrecon
