#include "corrections/stages/helix_derivative.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

Table inverse_arcs_of(const std::vector<double>& angles) {
  std::vector<float> inverses(angles.size());
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const double arc = angles[std::min(i + 1, angles.size() - 1)] - angles[std::max<std::size_t>(i, 1) - 1];
    inverses[i] = std::abs(arc) > 1e-9 ? static_cast<float>(1 / arc) : 0;
  }
  return Table::row_of(std::move(inverses));
}

class HelixDerivativeStage final : public Stage {
 public:
  HelixDerivativeStage(const SlopedRays& rays, const std::vector<double>& angles, const Shape& frames)
      : rays_(rays), inverse_arcs_(inverse_arcs_of(angles)), frames_(frames) {}

  StageNeeds needs(const Box& output) const override {
    Box input = with_halo(output, 1, frames_[1]);
    input.z = {std::max<Index>(output.z.begin - 1, 0), std::min(output.z.end + 1, frames_[0])};
    return {input, output.count() + box_of_sums(output).count(), {TableUse(inverse_arcs_)}};
  }
  double cost() const override { return 6; }

  void apply(const StageWork& work) const override {
    const Box& box = work.box;
    const Block<float> terms(work.scratch, box, box);
    const Block<float> sums(work.scratch + box.count(), box_of_sums(box), box_of_sums(box));
    work.run(box, TakeHelixTerms{differences(work, terms)});
    work.run({{0, 1}, box.y, box.z}, SumHelixTerms{terms, sums});
    work.run(box, AddHelixTerms{work.input, terms, sums, work.output, rays_});
  }

  void add_transposed(const StageWork& work) const override {
    const Box taken = needs(work.box).input;
    const Block<float> terms(work.scratch, taken, taken);
    work.run({{0, 1}, taken.y, taken.z}, SpreadHelixSums{work.input, terms, rays_});
    work.run(work.box, SpreadHelixTerms{differences(work, work.output), terms});
  }

 private:
  HelixDifferences differences(const StageWork& work, const Block<float>& output) const {
    return {work.input,
            output,
            rays_,
            work.tables[0].values,
            static_cast<int>(frames_[1]),
            static_cast<int>(frames_[0])};
  }
  static Box box_of_sums(const Box& box) { return {{0, ceil_div(box.x.size(), kColumnsPerSum) + 1}, box.y, box.z}; }

  SlopedRays rays_;
  Table inverse_arcs_;
  Shape frames_;
};

}  // namespace

SharedStage helix_derivative_stage(const SlopedRays& rays, const std::vector<double>& angles, const Shape& frames) {
  return std::make_shared<HelixDerivativeStage>(rays, angles, frames);
}

}  // namespace ctrecon
