#include "corrections/flat_field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "engine/read_blocks.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr float kMostOutOfLine = 4;

/// Compares a pixel's signal with the median of the 5 x 5 pixels around it. That median follows the edge of a
/// collimator, and is not misled by two dead lines.
bool is_out_of_line(const std::vector<float>& signal, Index columns, Index row, Index column) {
  const Index rows = std::ssize(signal) / columns;
  const float own = signal[row * columns + column];
  std::array<float, 25> around{};
  auto end = around.begin();
  for (Index y = std::max<Index>(row - 2, 0); y < std::min(row + 3, rows); ++y) {
    for (Index x = std::max<Index>(column - 2, 0); x < std::min(column + 3, columns); ++x) {
      if (signal[y * columns + x] > 0) *end++ = signal[y * columns + x];
    }
  }
  const auto middle = around.begin() + (end - around.begin()) / 2;
  std::nth_element(around.begin(), middle, end);
  return own * kMostOutOfLine < *middle || own > kMostOutOfLine * *middle;
}

/// `signal` is 0 where a pixel is known to be dead.
std::vector<Index> pixels_out_of_line(const std::vector<float>& signal, Index columns) {
  const Index count = std::ssize(signal);
  std::vector<Index> found;
  for (Index pixel = 0; pixel < count; ++pixel) {
    // Nearly all pixels agree with the pixels two places away, and so need no median.
    const auto agrees = [&](Index other) {
      return other < 0 || other >= count ||
             (signal[pixel] < 2 * signal[other] && signal[other] < 2 * signal[pixel]);
    };
    if (signal[pixel] == 0 ||
        (agrees(pixel - 2) && agrees(pixel + 2) && agrees(pixel - 2 * columns) && agrees(pixel + 2 * columns)))
      continue;
    if (is_out_of_line(signal, columns, pixel / columns, pixel % columns)) found.push_back(pixel);
  }
  return found;
}

}  // namespace

std::vector<float> mean_frame(const Source& stack, const Box& frames) {
  const Index columns = frames.x.size();
  std::vector<float> mean(frames.y.size() * columns);
  with_sample_type(stack.storage().type, [&](auto zero) {
    std::vector<decltype(zero)> samples;
    for (const Box& block : blocks_to_read(stack, frames)) {
      samples.resize(block.count());
      stack.read(block, samples.data());
      const auto* sample = samples.data();
      for (Index frame = block.z.begin; frame < block.z.end; ++frame) {
        // A running mean needs no second image, and its rounding stays far below the noise of any flat.
        const double weight = 1 / static_cast<double>(frame - frames.z.begin + 1);
        for (Index pixel = block.y.begin * columns; pixel < block.y.end * columns; ++pixel) {
          mean[pixel] = static_cast<float>(mean[pixel] + (static_cast<double>(*sample++) - mean[pixel]) * weight);
        }
      }
    }
  });
  return mean;
}

Normalization flat_field(std::vector<float> flat, std::vector<float> dark, Index columns,
                         const NoticeCallback& on_notice) {
  std::vector<float> signal = std::move(flat);
  const Index pixels = std::ssize(signal);
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    const float difference = signal[pixel] - dark[pixel];
    signal[pixel] = difference > 0 && std::isnormal(difference) ? difference : 0;
  }
  if (const Index blank = std::ranges::count(signal, 0.0F); 2 * blank > pixels) {
    throw InputError(
        format_message("the flat field is not above the dark field, or not finite, in {} of {} pixels; check that "
                       "flats and darks are not swapped or blank, or give `open_beam=COUNTS`",
                       blank, pixels));
  }
  for (const Index pixel : pixels_out_of_line(signal, columns)) signal[pixel] = 0;
  if (const Index dead = std::ranges::count(signal, 0.0F); dead > 0) {
    notify(on_notice,
           fmt::format("the flats show {} of {} pixels to be dead; they are repaired from their neighbours", dead,
                       pixels));
  }
  for (float& value : signal) value = value > 0 ? 1 / value : 0;
  return {.scale = {.take_log = true}, .dark_image = std::move(dark), .gain_image = std::move(signal)};
}

}  // namespace ctrecon
