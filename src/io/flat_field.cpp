#include "io/flat_field.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

std::vector<float> mean_frame(const Source& stack, const Shape& shape) {
  const Index pixels = shape[1] * shape[2];
  std::vector<double> sum(pixels);
  with_sample_type(stack.storage().type, [&](auto zero) {
    std::vector<decltype(zero)> frame(pixels);
    for (Index i = 0; i < shape[0]; ++i) {
      stack.read({{0, shape[2]}, {0, shape[1]}, {i, i + 1}}, frame.data());
      for (Index pixel = 0; pixel < pixels; ++pixel) sum[pixel] += frame[pixel];
    }
  });
  std::vector<float> mean(pixels);
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    mean[pixel] = static_cast<float>(sum[pixel] / static_cast<double>(shape[0]));
  }
  return mean;
}

Normalization flat_field(std::vector<float> flat, std::vector<float> dark, const NoticeCallback& on_notice) {
  Normalization normalization{.take_log = true, .dark_image = std::move(dark), .gain_image = std::move(flat)};
  const std::size_t pixels = normalization.gain_image.size();
  std::size_t dead = 0;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    float& offset = normalization.dark_image[pixel];
    float& gain = normalization.gain_image[pixel];
    const float signal = gain - offset;
    if (signal > 0 && std::isnormal(signal)) {
      gain = 1 / signal;
    } else {
      offset = gain = 0;
      ++dead;
    }
  }
  const std::string finding =
      fmt::format("the flat field is not above the dark field, or not finite, in {} of {} pixels", dead, pixels);
  if (2 * dead > pixels) {
    throw InputError(finding + "; check that flats and darks are not swapped or blank, or give --open-beam COUNTS");
  }
  if (dead > 0) notify(on_notice, finding + "; their line integrals are taken as 0");
  return normalization;
}

}  // namespace ctrecon
