#pragma once

#include "ctrecon/array.hpp"
#include "engine/streams.hpp"

namespace ctrecon::reference {

/// White noise from 0.5 to 1.5 that depends on the pixel alone. It is nowhere zero, so a lost pixel shows, and
/// nowhere smooth, so a misplaced one does.
float noise(Index view, Index row, Index column);

/// The same from -0.5 to 0.5, for sums along rays, in which a mean would drown an error.
inline float centered_noise(Index z, Index y, Index x) { return noise(z, y, x) - 1; }

/// On all cores. The array may be on a GPU.
void fill_with_noise(ArrayView array, float mean = 1);

Array noise_array(const Shape& shape, float mean = 1);

/// A scan of any size that takes no memory.
class NoiseSource final : public Source {
 public:
  explicit NoiseSource(float mean = 1) : mean_(mean) {}
  Storage storage() const override { return {.parallel = true}; }
  void read(const Box& box, void* samples) const override;

 private:
  float mean_;
};

}  // namespace ctrecon::reference
