// Tests both projectors and their adjoints at sizes where other toolkits fail.

#include <fmt/core.h>

#include <iostream>

#include "base/units.hpp"
#include "operators/operator.hpp"
#include "support/on_device.hpp"
#include "support/operators.hpp"

namespace ctrecon {
namespace {

void expect_acceptable(const Kind& kind, const reference::Deviation& deviation) {
  EXPECT_TRUE(deviation.acceptable()) << kind.name;
  std::cout << fmt::format("{}: {}\n", kind.name, deviation.text());
}

/// Checks samples from every part, and that each device computed some parts.
void expect_right(const Kind& kind, const CircularOrbit& orbit, const Grid& grid, const ProjectorOptions& options,
                  Index spots_per_box) {
  const reference::ReferenceOperator op = kind.on(grid, Geometry(orbit));
  reference::SpotSink sink(spots_per_box);
  const RunReport report =
      Operator(kind.operation, grid, op.geometry, options).runner().run(reference::NoiseSource(0), sink, {});
  EXPECT_EQ(sink.voxels_written, whole(op.output_shape()).count());
  for (const DeviceReport& device : report.devices) EXPECT_GT(device.parts, 0) << device.name;
  expect_acceptable(kind, op.deviation(sink.spots, reference::centered_noise, options.precision));
}

void expect_both_pairs_right(const CircularOrbit& orbit, const Grid& grid, const std::string& devices) {
  // A single device writes few boxes, so it needs more samples from each for a stable estimate of the error.
  const Index spots_per_box = devices == "0" ? 500 : 16;
  for (const Kind& kind : kMatchedKinds)
    expect_right(kind, orbit, grid, quietly_on(devices, kind.model), spots_per_box);
  expect_right(kMatchedKinds[0], orbit, grid, quietly_on(devices, Model::interpolated, Precision::fast),
               spots_per_box);
}

class LargeProjectionOnGpu : public OnGpu {
 protected:
  static Index past_the_limit(int axis) { return cuda::list_gpus().devices[0].max_texture_layered[axis] + 1001; }

  /// Checks the operators with both arrays on the GPU, where a kernel must address the whole of each.
  static void expect_right_in_place(const CircularOrbit& orbit, const Grid& grid) {
    if (cuda::open({cuda::list_gpus().devices[0]})->free_bytes() < 26 * kGiB)
      GTEST_SKIP() << "it needs 26 GiB on the GPU";
    // Noise that repeats along z is quick to make.
    constexpr Index kPeriod = 7;
    const auto repeating = [](Index z, Index y, Index x) { return reference::centered_noise(z % kPeriod, y, x); };
    for (const Kind& kind : kMatchedKinds) {
      const reference::ReferenceOperator op = kind.on(grid, Geometry(orbit));
      const Shape shape = op.input_shape();
      const Vector period(reference::noise_array({kPeriod, shape[1], shape[2]}, 0), {0});
      Vector input(shape, {0});
      for (Index z = 0; z < shape[0]; ++z) assign(input.slab(z), period.slab(z % kPeriod));
      Vector output(op.output_shape(), {0});
      fill(output, NAN);
      Projector A(grid, op.geometry, quietly_on("0", kind.model));
      reference::call(A, kind.operation, input, output);

      Box box = whole(op.output_shape());
      std::vector<reference::Voxel> spots = reference::spots_in(box, 40);
      box.z.begin = box.z.end - ceil_div(box.z.end, 50);
      std::ranges::copy(reference::spots_in(box, 20), std::back_inserter(spots));
      expect_acceptable(kind, op.deviation(reference::spots_of(output, spots), repeating, Precision::exact));
      EXPECT_TRUE(std::isfinite(norm(output)));
    }
  }
};

TEST_F(OnSharedGpu, ProjectsAMicroCtScanOnFourUnlikeShares) {
  expect_both_pairs_right(micro_ct_orbit(), micro_ct_grid(), kUnlikeShares);
}

/// The adjoints are very slow under compute-sanitizer. This number of views gives them one full step and one short
/// one.
TEST_F(OnSharedGpu, ProjectsAFewViewsOfTheMicroCtScanOnFourUnlikeShares) {
  CircularOrbit orbit = micro_ct_orbit();
  orbit.angles = even_angles(kMaxAdjointViews + 1);
  expect_both_pairs_right(orbit, micro_ct_grid(), kUnlikeShares);
}

TEST_F(OnSharedGpu, ProjectsAWideConeOnFourUnlikeShares) {
  expect_both_pairs_right(wide_cone_orbit(), wide_cone_grid(), kUnlikeShares);
}

TEST_F(LargeProjectionOnGpu, TheAdjointsAreMatchedOn256CubedSplitOrNot) {
  for (const Model model : {Model::interpolated, Model::siddon}) {
    for (const char* list : {"0", "0:memory=16MiB,0:memory=90MiB:texture=64,0"}) {
      const double ratio = adjoint_ratio(plain_grid(256, 256, 256), Geometry(plain_orbit(256, 256, 360)),
                                         quietly_on(list, model, Precision::fast));
      EXPECT_NEAR(ratio, 1, 1e-4) << list;
      std::cout << fmt::format("on {} the ratio is 1 {:+.1e}\n", list, ratio - 1);
    }
  }
}

TEST_F(LargeProjectionOnGpu, ADetectorAndAVolumeWiderThanTheTextureLimit) {
  const Index side = past_the_limit(0);
  expect_both_pairs_right(plain_orbit(4, side, 12), plain_grid(side, 600, 3), "0");
  expect_both_pairs_right(plain_orbit(4, side, 12), plain_grid(600, side, 3), "0");
}

TEST_F(LargeProjectionOnGpu, ADetectorAndAVolumeTallerThanTheTextureLimit) {
  expect_both_pairs_right(plain_orbit(past_the_limit(1), 30, 30), plain_grid(24, 24, past_the_limit(1)), "0");
}

TEST_F(LargeProjectionOnGpu, MoreSlicesAndMoreViewsThanATextureHasLayers) {
  const Index count = past_the_limit(2);
  expect_both_pairs_right(plain_orbit(3, count, count), plain_grid(count, count, 2), "0");
}

TEST_F(LargeProjectionOnGpu, AVolumeOfMoreThanTwoToThe32Voxels) {
  CircularOrbit orbit = plain_orbit(2100, 2100, 5);
  orbit.source_to_axis *= 4;
  orbit.source_to_detector *= 4;
  expect_right_in_place(orbit, plain_grid(1650, 1650, 1650));
}

TEST_F(LargeProjectionOnGpu, AScanOfMoreThanTwoToThe32Pixels) {
  // Most rays meet this slab, and it is thin enough for compute-sanitizer.
  expect_right_in_place(plain_orbit(1024, 1024, 4300), plain_grid(200, 24, 200, 4));
}

}  // namespace
}  // namespace ctrecon
