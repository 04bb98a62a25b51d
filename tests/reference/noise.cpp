#include "reference/noise.hpp"

#include <cstdint>

#include "ctrecon/vector.hpp"

namespace ctrecon::reference {

float noise(Index view, Index row, Index column) {
  // The three indices are packed into one word, and mixed with the steps of SplitMix64.
  auto bits = static_cast<std::uint64_t>((view << 42 | row << 21 | column) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return 0.5F + static_cast<float>(static_cast<int>(bits >> 44)) * 0x1p-20F;
}

void NoiseSource::read(const Box& box, void* samples) const {
  auto* value = static_cast<float*>(samples);
  for (Index view = box.z.begin; view < box.z.end; ++view) {
    for (Index row = box.y.begin; row < box.y.end; ++row) {
      for (Index column = box.x.begin; column < box.x.end; ++column)
        *value++ = noise(view, row, column) + (mean_ - 1);
    }
  }
}

void fill_with_noise(ArrayView array, float mean) {
  const Box all = whole(array.shape);
  const Index frames_at_once = std::min(ceil_div(Index{1} << 26, all.x.size() * all.y.size()), all.z.size());
  std::optional<Array> staged;
  if (array.memory == Memory::gpu) staged.emplace(Shape{frames_at_once, all.y.size(), all.x.size()});
  for (const Range frames : cut(all.z, frames_at_once)) {
    const ArrayView slab = array.slab(frames.begin, frames.size());
    const ArrayView on_host{staged ? staged->data() : slab.data, slab.shape};
#pragma omp parallel for
    for (Index z = frames.begin; z < frames.end; ++z)
      NoiseSource(mean).read({all.x, all.y, {z, z + 1}}, on_host.slab(z - frames.begin).data);
    assign(slab, on_host);
  }
}

Array noise_array(const Shape& shape, float mean) {
  Array array(shape);
  fill_with_noise(array, mean);
  return array;
}

}  // namespace ctrecon::reference
