#pragma once

#include "ctrecon/array.hpp"
#include "engine/streams.hpp"

namespace ctrecon::reference {

/// White noise from 0.5 to 1.5 that depends on the pixel alone. It is nowhere zero, so a lost pixel shows, and
/// nowhere smooth, so a misplaced one does.
float noise(Index view, Index row, Index column);

/// Fills a dense array that holds the box, on all cores.
void fill_with_noise(const Box& box, float* values);

Array noise_array(const Shape& shape);

/// A scan of any size that takes no memory.
class NoiseSource final : public Source {
 public:
  Storage storage() const override { return {.parallel = true}; }
  void read(const Box& box, void* samples) const override;
};

}  // namespace ctrecon::reference
