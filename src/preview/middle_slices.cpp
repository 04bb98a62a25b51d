#include "preview/middle_slices.hpp"

namespace ctrecon {
namespace {

constexpr Index kMaxSamplesPerSide = 1024;

Slice middle_slice(const GridSize& size, int across, int up, int normal) {
  const auto subsampled = [&](int axis) {
    const Index stride = ceil_div(size[axis], kMaxSamplesPerSide);
    return Slice::Axis{axis, stride, ceil_div(size[axis], stride)};
  };
  Slice slice{subsampled(across), subsampled(up), normal, size[normal] / 2};
  slice.values.resize(slice.across.count * slice.up.count);
  return slice;
}

/// Copies the samples of `slice` that lie in `box`.
void copy_samples(Slice& slice, const Box& box, const float* values) {
  const std::array ranges{box.x, box.y, box.z};
  if (!ranges[slice.normal].contains(slice.index)) return;
  const auto samples = [&](const Slice::Axis& line) {
    return Range{ceil_div(ranges[line.axis].begin, line.stride), ceil_div(ranges[line.axis].end, line.stride)};
  };
  const Range rows = samples(slice.up);
  const Range columns = samples(slice.across);
  std::array<Index, 3> voxel{};
  voxel[slice.normal] = slice.index;
  for (Index row = rows.begin; row < rows.end; ++row) {
    voxel[slice.up.axis] = row * slice.up.stride;
    for (Index column = columns.begin; column < columns.end; ++column) {
      voxel[slice.across.axis] = column * slice.across.stride;
      slice.values[row * slice.across.count + column] = values[box.offset(voxel[0], voxel[1], voxel[2])];
    }
  }
}

}  // namespace

MiddleSlices::MiddleSlices(const Grid& grid)
    : grid_(grid),
      slices_{middle_slice(grid.size(), 0, 1, 2), middle_slice(grid.size(), 0, 2, 1),
              middle_slice(grid.size(), 1, 2, 0)} {}

Storage MiddleSlices::storage() const {
  Storage storage = next_ != nullptr ? next_->storage() : Storage{.parallel = true};
  // A GPU must not write in place, because every box has to pass through write().
  storage.gpu.reset();
  for (const Slice& slice : slices_) storage.host_bytes += std::ssize(slice.values) * kFloatBytes;
  return storage;
}

void MiddleSlices::write(const Box& box, const float* values) {
  if (next_ != nullptr) next_->write(box, values);
  sample(box, values);
}

void MiddleSlices::sample(const Box& box, const float* values) {
  for (Slice& slice : slices_) copy_samples(slice, box, values);
}

}  // namespace ctrecon
