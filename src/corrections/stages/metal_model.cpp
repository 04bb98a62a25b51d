#include "corrections/stages/metal_model.hpp"

#include <cstring>

#include "geometry/grid_frame.hpp"

namespace ctrecon {
namespace {

constexpr Index kVoxelsPerFloat = sizeof(float);

Shape packed_shape(const Box& box) { return {box.z.size(), box.y.size(), ceil_div(box.x.size(), kVoxelsPerFloat)}; }

/// Returns the indices that a place in mm has among the voxels of a grid.
Eigen::Array3d indices_in(const Grid& grid, const Eigen::Vector3d& place) {
  return (grid.axes().transpose() * (place - grid.position(0, 0, 0))).array() / grid.voxel_size().array();
}

}  // namespace

ByteTable::ByteTable(const Box& box) : box(box), table(packed_shape(box)) {}

ByteTable::ByteTable(const Box& box, const std::vector<std::uint8_t>& bytes) : box(box) {
  const Shape shape = packed_shape(box);
  std::vector<float> packed(whole(shape).count());
  for (Index row = 0; row < shape[0] * shape[1]; ++row)
    std::memcpy(&packed[row * shape[2]], &bytes[row * box.x.size()], box.x.size());
  table = Table(shape, std::move(packed));
}

ByteVolume ByteTable::volume(const float* values, const Grid& grid) const {
  return {reinterpret_cast<const unsigned char*>(values),
          static_cast<int>(table.shape()[2] * kVoxelsPerFloat),
          {static_cast<int>(box.x.begin), static_cast<int>(box.y.begin), static_cast<int>(box.z.begin)},
          {static_cast<int>(box.x.size()), static_cast<int>(box.y.size()), static_cast<int>(box.z.size())},
          box.z.begin == 0,
          box.z.end == grid.size().z()};
}

MetalShape MetalModel::shape(const float* distances, const float* fillings, const float* densities) const {
  // Steeper edges than these would show the facets of the coarse voxels.
  constexpr Index kMostSharpness = 4;
  return {distance.volume(distances, grid), filling.volume(fillings, grid).values,
          density.volume(densities, grid).values, static_cast<float>(std::min(bin, kMostSharpness))};
}

Box voxels_near_metal(const MetalModel& model, const Grid& grid) {
  const Box& box = model.distance.box;
  const Eigen::Vector3d half = model.grid.voxel_size() / 2;
  const Eigen::AlignedBox3d metal =
      in_frame_of(grid, Eigen::AlignedBox3d(model.grid.position(box.x.begin, box.y.begin, box.z.begin) - half,
                                            model.grid.position(box.x.end, box.y.end, box.z.end) - half));
  const Grid upright = unrotated(grid);
  const Eigen::Array3d size = grid.size().cast<double>();
  const Eigen::Array3d low = indices_in(upright, metal.min());
  const Eigen::Array3d high = indices_in(upright, metal.max());
  const GridSize begin = low.ceil().max(0).min(size).cast<Index>();
  const GridSize end = high.ceil().max(0).min(size).cast<Index>();
  return {{begin.x(), end.x()}, {begin.y(), end.y()}, {begin.z(), end.z()}};
}

void add_metal(const MetalModel& model, const Grid& grid, const Box& box, float* values) {
  const Box near = intersection(voxels_near_metal(model, grid), box);
  const MetalShape metal = model.shape(model.distance.table.values().data(), model.filling.table.values().data(),
                                       model.density.table.values().data());
  // A row of the grid is a ray through the model.
  const Eigen::Vector3d along = grid.voxel_size().x() * grid.axes().col(0).cwiseQuotient(model.grid.voxel_size());
  const Eigen::Vector3f direction = along.normalized().cast<float>();
  const auto step = static_cast<float>(along.norm());
  const auto unit = static_cast<float>(model.density_unit);
  for (Index z = near.z.begin; z < near.z.end; ++z) {
    for (Index y = near.y.begin; y < near.y.end; ++y) {
      const Eigen::Array3f start = indices_in(model.grid, grid.position(0, y, z)).cast<float>();
      metal.sample({{start.x(), start.y(), start.z()}, {direction.x(), direction.y(), direction.z()}, 0}, step,
                   static_cast<int>(near.x.begin), static_cast<int>(near.x.end - 1),
                   [&](int x, float density) { values[box.offset(x, y, z)] += unit * density; });
    }
  }
}

}  // namespace ctrecon
