#pragma once

#include <memory>
#include <span>

#include "fdk/cpu_layout.hpp"

namespace ctrecon::cpu {

/// One thread's circular convolution of kCpuTransformRows rows at once. Only its constructor allocates.
class Convolver {
 public:
  explicit Convolver(std::span<const float> spectrum);
  Convolver(Convolver&& other) noexcept;
  ~Convolver();

  /// The input, as [row][column]. filter() overwrites it.
  std::span<float> rows();
  /// Copies rows() to columns().
  void transpose();
  /// Filters columns() in place.
  void filter();
  /// The output, as [column][row].
  std::span<const float> columns() const;

 private:
  struct Transform;
  std::unique_ptr<Transform> transform_;
  std::span<const float> spectrum_;
};

}  // namespace ctrecon::cpu
