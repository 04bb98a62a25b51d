#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "corrections/stages/metal_rays.hpp"
#include "corrections/stages/table.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {

class Stage;

/// A box of a grid with one byte for each voxel. The table holds four voxels of a row in each float.
struct ByteTable {
  ByteTable() = default;
  /// Makes a table that has only a shape.
  explicit ByteTable(const Box& box);
  /// `bytes` is a dense array that holds only the box.
  ByteTable(const Box& box, const std::vector<std::uint8_t>& bytes);

  /// Returns the form that row functions take. `values` are those of the table, or a copy of them on a device.
  ByteVolume volume(const float* values, const Grid& grid) const;

  Box box{};
  Table table;
};

/// A coarse model of an object with metal. MetalShape describes `distance`, `filling` and `density`.
struct MetalModel {
  /// This grid is not rotated.
  Grid grid;
  /// A voxel of the grid is about as large as so many pixels of the scan, in its rows and in its columns.
  Index bin = 1;
  ByteTable distance{};
  ByteTable filling{};
  ByteTable density{};
  /// The object without its metal and without streaks. If it is empty, the stage interpolates the line integrals
  /// themselves.
  ByteTable prior{};
  /// The attenuations that a byte of 1 stands for, in 1/mm.
  double density_unit = 0;
  double prior_unit = 0;
  /// The attenuation of the object's main material, in 1/mm.
  double bulk = 0;
  /// The trace holds the rays that come within so many voxels of the middle of a voxel of metal.
  double margin = 0;

  /// The arguments are the values of the tables of those names, or copies of them on a device.
  MetalShape shape(const float* distances, const float* fillings, const float* densities) const;
};

/// Says how the metal returns after its trace has been interpolated.
enum class MetalReturn {
  /// The stage adds the metal's projection, so that the line integrals describe the whole object. That projection
  /// has to be smooth, so the metal comes out blurred.
  in_projections,
  /// The stage leaves the metal out, and add_metal() must add it to the finished voxels. It then stays sharp, and
  /// cannot cause aliasing or cone-beam artifacts.
  in_voxels,
};

/// Returns the stage that reduces metal artifacts in a scan with this geometry.
std::shared_ptr<const Stage> metal_stage(const MetalModel& model, const Geometry& geometry,
                                         MetalReturn metal_return);

/// Returns the voxels of a grid to which add_metal() may add something.
Box voxels_near_metal(const MetalModel& model, const Grid& grid);

/// Adds the metal to `values`, a dense array that holds only `box` of the grid.
void add_metal(const MetalModel& model, const Grid& grid, const Box& box, float* values);

}  // namespace ctrecon
