#pragma once

#include "ctrecon/array.hpp"
#include "engine/streams.hpp"

namespace ctrecon::reference {

/// Returns white noise from 0.5 to 1.5 that depends only on the pixel's indices. It is never zero, so a lost pixel
/// changes the result. It is not smooth, so a misplaced pixel changes the result too.
float noise(Index view, Index row, Index column);

/// Returns noise() shifted to -0.5 to 0.5. It is for sums along rays, in which a mean would hide an error.
inline float centered_noise(Index z, Index y, Index x) { return noise(z, y, x) - 1; }

/// Fills the array with noise() shifted to `mean`, using all cores. The array may be on a GPU.
void fill_with_noise(ArrayView array, float mean = 1);

Array noise_array(const Shape& shape, float mean = 1);

/// A source of noise() for a scan of any size. It computes the values as they are read, and so needs no memory.
class NoiseSource final : public Source {
 public:
  explicit NoiseSource(float mean = 1) : mean_(mean) {}
  Storage storage() const override { return {.parallel = true}; }
  void read(const Box& box, void* samples) const override;

 private:
  float mean_;
};

}  // namespace ctrecon::reference
