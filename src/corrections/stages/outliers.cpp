#include "corrections/stages/outliers.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

class OutlierStage final : public Stage {
 public:
  OutlierStage(double depth, Index rows) : depth_(static_cast<float>(depth)), rows_(rows) {}

  StageNeeds needs(const Box& output) const override { return {with_halo(output, 1, rows_)}; }
  double cost() const override { return 2; }
  void apply(const StageWork& work) const override {
    work.run(work.box, RemoveOutliers{work.input, work.output, static_cast<int>(rows_), depth_});
  }

 private:
  float depth_;
  Index rows_;
};

}  // namespace

SharedStage outlier_stage(double depth, Index rows) { return std::make_shared<OutlierStage>(depth, rows); }

}  // namespace ctrecon
