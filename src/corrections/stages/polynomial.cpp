#include "corrections/stages/polynomial.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

class PolynomialStage final : public Stage {
 public:
  explicit PolynomialStage(const std::vector<double>& coefficients)
      : coefficients_(Table::row_of({coefficients.begin(), coefficients.end()})) {}

  StageNeeds needs(const Box& output) const override { return {output, 0, {TableUse(coefficients_)}}; }
  void apply(const StageWork& work) const override {
    work.run(work.box, ApplyPolynomial{work.input, work.output, work.tables[0]});
  }

 private:
  Table coefficients_;
};

}  // namespace

SharedStage polynomial_stage(const std::vector<double>& coefficients) {
  return std::make_shared<PolynomialStage>(coefficients);
}

}  // namespace ctrecon
