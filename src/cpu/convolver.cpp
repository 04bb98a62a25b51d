#include "cpu/convolver.hpp"

#include <unsupported/Eigen/FFT>

namespace ctrecon::cpu {

struct Convolver::Transform : Eigen::FFT<float> {};

Convolver::Convolver(std::span<const float> spectrum)
    : transform_(std::make_unique<Transform>()),
      spectrum_(spectrum),
      rows_(spectrum.size()),
      frequencies_(spectrum.size()) {
  apply();  // makes Eigen's plan
}

Convolver::Convolver(Convolver&& other) noexcept = default;
Convolver::~Convolver() = default;

void Convolver::apply() {
  // The inverse transform is the forward one between two conjugations, so one table of twiddles serves both.
  const auto length = static_cast<Eigen::Index>(rows_.size());
  transform_->fwd(frequencies_.data(), rows_.data(), length);
  for (Eigen::Index i = 0; i < length; ++i) frequencies_[i] = std::conj(frequencies_[i]) * spectrum_[i];
  transform_->fwd(rows_.data(), frequencies_.data(), length);
  for (std::complex<float>& value : rows_) value = std::conj(value);
}

}  // namespace ctrecon::cpu
