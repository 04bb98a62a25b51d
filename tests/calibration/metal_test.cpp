// Only a large scan is binned for the estimate, so these tests bin a small one themselves.

#include "calibration/metal.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "corrections/stages/host_stages.hpp"
#include "ctrecon/fdk.hpp"
#include "ctrecon/simulate.hpp"

namespace ctrecon {
namespace {

constexpr double kResin = 0.02;
constexpr double kPinRadius = 3;
const std::vector<Eigen::Vector3d> kPins{{-9, 2.1, 0}, {8.3, -4, 0}};

/// A rod of resin with two steel pins and a thin wire. Neither side of the detector is a multiple of the bin.
class BinnedMetal : public testing::Test {
 protected:
  BinnedMetal() {
    const Array resin = simulate({{{{0, 0, 0}, {24, 21, 500}, kResin}}}, geometry);
    Phantom metal{{{wire, {0.15, 0.15, 500}, 1}}};
    for (const Eigen::Vector3d& pin : kPins) metal.ellipsoids.push_back({pin, {kPinRadius, kPinRadius, 500}, 1});
    const Array chords = simulate(metal, geometry);
    for (Index i = 0; i < measured.size(); ++i) {
      const float chord = chords.data()[i];
      measured.data()[i] = resin.data()[i] - std::log((std::exp(-1.2F * chord) + std::exp(-0.3F * chord)) / 2);
    }
    model = find_metal(binned(), std::nullopt, {}).model;
  }

  ReducedScan binned() const {
    const Reduction reduction{spread_views(240, 120), {0, geometry.rows()}, 4, 4};
    Array copy(reduction.shape(geometry.columns()));
    const Shape shape = copy.shape();
    for (Index view = 0; view < shape[0]; ++view)
      for (Index row = 0; row < 4 * shape[1]; ++row)
        for (Index column = 0; column < 4 * shape[2]; ++column)
          copy(view, row / 4, column / 4) += measured(reduction.views[view], row, column) / 16;
    return {reduction, reduction.geometry(geometry), copy};
  }

  /// Runs the stage on so many rows at a time.
  Array corrected(MetalReturn metal_return, Index rows) const {
    const StageList stages(SampleType::float32, {}, {metal_stage(*model, geometry, metal_return)},
                           geometry.shape());
    const Shape piece{7, rows, geometry.columns()};
    std::vector<Index> counts(stages.sizes(piece).counts);
    Array result(geometry.shape());
    const Box all = whole(geometry.shape());
    HostStages(stages, piece, counts.data()).compute({measured.data(), all}, result.data(), all, all);
    return result;
  }

  Array reconstructed(const Array& line_integrals) const {
    Array slice(grid.shape());
    Fdk(geometry, grid, {.devices = "cpu"})(line_integrals, slice);
    return slice;
  }

  /// Returns the voxels whose distance from a place lies in a range.
  Eigen::ArrayXd around(const Array& slice, const Eigen::Vector3d& place, double from, double to) const {
    std::vector<double> values;
    for (Index y = 0; y < grid.size().y(); ++y) {
      for (Index x = 0; x < grid.size().x(); ++x) {
        const double distance = (grid.position(x, y, 0) - place).norm();
        if (distance >= from && distance < to) values.push_back(slice(0, y, x));
      }
    }
    return Eigen::Map<Eigen::ArrayXd>(values.data(), std::ssize(values));
  }

  const Eigen::Vector3d wire{2, 15, 0};
  const Geometry geometry{CircularOrbit{200, 400, 10, 258, 0.5, 0.5, 130.2, 4.5, 0, even_angles(240)}};
  const Grid grid{{200, 200, 1}, {0.25, 0.25, 0.25}};
  Array measured{geometry.shape()};
  std::shared_ptr<const MetalModel> model;
};

TEST_F(BinnedMetal, StreaksFallAndEdgesStaySharpAndAThinWireStays) {
  ASSERT_TRUE(model);
  const Array before = reconstructed(measured);
  Array after = reconstructed(corrected(MetalReturn::in_voxels, 10));
  add_metal(*model, grid, whole(grid.shape()), after.data());

  const auto error_between_pins = [&](const Array& slice) {
    return std::sqrt((around(slice, {0, 0, 0}, 0, 4) / kResin - 1).square().mean());
  };
  EXPECT_LT(error_between_pins(after), error_between_pins(before) / 10);
  for (const Eigen::Vector3d& pin : kPins) {
    // The edge is as narrow as one voxel of the estimate, which is 1 mm wide.
    const double steel = around(before, pin, 0, kPinRadius - 0.5).mean();
    EXPECT_GT(around(after, pin, 0, kPinRadius - 0.5).minCoeff(), 0.75 * steel);
    EXPECT_LT(around(after, pin, kPinRadius + 0.5, kPinRadius + 3).maxCoeff(), 0.15 * steel);
  }
  EXPECT_GT(around(after, wire, 0, 0.3).maxCoeff(), 0.7 * around(before, wire, 0, 0.3).maxCoeff());
}

TEST_F(BinnedMetal, AnyBandOfRowsGivesTheSameValues) {
  ASSERT_TRUE(model);
  const Array all = corrected(MetalReturn::in_projections, 10);
  const Array bands = corrected(MetalReturn::in_projections, 3);
  EXPECT_TRUE(std::equal(all.data(), all.data() + all.size(), bands.data()));
}

TEST(MetalCopy, ALargeScanIsReducedAndASmallOrThinOneIsNot) {
  const auto reduction = [](Index rows, Index columns, Index views) {
    return reduction_for_metal(
        Geometry(CircularOrbit{2000, 4000, rows, columns, 1, 1, {}, {}, 0, even_angles(views)}));
  };
  EXPECT_EQ(reduction(1024, 1024, 1441).shape(1024), (Shape{360, 256, 256}));
  EXPECT_EQ(reduction(200, 256, 300).shape(256), (Shape{300, 200, 256}));
  EXPECT_EQ(reduction(4, 1024, 900).shape(1024), (Shape{900, 4, 1024}));
}

}  // namespace
}  // namespace ctrecon
