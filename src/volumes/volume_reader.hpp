#pragma once

#include <string>

#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "files/hdf5/frame_stack.hpp"

namespace ctrecon {

/// The names within an HDF5 volume file.
namespace volume_paths {

inline constexpr const char* kGroup = "/volume";
inline constexpr const char* kData = "/volume/data";
inline constexpr const char* kSettings = "/settings";
inline constexpr const char* kElementSize = "element_size_um";
inline constexpr const char* kWindow = "window";
inline constexpr std::array<const char*, 3> kAxisNames = {"x", "y", "z"};

inline std::string axis_path(int axis) { return std::string(kGroup) + "/" + kAxisNames[axis]; }

}  // namespace volume_paths

inline constexpr const char* kAttenuationUnits = "1/mm";

/// The grid of a volume file. Throws InputError unless its axes are even, increasing, and fit its data.
Grid read_grid(const hdf5::Reader& file);

/// What its uint16 voxels stand for, if they are that and it is recorded.
std::optional<VoxelWindow> read_window(const hdf5::Dataset& data);

/// An HDF5 volume file as a job's input. Opening it reads no voxels.
class VolumeReader final : public Source {
 public:
  /// Throws InputError unless its voxels can be read, as attenuation in 1/mm.
  explicit VolumeReader(const std::filesystem::path& path);

  const Grid& grid() const { return grid_; }
  /// Every file that holds a part of it.
  std::vector<std::filesystem::path> files() const;

  Storage storage() const override;
  void read(const Box& box, void* samples) const override;

 private:
  hdf5::Reader file_;
  Grid grid_;
  FrameStack voxels_;
  std::optional<VoxelWindow> window_;
};

}  // namespace ctrecon
