#include "corrections/stages/ring_removal.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

class RingStage final : public Stage {
 public:
  explicit RingStage(RingTables rings) : rings_(std::move(rings)) {}

  StageNeeds needs(const Box& output) const override {
    return {output, 0, {rows_of(rings_.offsets, output.y), rows_of(rings_.slopes, output.y)}};
  }
  void apply(const StageWork& work) const override {
    work.run(work.box, RemoveRings{work.input, work.output, work.tables[0], work.tables[1]});
  }

 private:
  RingTables rings_;
};

}  // namespace

SharedStage ring_stage(RingTables rings) { return std::make_shared<RingStage>(std::move(rings)); }

}  // namespace ctrecon
