#pragma once

#include <memory>
#include <span>

#include "fdk/cpu_layout.hpp"

namespace ctrecon::cpu {

/// Convolves kCpuTransformRows rows at once, circularly, by FFT. Each thread needs its own. Only the constructor
/// allocates.
class Convolver {
 public:
  explicit Convolver(std::span<const float> spectrum);
  Convolver(Convolver&& other) noexcept;
  ~Convolver();

  /// Returns the buffer for the input, as [row][column]. filter() overwrites it.
  std::span<float> rows();
  /// Copies rows() to columns().
  void transpose();
  /// Filters columns() in place.
  void filter();
  /// Returns the output, as [column][row].
  std::span<const float> columns() const;

 private:
  struct Transform;
  std::unique_ptr<Transform> transform_;
  std::span<const float> spectrum_;
};

}  // namespace ctrecon::cpu
