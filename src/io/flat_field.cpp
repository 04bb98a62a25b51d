#include "io/flat_field.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

std::vector<Box> blocks_to_read(const Source& stack, const Box& box) {
  constexpr Index kSamples = Index{1} << 20;
  const auto [frames, rows, columns] = stack.storage().decoded_chunk.value_or(Shape{1, 1, 1});
  const Index band = rows * std::max<Index>(kSamples / (frames * rows * box.x.size()), 1);
  std::vector<Box> blocks;
  for (const Range z : cut(box.z, frames)) {
    for (const Range y : cut(box.y, band)) blocks.push_back({box.x, y, z});
  }
  return blocks;
}

std::vector<float> mean_frame(const Source& stack, const Shape& shape) {
  std::vector<float> mean(shape[1] * shape[2]);
  with_sample_type(stack.storage().type, [&](auto zero) {
    std::vector<decltype(zero)> samples;
    for (const Box& block : blocks_to_read(stack, whole(shape))) {
      samples.resize(block.count());
      stack.read(block, samples.data());
      const auto* sample = samples.data();
      for (Index frame = block.z.begin; frame < block.z.end; ++frame) {
        // A running mean needs no second image, and its rounding stays far below the noise of any flat.
        const double weight = 1 / static_cast<double>(frame + 1);
        for (Index pixel = block.y.begin * shape[2]; pixel < block.y.end * shape[2]; ++pixel) {
          mean[pixel] = static_cast<float>(mean[pixel] + (static_cast<double>(*sample++) - mean[pixel]) * weight);
        }
      }
    }
  });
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
