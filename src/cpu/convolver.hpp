#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

namespace ctrecon::cpu {

/// One thread's circular convolution. The spectrum is real, so the real and the imaginary parts are two rows that
/// do not mix.
class Convolver {
 public:
  explicit Convolver(std::span<const float> spectrum);
  Convolver(Convolver&& other) noexcept;
  ~Convolver();

  std::span<std::complex<float>> rows() { return rows_; }
  /// Filters rows() in place. Allocates nothing.
  void apply();

 private:
  struct Transform;
  std::unique_ptr<Transform> transform_;
  std::span<const float> spectrum_;
  std::vector<std::complex<float>> rows_;
  std::vector<std::complex<float>> frequencies_;
};

}  // namespace ctrecon::cpu
