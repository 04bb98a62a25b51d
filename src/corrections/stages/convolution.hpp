#pragma once

// Convolves frames with a separable kernel. One row function convolves the columns of a frame and writes them as
// rows, so that calling it twice covers both axes, and all its loads run along rows.

#include <span>
#include <vector>

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

struct StageWork;

/// The row function computes this many consecutive values of a column at once, which share their loads.
inline constexpr int kConvolutionRun = 8;

/// What a convolution takes to lie beyond the border of its input.
enum class Border { repeated, zeros };

/// Appends a kernel with an odd number of weights to a table, padded with zeros as ConvolveColumns reads it.
void append_kernel(std::span<const double> weights, std::vector<float>& table);
/// Returns the number of values that append_kernel() adds for a kernel of 2 * reach + 1 weights.
Index padded_kernel_size(Index reach);

/// A separable convolution that writes into a stage's scratch memory.
class Convolution {
 public:
  /// `box` is the box of the result. `scratch` must have room for scratch_values() floats.
  Convolution(const Box& box, float* scratch, Border border);
  static Index scratch_values(const Box& box);

  /// A padded kernel in the memory of the device.
  struct Kernel {
    const float* weights;
    Index reach;
  };

  /// Computes the convolution of `input`, or adds it to the result so far. The input must hold the rows within the
  /// kernel's reach of the box, as far as the frame has them.
  void run(const StageWork& work, const Block<const float>& input, const Kernel& across_rows,
           const Kernel& along_rows, bool adds) const;
  Block<const float> result() const { return {result_, result_box_, box_}; }

 private:
  Box box_;
  Box transposed_box_;
  Box result_box_;
  float* transposed_;
  float* result_;
  Border border_;
};

/// A span's row counts runs of kConvolutionRun rows from `first_row`. The output's rows are the input's columns.
struct ConvolveColumns {
  Block<const float> input;
  Block<float> output;
  const float* weights;
  int reach;
  int first_row;
  Border border;
  bool adds;

  /// A GPU loads and stores four aligned floats with one instruction.
  struct alignas(16) Quad {
    float values[4];
  };

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    int x = span.begin;
#ifndef __CUDACC__
    constexpr int kLanes = 8;
    for (; x + kLanes <= span.end; x += kLanes) convolve<kLanes>(x, span);
#endif
    for (; x < span.end; ++x) convolve<1>(x, span);
  }

  /// Each sum takes its terms in the order of the rows, so it does not depend on its place in the run.
  template <int kLanes>
  CTRECON_HOST_DEVICE void convolve(int x, const RowSpan& span) const {
    constexpr int kRun = kConvolutionRun;
    float sums[kRun][kLanes] = {};
    const float* const column = row_of(input, input.first[1], span.view) + x;
    const int start = first_row + span.row * kRun - reach - input.first[1];
    for (int done = 0; done < 2 * reach + kRun; done += kRun) {
      Quad near[2 * kRun / 4];
      CTRECON_UNROLL
      for (int i = 0; i < 2 * kRun / 4; ++i) near[i] = reinterpret_cast<const Quad*>(weights + done)[i];
      CTRECON_UNROLL
      for (int i = 0; i < kRun; ++i) {
        const int row = start + done + i;
        const int inside = clamped(row, input.size[1]);
        if (border == Border::zeros && inside != row) continue;
        const float* const values = column + inside * input.stride[1];
        CTRECON_UNROLL
        for (int j = 0; j < kRun; ++j) {
          const float weight = near[(kRun + i - j) / 4].values[(kRun + i - j) % 4];
          CTRECON_VECTORIZE
          for (int lane = 0; lane < kLanes; ++lane) sums[j][lane] += weight * values[lane];
        }
      }
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      Quad* const run = reinterpret_cast<Quad*>(row_of(output, x + lane, span.view) + Index{span.row} * kRun);
      CTRECON_UNROLL
      for (int quad = 0; quad < kRun / 4; ++quad) {
        Quad total = adds ? run[quad] : Quad{};
        CTRECON_UNROLL
        for (int i = 0; i < 4; ++i) total.values[i] += sums[4 * quad + i][lane];
        run[quad] = total;
      }
    }
  }
};

}  // namespace ctrecon
