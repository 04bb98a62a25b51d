#include "reference/noise.hpp"

#include <cstdint>

namespace ctrecon::reference {

float noise(Index view, Index row, Index column) {
  // The mixing steps of SplitMix64, on the three indices side by side.
  auto bits = static_cast<std::uint64_t>((view << 42 | row << 21 | column) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return 0.5F + static_cast<float>(static_cast<int>(bits >> 44)) * 0x1p-20F;
}

void NoiseSource::read(const Box& box, void* samples) const {
  auto* value = static_cast<float*>(samples);
  for (Index view = box.z.begin; view < box.z.end; ++view) {
    for (Index row = box.y.begin; row < box.y.end; ++row) {
      for (Index column = box.x.begin; column < box.x.end; ++column) *value++ = noise(view, row, column);
    }
  }
}

void fill_with_noise(const Box& box, float* values) {
#pragma omp parallel for
  for (Index view = box.z.begin; view < box.z.end; ++view) {
    const Box frame{box.x, box.y, {view, view + 1}};
    NoiseSource().read(frame, values + box.offset(frame));
  }
}

Array noise_array(const Shape& shape) {
  Array array(shape);
  fill_with_noise(whole(shape), array.data());
  return array;
}

}  // namespace ctrecon::reference
