#include "corrections/stages/open_beam_counts.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

class OpenBeamStage final : public Stage {
 public:
  explicit OpenBeamStage(Illumination illumination) : illumination_(std::move(illumination)) {}

  StageNeeds needs(const Box& output) const override {
    return {output, 0, {rows_of(illumination_.darks, output.y), rows_of(illumination_.gains, output.y)}};
  }

  void apply(const StageWork& work) const override {
    const auto image = [&](int table) {
      return illumination_.gains.empty() ? nullptr : row_of(work.tables[table], work.input.first[1]);
    };
    work.run(work.box, TakeOpenBeamCounts{work.input, work.output, illumination_.scale, image(0), image(1)});
  }

 private:
  Illumination illumination_;
};

}  // namespace

SharedStage open_beam_stage(const Illumination& illumination) {
  return std::make_shared<OpenBeamStage>(illumination);
}

}  // namespace ctrecon
