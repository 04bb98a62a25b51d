#include "corrections/stages/convolution.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

/// A convolution writes its first pass into the transposed array, and its second into the result array. The rows of
/// both are padded to whole runs.
Box transposed_array(const Box& box) { return {{0, round_up(box.y.size(), kConvolutionRun)}, box.x, box.z}; }
Box result_array(const Box& box) { return {{0, round_up(box.x.size(), kConvolutionRun)}, box.y, box.z}; }

}  // namespace

Index padded_kernel_size(Index reach) { return round_up(2 * reach, kConvolutionRun) + Index{2} * kConvolutionRun; }

void append_kernel(std::span<const double> weights, std::vector<float>& table) {
  const Index first = std::ssize(table);
  table.resize(first + padded_kernel_size(std::ssize(weights) / 2));
  std::ranges::copy(weights, table.begin() + first + kConvolutionRun);
}

Convolution::Convolution(const Box& box, float* scratch, Border border)
    : box_(box),
      transposed_box_(transposed_array(box)),
      result_box_(result_array(box)),
      transposed_(scratch),
      result_(scratch + transposed_box_.count()),
      border_(border) {}

Index Convolution::scratch_values(const Box& box) {
  return transposed_array(box).count() + result_array(box).count();
}

void Convolution::run(const StageWork& work, const Block<const float>& input, const Kernel& across_rows,
                      const Kernel& along_rows, bool adds) const {
  const auto runs = [](Range range) { return Range{0, ceil_div(range.size(), kConvolutionRun)}; };
  work.run({box_.x, runs(box_.y), box_.z}, ConvolveColumns{input,
                                                           {transposed_, transposed_box_, transposed_box_},
                                                           across_rows.weights,
                                                           static_cast<int>(across_rows.reach),
                                                           static_cast<int>(box_.y.begin),
                                                           border_,
                                                           false});
  // The second pass counts the result's rows from 0, because they are the columns of its input.
  const Box from_zero{result_box_.x, {0, box_.y.size()}, box_.z};
  work.run({from_zero.y, runs(box_.x), box_.z}, ConvolveColumns{{transposed_, transposed_box_, transposed_box_},
                                                                {result_, from_zero, from_zero},
                                                                along_rows.weights,
                                                                static_cast<int>(along_rows.reach),
                                                                0,
                                                                border_,
                                                                adds});
}

}  // namespace ctrecon
