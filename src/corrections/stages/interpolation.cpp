#include "corrections/stages/interpolation.hpp"

#include <cstring>

#include "corrections/stages/stage.hpp"
#include "geometry/virtual_detector.hpp"

namespace ctrecon {
namespace {

PixelLookup::Pixel middle_pixel(const Shape& frames) {
  return {static_cast<float>(middle_of(frames[2])), static_cast<float>(middle_of(frames[1]))};
}

Table table_of_lookups(const std::vector<PixelLookup>& lookups) {
  std::vector<float> values(lookups.size() * sizeof(PixelLookup) / sizeof(float));
  std::memcpy(values.data(), lookups.data(), values.size() * sizeof(float));
  return Table::row_of(std::move(values));
}

class InterpolationStage final : public Stage {
 public:
  InterpolationStage(const VirtualDetector& detector, const Shape& real)
      : real_(real), virtual_(detector.geometry.shape()), lookups_(table_of_lookups(detector.lookups)) {
    const PixelLookup::Pixel half = middle_pixel(virtual_);
    const PixelLookup& typical = detector.lookups[detector.lookups.size() / 2];
    slope_ = (typical.locate(0, half.row + 1).row - typical.locate(0, -half.row - 1).row) / (2 * half.row + 2);
    // The real row changes smoothly over the virtual detector, so a lattice of points and a small margin bound it.
    constexpr int kSteps = 4;
    for (const PixelLookup& lookup : detector.lookups) {
      for (int i = -kSteps; i <= kSteps; ++i) {
        for (int j = -kSteps; j <= kSteps; ++j) {
          const float row = half.row * static_cast<float>(j) / kSteps;
          offsets_.include(middle_of(real[1]) +
                           lookup.locate(half.column * static_cast<float>(i) / kSteps, row).row -
                           slope_ * (row + half.row));
        }
      }
    }
    const double margin = 2.1 + 0.05 * offsets_.size();
    offsets_ = {offsets_.low - margin, offsets_.high + margin};
  }

  StageNeeds needs(const Box& output) const override {
    const auto all = static_cast<double>(real_[1]);
    const double count =
        std::min(std::ceil(std::abs(slope_) * static_cast<double>(output.y.size() - 1) + offsets_.size()) + 2, all);
    const double lowest =
        slope_ * static_cast<double>(slope_ > 0 ? output.y.begin : output.y.end - 1) + offsets_.low;
    // The rows are moved onto the detector and not cut at its border, so their number does not depend on the
    // position.
    const auto first = static_cast<Index>(std::clamp(std::floor(lowest), 0.0, all - count));
    return {{{0, real_[2]}, {first, first + static_cast<Index>(count)}, output.z}, 0, {TableUse(lookups_)}};
  }
  double cost() const override { return 8; }
  void apply(const StageWork& work) const override {
    work.run(work.box, InterpolateDetector{interpolation_in(work)});
  }
  void add_transposed(const StageWork& work) const override {
    work.run({{0, virtual_[2]}, {0, virtual_[1]}, work.box.z},
             SpreadToDetector{interpolation_in(work), static_cast<int>(real_[2]), static_cast<int>(real_[1])});
  }

 private:
  DetectorInterpolation interpolation_in(const StageWork& work) const {
    return {work.input, work.output, reinterpret_cast<const PixelLookup*>(work.tables[0].values),
            middle_pixel(virtual_), middle_pixel(real_)};
  }

  Shape real_;
  Shape virtual_;
  Table lookups_;
  /// In every view, virtual row y reads only real rows from slope_ * y + offsets_.low to slope_ * y +
  /// offsets_.high.
  double slope_;
  Interval offsets_;
};

}  // namespace

SharedStage interpolation_stage(const VirtualDetector& detector, const Shape& real) {
  return std::make_shared<InterpolationStage>(detector, real);
}

}  // namespace ctrecon
