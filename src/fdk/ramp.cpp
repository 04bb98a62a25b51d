#include "fdk/ramp.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

using std::numbers::pi;

double sinc(double x) { return std::abs(x) < 1e-8 ? 1 : std::sin(x) / x; }

/// Returns h(lag) = 2 * the integral from 0 to `top` of f W(f) cos(2 pi f lag) df. W is the filter's window, f is
/// in cycles per pixel, and `lag` is in pixels.
double impulse_response(Filter filter, double top, double lag) {
  const auto plain = [top](double at) {
    const double phase = 2 * pi * top * at;
    return top * top * (2 * sinc(phase) - std::pow(sinc(phase / 2), 2));
  };
  // The window W(f) = cos(2 pi f shift) averages two shifted copies of the plain ramp's response.
  const auto times_cosine = [&](double shift) { return (plain(lag + shift) + plain(lag - shift)) / 2; };
  // The integral from 0 to top of sin(2 pi f at) df.
  const auto sine_integral = [top](double at) { return top * std::sin(pi * top * at) * sinc(pi * top * at); };

  const double quarter = 1 / (4 * top);
  switch (filter) {
    case Filter::ram_lak: return plain(lag);
    case Filter::shepp_logan:  // W = sinc(pi f / (2 top))
      return 2 * top / pi * (sine_integral(quarter + lag) + sine_integral(quarter - lag));
    case Filter::cosine: return times_cosine(quarter);
    case Filter::hamming: return 0.54 * plain(lag) + 0.46 * times_cosine(2 * quarter);
    case Filter::hann: return 0.5 * plain(lag) + 0.5 * times_cosine(2 * quarter);
  }
  __builtin_unreachable();
}

/// Returns the discrete Fourier transform of an even sequence, which is real and even too.
std::vector<double> transform_of_even(std::vector<double> values) {
  const std::vector<std::complex<double>> given(values.begin(), values.end());
  std::vector<std::complex<double>> transformed(given.size());
  Eigen::FFT<double>().fwd(transformed.data(), given.data(), std::ssize(given));
  std::ranges::transform(transformed, values.begin(), [](std::complex<double> value) { return value.real(); });
  return values;
}

/// Returns the caller's own gain at a fraction of the Nyquist frequency.
double gain_at(const std::vector<double>& gains, double frequency) {
  if (gains.empty()) return 1;
  const double position = frequency * static_cast<double>(gains.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), gains.size() - 2);
  return std::lerp(gains[below], gains[below + 1], position - static_cast<double>(below));
}

}  // namespace

Index fft_length_for(Index columns) {
  // Lags reach columns - 1 in both directions. The two longest may share an element, as the response is even.
  for (Index length = round_up(std::max<Index>(2 * (columns - 1), 16), 16);; length += 16) {
    Index rest = length;
    for (const Index factor : {2, 3, 5}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return length;
  }
}

std::vector<float> ramp_spectrum(const FdkOptions& options, Index length) {
  std::vector<double> response(length);
  const auto distance = [length](Index i) { return static_cast<double>(std::min(i, length - i)); };
  for (Index i = 0; i < length; ++i)
    response[i] = impulse_response(options.filter, options.cutoff / 2, distance(i));
  const std::vector<double> transformed = transform_of_even(response);
  std::vector<float> spectrum(length);
  for (Index i = 0; i < length; ++i) {
    const double gain = gain_at(options.filter_gains, 2 * distance(i) / static_cast<double>(length));
    spectrum[i] = static_cast<float>(transformed[i] / static_cast<double>(length) * gain);
  }
  return spectrum;
}

std::vector<float> impulse_response_of(const std::vector<float>& spectrum) {
  const std::vector<double> response = transform_of_even({spectrum.begin(), spectrum.end()});
  return {response.begin(), response.end()};
}

void check_filter(const FdkOptions& options) {
  if (!(options.cutoff > 0 && options.cutoff <= 1))
    throw InputError(format_message("`cutoff` is {}, but must be above 0 and at most 1", options.cutoff));
  constexpr double kGreatestGain = 1e6;
  const auto is_usable = [](double gain) { return std::abs(gain) <= kGreatestGain; };
  if (options.filter_gains.size() == 1 || !std::ranges::all_of(options.filter_gains, is_usable)) {
    throw InputError(
        with_option_names("`filter_gains` needs two numbers or more, each from -1e6 to 1e6; the first is the gain "
                          "at frequency 0, and "
                          "the last is the gain at the Nyquist frequency"));
  }
}

}  // namespace ctrecon
