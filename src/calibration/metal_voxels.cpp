#include "calibration/metal_voxels.hpp"

#include "base/float_math.hpp"

namespace ctrecon {
namespace {

std::uint8_t smaller_byte(std::uint8_t a, std::uint8_t b) { return a < b ? a : b; }

/// Calls filter(lines, length, stride, width, buffer) so that it covers a volume once along each axis. It gets
/// `width` neighbouring lines of `length` voxels, which lie `stride` apart, and a buffer that it may resize.
template <class Value, class Filter>
void along_each_axis(Value* values, const Shape& shape, const Filter& filter) {
  const Index columns = shape[2];
  const Index slice = shape[1] * columns;
#pragma omp parallel num_threads(host_threads())
  {
    std::vector<Value> buffer;
#pragma omp for
    for (Index row = 0; row < shape[0] * shape[1]; ++row) filter(values + row * columns, columns, 1, 1, buffer);
#pragma omp for
    for (Index z = 0; z < shape[0]; ++z) filter(values + z * slice, shape[1], columns, columns, buffer);
#pragma omp for
    for (Index y = 0; y < shape[1]; ++y) filter(values + y * columns, shape[0], slice, columns, buffer);
  }
}

/// Filters a volume in place, along each axis in turn. combine(old, step, to, count) must compute `count` voxels at
/// `to` from a copy of them at `old`, in which each voxel's neighbours along the axis lie `step` apart. The voxels
/// at either end of the axis repeat `reach` times beyond it.
template <class Value, class Combine>
void filter_each_axis(Value* values, const Shape& shape, Index reach, const Combine& combine) {
  along_each_axis(values, shape,
                  [&](Value* lines, Index length, Index stride, Index width, std::vector<Value>& old) {
                    old.resize((length + 2 * reach) * width);
                    // Lines that fill one piece of memory are filtered as one long run.
                    const Index runs = stride == width ? 1 : length;
                    const Index run = length / runs * width;
                    Value* const first = &old[reach * width];
                    for (Index i = 0; i < runs; ++i) std::copy_n(lines + i * stride, run, first + i * width);
                    for (Index i = 0; i < reach; ++i) {
                      std::copy_n(lines, width, &old[i * width]);
                      std::copy_n(lines + (length - 1) * stride, width, first + (length + i) * width);
                    }
                    for (Index i = 0; i < runs; ++i) combine(first + i * width, width, lines + i * stride, run);
                  });
}

/// Clears the voxels of a slice that can be reached from its border through voxels that are set.
void clear_from_border(std::uint8_t* slice, Index rows, Index columns) {
  std::vector<Index> pending;
  const auto reach = [&](Index x, Index y) {
    if (x < 0 || y < 0 || x >= columns || y >= rows || slice[y * columns + x] == 0) return;
    slice[y * columns + x] = 0;
    pending.push_back(y * columns + x);
  };
  for (Index x = 0; x < columns; ++x)
    for (const Index y : {Index{0}, rows - 1}) reach(x, y);
  for (Index y = 0; y < rows; ++y)
    for (const Index x : {Index{0}, columns - 1}) reach(x, y);
  while (!pending.empty()) {
    const Index x = pending.back() % columns;
    const Index y = pending.back() / columns;
    pending.pop_back();
    for (const Index step : {-1, 1}) {
      reach(x + step, y);
      reach(x, y + step);
    }
  }
}

}  // namespace

Box widened(const Box& box, Index margin, const Box& limit) {
  const auto wider = [&](Range range) { return Range{range.begin - margin, range.end + margin}; };
  return intersection({wider(box.x), wider(box.y), wider(box.z)}, limit);
}

Array cropped(const Array& volume, const Box& box) {
  Array part(shape_of(box));
  copy_region(box, sizeof(float), volume.data(), whole(volume.shape()), part.data(), box);
  return part;
}

void smooth_volume(Array& volume, float side) {
  filter_each_axis(volume.data(), volume.shape(), 1, [side](const float* old, Index step, float* to, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) to[i] = side * (old[i - step] + old[i + step]) + (1 - 2 * side) * old[i];
  });
}

void dilate_volume(Array& volume) {
  filter_each_axis(volume.data(), volume.shape(), 1, [](const float* old, Index step, float* to, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) to[i] = greater(greater(old[i - step], old[i + step]), old[i]);
  });
}

VoxelBytes squared_distances(const VoxelBytes& mask, const Shape& shape) {
  constexpr Index kReach = 15;
  VoxelBytes squares(mask.size());
  std::transform(mask.begin(), mask.end(), squares.begin(), [](std::uint8_t set) { return set != 0 ? 0 : 255; });
  filter_each_axis(
      squares.data(), shape, kReach, [](const std::uint8_t* old, Index step, std::uint8_t* to, Index count) {
        for (Index distance = 1; distance <= kReach; ++distance) {
          const auto square = static_cast<std::uint8_t>(distance * distance);
          const auto most = static_cast<std::uint8_t>(255 - square);
#pragma omp simd
          for (Index i = 0; i < count; ++i) {
            const std::uint8_t nearer = smaller_byte(old[i - distance * step], old[i + distance * step]);
            to[i] = smaller_byte(to[i], static_cast<std::uint8_t>(smaller_byte(nearer, most) + square));
          }
        }
      });
  return squares;
}

VoxelBytes holes_in(const VoxelBytes& mask, const Shape& shape) {
  VoxelBytes holes(mask.size());
  std::transform(mask.begin(), mask.end(), holes.begin(), [](std::uint8_t set) { return set != 0 ? 0 : 1; });
#pragma omp parallel for num_threads(host_threads())
  for (Index z = 0; z < shape[0]; ++z) clear_from_border(&holes[z * shape[1] * shape[2]], shape[1], shape[2]);
  return holes;
}

}  // namespace ctrecon
