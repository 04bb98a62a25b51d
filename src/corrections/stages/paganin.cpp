// The filter is applied as one kernel of fixed size, and not by an FFT of the rows at hand, so that a value does
// not depend on how the job is split. The kernel is not separable, but a few separable terms add up to it.

#include "corrections/stages/paganin.hpp"

#include <Eigen/Core>
#include <numbers>

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

/// A kernel that is narrower than a pixel still has long tails, because the spectrum ends at Nyquist's frequency.
Index paganin_reach(double length) { return std::max<Index>(std::llround(std::ceil(kPaganinReach * length)), 8); }

/// Samples the frequencies from 0 to Nyquist's along one axis.
struct FrequencyAxis {
  explicit FrequencyAxis(double length) {
    const Index reach = paganin_reach(length);
    const Index count = std::max<Index>(2 * reach, 128);
    const double step = std::numbers::pi / static_cast<double>(count);
    const Eigen::VectorXd radians = Eigen::VectorXd::LinSpaced(count, step / 2, std::numbers::pi - step / 2);
    const auto last = static_cast<double>(reach);
    damping = (length * radians).array().square();
    cosines = (Eigen::VectorXd::LinSpaced(2 * reach + 1, -last, last) * radians.transpose()).array().cos();
  }

  /// The term (2 pi L f)^2 at each frequency.
  Eigen::ArrayXd damping;
  /// The inverse cosine transform, as [pixel, frequency].
  Eigen::MatrixXd cosines;
};

/// Returns the kernel as [row, column], with a sum of 1.
Eigen::MatrixXd paganin_kernel(double length_in_columns, double length_in_rows) {
  const FrequencyAxis x(length_in_columns);
  const FrequencyAxis y(length_in_rows);
  const Eigen::MatrixXd spectrum =
      (1 + y.damping.replicate(1, x.damping.size()) + x.damping.transpose().replicate(y.damping.size(), 1))
          .inverse();
  const Eigen::MatrixXd kernel = y.cosines * spectrum * x.cosines.transpose();
  return kernel / kernel.sum();
}

/// The kernel's largest singular vectors, whose outer product is one separable term.
struct SeparableTerm {
  Eigen::VectorXd across_rows;
  Eigen::VectorXd along_rows;
};

/// Splits a kernel of sum 1 into separable terms by power iteration. The terms again add up to a sum of 1.
std::vector<SeparableTerm> separable_terms(Eigen::MatrixXd rest) {
  // The weights that are left over add up to less than those that cutting off the kernel has lost.
  constexpr double kTolerance = 2e-4;
  constexpr int kIterations = 12;
  std::vector<SeparableTerm> terms;
  while (rest.lpNorm<1>() > kTolerance) {
    Index strongest = 0;
    rest.rowwise().squaredNorm().maxCoeff(&strongest);
    SeparableTerm term{{}, rest.row(strongest).normalized()};
    for (int i = 0; i < kIterations; ++i)
      term.along_rows = (rest.transpose() * (rest * term.along_rows)).normalized();
    term.across_rows = rest * term.along_rows;
    rest -= term.across_rows * term.along_rows.transpose();
    terms.push_back(std::move(term));
  }
  for (SeparableTerm& term : terms) term.across_rows /= 1 - rest.sum();
  return terms;
}

class PaganinStage final : public Stage {
 public:
  PaganinStage(double length_in_columns, double length_in_rows, Index rows)
      : column_reach_(paganin_reach(length_in_columns)), row_reach_(paganin_reach(length_in_rows)), rows_(rows) {
    const std::vector<SeparableTerm> terms = separable_terms(paganin_kernel(length_in_columns, length_in_rows));
    std::vector<float> weights;
    for (const SeparableTerm& term : terms) {
      for (const Eigen::VectorXd* kernel : {&term.across_rows, &term.along_rows})
        append_kernel({kernel->data(), static_cast<std::size_t>(kernel->size())}, weights);
    }
    const Shape shape{1, std::ssize(terms), std::ssize(weights) / std::ssize(terms)};
    terms_ = {shape, std::move(weights)};
  }

  StageNeeds needs(const Box& output) const override {
    const Box input = with_halo(output, row_reach_, rows_);
    return {input, Convolution::scratch_values(output) + input.count(), {TableUse(terms_)}};
  }
  double cost() const override {
    return 2 + static_cast<double>(terms_.box().count()) / 24 + 2 * static_cast<double>(terms_.shape()[1]);
  }

  void apply(const StageWork& work) const override {
    const Convolution convolution(work.box, work.scratch, Border::repeated);
    const Box input = with_halo(work.box, row_reach_, rows_);
    float* const absorbed = work.scratch + Convolution::scratch_values(work.box);
    work.run(input, TakeAbsorbedFraction{work.input, {absorbed, input, input}});
    for (int term = 0; term < terms_.shape()[1]; ++term) {
      const float* const weights = row_of(work.tables[0], term);
      convolution.run(work, {absorbed, input, input}, {weights, row_reach_},
                      {weights + padded_kernel_size(row_reach_), column_reach_}, /*adds=*/term > 0);
    }
    work.run(work.box, UndoAbsorbedFraction{convolution.result(), work.output});
  }

 private:
  Index column_reach_;
  Index row_reach_;
  Index rows_;
  /// Each row holds the two kernels of one separable term.
  Table terms_;
};

}  // namespace

SharedStage paganin_stage(double length_in_columns, double length_in_rows, Index rows) {
  return std::make_shared<PaganinStage>(length_in_columns, length_in_rows, rows);
}

}  // namespace ctrecon
