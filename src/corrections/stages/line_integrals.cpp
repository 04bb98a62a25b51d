#include "corrections/stages/line_integrals.hpp"

#include "corrections/stages/stage.hpp"

namespace ctrecon {
namespace {

class LineIntegralStage final : public Stage {
 public:
  LineIntegralStage(Illumination illumination, Index rows) : illumination_(std::move(illumination)), rows_(rows) {}

  StageNeeds needs(const Box& output) const override {
    const Box input = with_halo(output, kRepairRows, rows_);
    const Illumination& own = illumination_;
    return {input,
            own.flat_change.empty() ? 0 : input.count(),
            {rows_of(own.darks, input.y), rows_of(own.gains, input.y), rows_of(own.flat_change, input.y),
             TableUse(own.times), TableUse(own.offsets)}};
  }
  double cost() const override { return 2; }

  void apply(const StageWork& work) const override {
    enum { kDarks, kGains, kChange, kTimes, kOffsets };
    const Box input = with_halo(work.box, kRepairRows, rows_);
    TakeLineIntegrals take{work.input,       work.output, illumination_.scale,          nullptr,
                           nullptr,          0,           work.tables[kOffsets].values, work.bad_samples,
                           work.counted_rows};
    if (!illumination_.gains.empty()) {
      take.darks = row_of(work.tables[kDarks], work.input.first[1]);
      take.gains = row_of(work.tables[kGains], work.input.first[1]);
    }
    if (!illumination_.flat_change.empty()) {
      const Block<float> gains(work.scratch, input, input);
      work.run(input,
               InterpolateFlats{work.tables[kGains], work.tables[kChange], work.tables[kTimes].values, gains});
      take.gains = gains.values;
      take.gain_stride = gains.stride[2];
    }
    work.run(work.box, take);
  }

 private:
  Illumination illumination_;
  Index rows_;
};

}  // namespace

SharedStage line_integral_stage(Illumination illumination, Index rows) {
  return std::make_shared<LineIntegralStage>(std::move(illumination), rows);
}

}  // namespace ctrecon
