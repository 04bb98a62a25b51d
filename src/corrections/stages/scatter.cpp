#include "corrections/stages/scatter.hpp"

#include <cmath>
#include <utility>

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

/// Each round leaves about (S / T)^2 of the error, so these serve until the scatter is five times the primary.
constexpr int kScatterRounds = 9;

/// The cells and the Gaussian along one axis of the detector.
class ScatterAxis {
 public:
  /// `sigma` is in pixels, and the detector has `size` of them.
  ScatterAxis(double sigma, Index size) {
    const Index pixels = std::clamp<Index>(static_cast<Index>(sigma / 5), 1, std::max<Index>(size / 16, 1));
    cells_ = {static_cast<int>(pixels), static_cast<int>(ceil_div(size, pixels))};
    // Summing over a cell and interpolating between cells both blur, so the Gaussian on the cells is narrower.
    const auto width = static_cast<double>(pixels);
    sigma_ = std::sqrt(sigma * sigma - (width * width - 1) / 4) / width;
  }

  const ScatterCells& cells() const { return cells_; }
  Range range() const { return {0, cells_.count}; }
  /// No weight is needed for a distance that two cells cannot have.
  Index reach() const { return std::min<Index>(full_reach(), cells_.count - 1); }

  /// Returns the weights that turn the sums over cells into `scale` times the blurred mean.
  std::vector<double> kernel(double scale) const {
    const auto gaussian = [this](Index at) { return std::exp(-std::pow(static_cast<double>(at) / sigma_, 2) / 2); };
    double sum = 0;
    for (Index at = -full_reach(); at <= full_reach(); ++at) sum += gaussian(at);
    std::vector<double> weights(2 * reach() + 1);
    for (Index at = -reach(); at <= reach(); ++at)
      weights[at + reach()] = scale * gaussian(at) / sum / cells_.pixels;
    return weights;
  }

 private:
  Index full_reach() const { return std::llround(4 * sigma_); }

  ScatterCells cells_{};
  double sigma_ = 0;  ///< in cells
};

class ScatterStage final : public Stage {
 public:
  ScatterStage(double amount, const ScatterAxis& columns, const ScatterAxis& rows, Index detector_rows)
      : columns_(columns), rows_(rows), detector_rows_(detector_rows) {
    std::vector<float> weights;
    append_kernel(rows_.kernel(amount), weights);
    append_kernel(columns_.kernel(1), weights);
    kernels_ = Table::row_of(std::move(weights));
  }

  /// Every round spreads the scatter further, so any row depends on the whole frame.
  StageNeeds needs(const Box& output) const override {
    const auto [frames, strips, cells] = boxes_for(output);
    return {frames,
            Convolution::scratch_values(cells) + 2 * frames.count() + 2 * strips.count() + cells.count(),
            {TableUse(kernels_)}};
  }
  double cost() const override { return 3 * kScatterRounds; }

  void apply(const StageWork& work) const override {
    const auto [frames, strips, cells] = boxes_for(work.box);
    const Convolution convolution(cells, work.scratch, Border::zeros);
    float* unused = work.scratch + Convolution::scratch_values(cells);
    const auto take = [&](const Box& box) {
      return Block<float>(std::exchange(unused, unused + box.count()), box, box);
    };
    RefinePrimary refine{work.input, take(frames), take(frames), take(strips), take(strips), rows_.cells(), true};
    const Block<float> sources = take(cells);
    const float* const weights = work.tables[0].values;

    work.run(strips, refine);
    refine.is_first_round = false;
    for (int round = 0; round < kScatterRounds; ++round) {
      work.run(cells, SumCells{refine.sums, sources, columns_.cells().pixels});
      convolution.run(work, {sources.values, cells, cells}, {weights, rows_.reach()},
                      {weights + padded_kernel_size(rows_.reach()), columns_.reach()}, /*adds=*/false);
      work.run(strips, InterpolateCells{convolution.result(), refine.scatter, columns_.cells()});
      work.run(strips, refine);
    }
    work.run(work.box, TakeNegativeLogarithm{refine.primary, work.output});
  }

 private:
  /// The arrays of pixels, of rows of cells with a column for each pixel, and of cells.
  struct Boxes {
    Box frames;
    Box strips;
    Box cells;
  };

  Boxes boxes_for(const Box& output) const {
    return {{output.x, {0, detector_rows_}, output.z},
            {output.x, rows_.range(), output.z},
            {columns_.range(), rows_.range(), output.z}};
  }

  ScatterAxis columns_;
  ScatterAxis rows_;
  Index detector_rows_;
  Table kernels_;
};

}  // namespace

SharedStage scatter_stage(double amount, double sigma_in_columns, double sigma_in_rows, const Shape& scan) {
  return std::make_shared<ScatterStage>(amount, ScatterAxis(sigma_in_columns, scan[2]),
                                        ScatterAxis(sigma_in_rows, scan[1]), scan[1]);
}

}  // namespace ctrecon
