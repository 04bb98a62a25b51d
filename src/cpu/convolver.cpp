#include "cpu/convolver.hpp"

#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace ctrecon::cpu {
namespace {

/// A SIMD vector that takes the place of a real number in Eigen's FFT, which then runs one transform in each lane.
/// Every CPU has vectors of this size, and wider ones would push long rows out of the L2 cache.
struct Lanes {
  using Vector [[gnu::vector_size(kCpuTransformRows / 2 * sizeof(float))]] = float;

  Lanes() = default;
  Lanes(Vector values) : values(values) {}
  Lanes(double value) : values(static_cast<float>(value) - Vector{}) {}

  Lanes operator-() const { return -values; }
  friend Lanes operator+(Lanes a, Lanes b) { return a.values + b.values; }
  friend Lanes operator-(Lanes a, Lanes b) { return a.values - b.values; }
  friend Lanes operator*(Lanes a, Lanes b) { return a.values * b.values; }
  Lanes& operator+=(Lanes other) { return *this = *this + other; }
  Lanes& operator-=(Lanes other) { return *this = *this - other; }
  Lanes& operator*=(Lanes other) { return *this = *this * other; }

  Vector values;
};

/// The real and the imaginary parts hold different rows. They do not mix, because the filter's spectrum is real.
using Column = std::complex<Lanes>;
static_assert(sizeof(Column) == kCpuTransformRows * sizeof(float));

}  // namespace

struct Convolver::Transform {
  explicit Transform(std::size_t length) : columns(length), frequencies(length) {}

  Eigen::FFT<Lanes> fft;
  std::vector<Column> columns;
  /// This memory also holds rows(), until filter() overwrites it.
  std::vector<Column> frequencies;
};

Convolver::Convolver(std::span<const float> spectrum)
    : transform_(std::make_unique<Transform>(spectrum.size())), spectrum_(spectrum) {
  filter();  // This makes Eigen allocate its plan now.
}

Convolver::Convolver(Convolver&& other) noexcept = default;
Convolver::~Convolver() = default;

std::span<float> Convolver::rows() {
  return {reinterpret_cast<float*>(transform_->frequencies.data()), kCpuTransformRows * spectrum_.size()};
}

std::span<const float> Convolver::columns() const {
  return {reinterpret_cast<const float*>(transform_->columns.data()), kCpuTransformRows * spectrum_.size()};
}

void Convolver::transpose() {
  const auto length = static_cast<Index>(spectrum_.size());
  const float* const from = rows().data();
  auto* const to = reinterpret_cast<float*>(transform_->columns.data());
  for (Index column = 0; column < length; ++column) {
    for (Index row = 0; row < kCpuTransformRows; ++row) {
      to[column * kCpuTransformRows + row] = from[row * length + column];
    }
  }
}

void Convolver::filter() {
  // The inverse transform is the forward one between two conjugations, so one table of twiddle factors serves both.
  auto& [fft, columns, frequencies] = *transform_;
  const auto length = static_cast<Eigen::Index>(columns.size());
  fft.fwd(frequencies.data(), columns.data(), length);
  for (Eigen::Index i = 0; i < length; ++i) frequencies[i] = std::conj(frequencies[i]) * Lanes(spectrum_[i]);
  fft.fwd(columns.data(), frequencies.data(), length);
  for (Column& column : columns) column = std::conj(column);
}

}  // namespace ctrecon::cpu
