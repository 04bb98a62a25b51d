// A convolution by the mixed-radix FFT of Cooley and Tukey, with one transform in each SIMD lane. The forward
// transform decimates in frequency and the inverse in time, as Gentleman and Sande (1966) proposed, so both work in
// place and nothing is reordered. The recursion finishes each part of the data before it starts the next, which
// keeps long rows in the cache.

#include "cpu/convolver.hpp"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/convolver.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::CappedTag<float, Convolver::kHalfRows> kRows;
constexpr Index kRowLanes = hn::MaxLanes(kRows);
using Rows = hn::Vec<decltype(kRows)>;

struct Complex {
  Rows real, imaginary;
};

HWY_INLINE Complex plus(Complex a, Complex b) {
  return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
}
HWY_INLINE Complex minus(Complex a, Complex b) {
  return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
}
HWY_INLINE Complex times(Complex a, float factor) {
  return {hn::Mul(a.real, hn::Set(kRows, factor)), hn::Mul(a.imaginary, hn::Set(kRows, factor))};
}
HWY_INLINE Complex times(Complex a, const std::complex<float>& factor) {
  const Rows real = hn::Set(kRows, factor.real());
  const Rows imaginary = hn::Set(kRows, factor.imag());
  return {hn::NegMulAdd(a.imaginary, imaginary, hn::Mul(a.real, real)),
          hn::MulAdd(a.real, imaginary, hn::Mul(a.imaginary, real))};
}
/// Sets `sum` to a + i b, and `difference` to a - i b.
HWY_INLINE void add_turned(Complex a, Complex b, Complex& sum, Complex& difference) {
  sum = {hn::Sub(a.real, b.imaginary), hn::Add(a.imaginary, b.real)};
  difference = {hn::Add(a.real, b.imaginary), hn::Sub(a.imaginary, b.real)};
}

/// The elements of the transforms in some lanes. Exchanging the two parts turns a forward transform into an inverse
/// one.
struct Elements {
  HWY_INLINE Complex operator[](Index i) const {
    return {hn::Load(kRows, real + i * kCpuTransformRows), hn::Load(kRows, imaginary + i * kCpuTransformRows)};
  }
  HWY_INLINE void set(Index i, Complex value) const {
    hn::Store(value.real, kRows, real + i * kCpuTransformRows);
    hn::Store(value.imaginary, kRows, imaginary + i * kCpuTransformRows);
  }
  Elements from(Index i) const { return {real + i * kCpuTransformRows, imaginary + i * kCpuTransformRows}; }
  Elements exchanged() const { return {imaginary, real}; }

  float* real;
  float* imaginary;
};

/// Replaces 2, 3, 4 or 5 values by their discrete Fourier transform.
template <int kRadix>
HWY_INLINE void butterfly(Complex (&x)[kRadix], std::span<const std::complex<float>> twiddles) {
  if constexpr (kRadix == 2) {
    const Complex sum = plus(x[0], x[1]);
    x[1] = minus(x[0], x[1]);
    x[0] = sum;
  } else if constexpr (kRadix == 4) {
    const Complex sums[]{plus(x[0], x[2]), plus(x[1], x[3])};
    add_turned(minus(x[0], x[2]), minus(x[1], x[3]), x[3], x[1]);
    x[0] = plus(sums[0], sums[1]);
    x[2] = minus(sums[0], sums[1]);
  } else {
    // The values k and kRadix - k meet the same cosines and opposite sines.
    constexpr int kHalf = kRadix / 2;
    const Complex first = x[0];
    Complex sums[kHalf], differences[kHalf];
    for (int k = 1; k <= kHalf; ++k) {
      sums[k - 1] = plus(x[k], x[kRadix - k]);
      differences[k - 1] = minus(x[k], x[kRadix - k]);
      x[0] = plus(x[0], sums[k - 1]);
    }
    for (int frequency = 1; frequency <= kHalf; ++frequency) {
      Complex cosines = first;
      Complex sines{hn::Zero(kRows), hn::Zero(kRows)};
      for (int k = 1; k <= kHalf; ++k) {
        const std::complex<float>& root = twiddles[k * frequency % kRadix * (twiddles.size() / kRadix)];
        cosines = plus(cosines, times(sums[k - 1], root.real()));
        sines = plus(sines, times(differences[k - 1], root.imag()));
      }
      add_turned(cosines, sines, x[frequency], x[kRadix - frequency]);
    }
  }
}

/// Splits a transform of kRadix * `part` elements into kRadix transforms of `part` elements. With kJoins, it takes
/// the same steps in the opposite order, and so joins them.
template <int kRadix, bool kJoins>
HWY_INLINE void radix_pass(Elements elements, Index part, std::span<const std::complex<float>> twiddles) {
  const Index twiddle_step = std::ssize(twiddles) / (kRadix * part);
  for (Index j = 0; j < part; ++j) {
    Complex x[kRadix];
    for (int k = 0; k < kRadix; ++k) x[k] = elements[j + k * part];
    if (!kJoins) butterfly(x, twiddles);
    for (int k = 1; k < kRadix; ++k) x[k] = times(x[k], twiddles[j * k * twiddle_step]);
    if (kJoins) butterfly(x, twiddles);
    for (int k = 0; k < kRadix; ++k) elements.set(j + k * part, x[k]);
  }
}

template <bool kJoins>
HWY_INLINE void any_pass(int radix, Elements elements, Index part, std::span<const std::complex<float>> twiddles) {
  switch (radix) {
    case 2: return radix_pass<2, kJoins>(elements, part, twiddles);
    case 3: return radix_pass<3, kJoins>(elements, part, twiddles);
    case 4: return radix_pass<4, kJoins>(elements, part, twiddles);
    default: return radix_pass<5, kJoins>(elements, part, twiddles);
  }
}

/// Transforms four elements, multiplies them by their part of the spectrum, and transforms them back.
HWY_INLINE void convolve_four(Elements elements, const float* spectrum) {
  Complex x[4];
  for (int k = 0; k < 4; ++k) x[k] = elements[k];
  butterfly(x, {});
  for (int k = 0; k < 4; ++k) x[k] = times({x[k].imaginary, x[k].real}, spectrum[k]);
  butterfly(x, {});
  for (int k = 0; k < 4; ++k) elements.exchanged().set(k, x[k]);
}

/// Convolves the `length` elements from number `first` on, which the passes before `pass` have split off.
void convolve_part(const Convolver::Plan& plan, Elements all, int pass, Index first, Index length) {
  const int radix = plan.radices[pass];
  const Index part = length / radix;
  any_pass<false>(radix, all.from(first), part, plan.twiddles);
  for (Index own = first; own < first + length; own += part) {
    if (part == 4) {
      convolve_four(all.from(own), &plan.spectrum[own]);
    } else {
      convolve_part(plan, all, pass + 1, own, part);
    }
  }
  any_pass<true>(radix, all.from(first).exchanged(), part, plan.twiddles);
}

}  // namespace

void convolve_columns(const Convolver::Plan& plan, float* columns) {
  for (Index row = 0; row < Convolver::kHalfRows; row += kRowLanes)
    convolve_part(plan, {columns + row, columns + Convolver::kHalfRows + row}, 0, 0, std::ssize(plan.spectrum));
}

void transpose_rows(const float* rows, Index pitch, Index length, float* columns) {
  for (Index column = 0; column < length; column += kRowLanes) {
    for (Index row = 0; row < Convolver::kHalfRows; row += kRowLanes) {
      Rows square[kRowLanes];
      for (Index i = 0; i < kRowLanes; ++i) square[i] = hn::Load(kRows, rows + (row + i) * pitch + column);
      transpose(square);
      for (Index i = 0; i < kRowLanes; ++i)
        hn::Store(square[i], kRows, columns + (column + i) * kCpuTransformRows + row);
    }
  }
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctrecon::cpu {
namespace {

Convolver::Plan plan_for(std::span<const float> spectrum) {
  const Index length = std::ssize(spectrum);
  Convolver::Plan plan;
  Index rest = length;
  for (const int radix : {4, 2, 3, 5}) {
    for (; rest % radix == 0; rest /= radix) plan.radices.insert(plan.radices.begin(), radix);
  }
  plan.twiddles.reserve(length);
  plan.spectrum.resize(length);
  for (Index k = 0; k < length; ++k) {
    plan.twiddles.emplace_back(
        std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length)));
    // The place of frequency k has the digits of k in reverse order.
    Index place = 0;
    Index digits = k;
    for (const int radix : plan.radices) {
      place = place * radix + digits % radix;
      digits /= radix;
    }
    plan.spectrum[place] = spectrum[k];
  }
  return plan;
}

}  // namespace

HWY_EXPORT(convolve_columns);
HWY_EXPORT(transpose_rows);

Convolver::Convolver(std::span<const float> spectrum)
    : plan_(plan_for(spectrum)),
      rows_(aligned_floats(kHalfRows * row_pitch())),
      columns_(aligned_floats(kCpuTransformRows * round_up(length(), kHalfRows))) {}

void Convolver::take_rows(Index half) {
  HWY_DYNAMIC_DISPATCH(transpose_rows)(rows_.get(), row_pitch(), length(), columns_.get() + half * kHalfRows);
}

void Convolver::filter() { HWY_DYNAMIC_DISPATCH(convolve_columns)(plan_, columns_.get()); }

}  // namespace ctrecon::cpu
#endif
