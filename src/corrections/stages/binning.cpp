#include "corrections/stages/binning.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

class BinningStage final : public Stage {
 public:
  BinningStage(Index bin_columns, Index bin_rows, bool of_transmission)
      : bin_columns_(bin_columns), bin_rows_(bin_rows), of_transmission_(of_transmission) {}

  StageNeeds needs(const Box& output) const override {
    return {{{0, output.x.end * bin_columns_}, {output.y.begin * bin_rows_, output.y.end * bin_rows_}, output.z}};
  }
  void apply(const StageWork& work) const override {
    work.run(work.box, JoinPixels{work.input, work.output, static_cast<int>(bin_columns_),
                                  static_cast<int>(bin_rows_), of_transmission_});
  }

 private:
  Index bin_columns_;
  Index bin_rows_;
  bool of_transmission_;
};

}  // namespace

SharedStage binning_stage(Index bin_columns, Index bin_rows, bool of_transmission) {
  return std::make_shared<BinningStage>(bin_columns, bin_rows, of_transmission);
}

}  // namespace ctrecon
