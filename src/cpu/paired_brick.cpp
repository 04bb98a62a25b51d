#include "cpu/paired_brick.hpp"

#include "projectors/paired_layout.hpp"

namespace ctrecon::cpu {
namespace {

/// Calls use(voxel, its copy in its own pair, its copy in the pair before) for each voxel of the brick.
template <class Value, class Use>
void for_each_voxel(const PairedBrick& brick, const Block<Value>& voxels, Use use) {
  constexpr int kFloatsPerCacheLine = 16;
  Index strides[3];  // in the brick, along x, y and z
  strides[brick.axis] = 2 * Index{brick.slice_pairs()};
  strides[across(brick.axis, 0)] = 2 * Index{brick.line_pairs()};
  strides[across(brick.axis, 1)] = 2;
  const Index to_other_copy = 1 - strides[across(brick.axis, 0)];
  // The middle loop runs along k, so that each cache line of the brick is finished while it is in the L1 cache.
  const int middle = across(brick.axis, 1);
  const int outer = 3 - middle;
  const int width = voxels.size[0];
  for (int plane = 0; plane < voxels.size[outer]; ++plane) {
    for (int k = 0; k < voxels.size[middle]; ++k) {
      Value* const line = voxels.values + plane * voxels.stride[outer] + k * voxels.stride[middle];
      // The hardware does not prefetch such short lines.
      for (int x = 0; x < width && plane + 1 < voxels.size[outer]; x += kFloatsPerCacheLine)
        __builtin_prefetch(line + voxels.stride[outer] + x, 0, 2);
      float* const pairs = brick.pair(0, 0, k) + plane * strides[outer];
      for (int x = 0; x < width; ++x) use(line[x], pairs[x * strides[0]], pairs[x * strides[0] + to_other_copy]);
    }
  }
}

}  // namespace

PairedBrick::PairedBrick(float* storage, const Box& voxels, int main_axis) : values(storage), axis(main_axis) {
  const Block<float> turned = Block<float>(storage, voxels, voxels).along(axis);
  std::ranges::copy(turned.first, first);
  std::ranges::copy(turned.size, size);
  std::fill_n(storage, paired_floats({size[0], size[1], size[2]}), 0.0F);
}

void PairedBrick::copy_from(const Block<const float>& voxels) const {
  for_each_voxel(*this, voxels, [](float voxel, float& own, float& other) { own = other = voxel; });
}

void PairedBrick::add_to(const Block<float>& voxels) const {
  for_each_voxel(*this, voxels, [](float& voxel, float own, float other) { voxel += own + other; });
}

}  // namespace ctrecon::cpu
