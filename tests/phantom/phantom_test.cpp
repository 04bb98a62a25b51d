#include <omp.h>

#include <cmath>
#include <fstream>
#include <map>

#include "ctrecon/simulate.hpp"
#include "phantom/poisson.hpp"
#include "scan/scan_contents.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

using Eigen::Vector3d;

CircularOrbit orbit(Index side = 21, Index views = 4) {
  return {.source_to_axis = 100,
          .source_to_detector = 200,
          .rows = side,
          .columns = side,
          .pixel_width = 4,
          .pixel_height = 3,
          .angles = even_angles(views)};
}

/// Returns the line integral of the central ray at 0 degrees. That ray runs along y through the origin.
double central_ray(const Ellipsoid& ellipsoid) { return simulate({{ellipsoid}}, Geometry(orbit()))(0, 10, 10); }

TEST(Voxelize, KeepsTheMassAndTheCenterOfAnEllipsoidInATurnedGrid) {
  const Ellipsoid ellipsoid{{2, -1, 0.5}, {5, 3, 2}, 0.5, {10, 20, 30}};
  const Grid grid({15, 20, 9}, {1.1, 0.8, 1.7}, {1, 0, 0}, {40, -15, 5});
  const Array volume = voxelize({{ellipsoid}}, grid);
  double sum = 0;
  Vector3d moment = Vector3d::Zero();
  for (Index i = 0; i < volume.size(); ++i) {
    sum += volume.data()[i];
    moment += volume.data()[i] * grid.position(i % 15, i / 15 % 20, i / 300);
  }
  EXPECT_NEAR(sum * grid.voxel_size().prod() / (0.5 * 4 / 3 * M_PI * 5 * 3 * 2), 1, 1e-3);
  EXPECT_LT((moment / sum - ellipsoid.center).norm(), 0.01);
  EXPECT_EQ(volume(0, 0, 14), 0);
}

TEST(Voxelize, AveragesAFaceThatCutsAVoxel) {
  // The sphere is so large that its surface is flat, and leaves 30% of the middle voxel inside.
  for (int axis = 0; axis < 3; ++axis) {
    const Phantom phantom{{{Vector3d::Unit(axis) * (1e5 + 0.2), Vector3d::Constant(1e5), 2}}};
    const Array volume = voxelize(phantom, Grid(GridSize::Ones() + 2 * GridSize::Unit(axis), Vector3d::Ones()));
    EXPECT_EQ(volume.data()[0], 0);
    EXPECT_NEAR(volume.data()[1], 0.6, axis == 0 ? 1e-4 : 2.0 / 89);
    EXPECT_EQ(volume.data()[2], 2);
  }
}

TEST(LineIntegrals, EqualTheChordsOfASphere) {
  CircularOrbit skewed = orbit();
  skewed.roll = 7;
  skewed.center_column = 8.3;
  const Geometry geometry(skewed);
  const Vector3d center(4, -3, 2);
  const Array values = simulate({{{center, Vector3d::Constant(9), 0.5}}}, geometry);
  for (int index = 0; index < 4; ++index) {
    const View& view = geometry.views()[index];
    for (int row = 0; row < 21; ++row) {
      for (int column = 0; column < 21; ++column) {
        const Vector3d pixel = view.detector_middle + (row - 10) * view.row_step + (column - 10) * view.column_step;
        const double along = (center - view.source).dot((pixel - view.source).normalized());
        const double miss_squared = (center - view.source).squaredNorm() - along * along;
        ASSERT_NEAR(values(index, row, column), std::sqrt(std::max(81 - miss_squared, 0.0)), 1e-5);
      }
    }
  }
}

TEST(LineIntegrals, RayStartsAtTheSourceAndPassesTheDetector) {
  EXPECT_NEAR(central_ray({{0, -95, 0}, Vector3d::Constant(20), 1}), 25, 1e-5);
  EXPECT_EQ(central_ray({{0, -150, 0}, Vector3d::Constant(20), 1}), 0);
  EXPECT_NEAR(central_ray({{0, 150, 0}, Vector3d::Constant(20), 1}), 40, 1e-5);
}

TEST(LineIntegrals, RotationsAreRightHandedAndInOrder) {
  // The rotation about x brings the third semi-axis onto y. A further rotation about z brings the first one there.
  EXPECT_NEAR(central_ray({{0, 0, 0}, {3, 5, 7}, 1, {90, 0, 0}}), 14, 1e-5);
  EXPECT_NEAR(central_ray({{0, 0, 0}, {3, 5, 7}, 1, {90, 0, 90}}), 6, 1e-5);
  // A needle along x, turned toward +y, lies along the central ray of the view at -45 degrees.
  const Array values = simulate({{{{0, 0, 0}, {10, 1, 1}, 1, {0, 0, 45}}}}, Geometry(orbit(21, 8)));
  EXPECT_NEAR(values(7, 10, 10), 20, 1e-5);
  EXPECT_NEAR(values(1, 10, 10), 2, 1e-5);
}

TEST(Head, FitsTheFieldOfViewAndHasTheSameLineIntegralsAtAnySize) {
  for (const double scale : {1e-3, 1.0, 50.0}) {
    CircularOrbit scaled = orbit(41);
    scaled.source_to_axis *= scale;
    const Geometry geometry(scaled);
    const Array values = simulate(head_phantom(geometry), geometry);
    EXPECT_NEAR(values(0, 20, 20), 4.1, 0.5);
    EXPECT_EQ(values(1, 20, 0), 0);
    EXPECT_EQ(values(1, 20, 40), 0);
    EXPECT_GT(values(1, 20, 4), 0);
  }
}

TEST(Poisson, FollowsTheDistribution) {
  constexpr int kDraws = 400000;
  for (const double mean : {0.3, 9.9, 10.0, 47.5, 50000.0}) {
    PoissonSampler poisson(1, 2);
    std::map<double, double> histogram;
    for (int i = 0; i < kDraws; ++i) ++histogram[poisson(mean)];
    double chi_squared = 0;
    double bins = 0;
    for (const auto& [k, count] : histogram) {
      const double expected = kDraws * std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
      if (expected < 10) continue;
      chi_squared += (count - expected) * (count - expected) / expected;
      ++bins;
    }
    EXPECT_LT(chi_squared, bins + 4 * std::sqrt(2 * bins)) << mean;
  }
  EXPECT_EQ(PoissonSampler(1, 2)(0), 0);
}

class PhantomFiles : public ScratchFolder {
 protected:
  Phantom load(const std::string& text) {
    std::ofstream(folder / "phantom.json") << text;
    return read_phantom(folder / "phantom.json");
  }

  std::vector<std::uint16_t> counts(int threads, std::uint64_t seed) {
    const int usual_threads = omp_get_max_threads();
    omp_set_num_threads(threads);
    const Geometry geometry(orbit(200, 30));
    simulate_to_file(head_phantom(geometry), orbit(200, 30), {folder / "scan.h5", true, false},
                     {Exposure{.seed = seed}});
    omp_set_num_threads(usual_threads);
    std::vector<std::uint16_t> samples(whole(geometry.shape()).count());
    ScanContents::of(open_scan(folder / "scan.h5")).frames->read(whole(geometry.shape()), samples.data());
    return samples;
  }
};

TEST_F(PhantomFiles, NoiseDependsOnTheSeedAndNotOnThreads) {
  const std::vector<std::uint16_t> first = counts(1, 7);
  EXPECT_TRUE(first == counts(3, 7));
  EXPECT_FALSE(first == counts(3, 8));
}

TEST_F(PhantomFiles, CancellingLeavesNothing) {
  EXPECT_THROW(simulate_to_file({}, orbit(), {folder / "scan.h5"}, {.on_progress = [](double) { return false; }}),
               Cancelled);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST_F(PhantomFiles, ShippedPhantomsLoad) {
  for (const auto& entry : std::filesystem::directory_iterator(CTRECON_DATA "/phantoms")) {
    EXPECT_GT(read_phantom(entry).ellipsoids.size(), 1U) << entry;
  }
}

TEST_F(PhantomFiles, ByteOrderMarkAndCommentsAreFine) {
  const Phantom phantom = load(
      "\xef\xbb\xbf// one egg\r\n"
      R"({"ellipsoids": [{"center": [1, 2, 3], "semi_axes": [4, 5, 6], "attenuation": 7e-2}]})");
  ASSERT_EQ(phantom.ellipsoids.size(), 1U);
  EXPECT_EQ(phantom.ellipsoids[0].center, Vector3d(1, 2, 3));
  EXPECT_EQ(phantom.ellipsoids[0].semi_axes, Vector3d(4, 5, 6));
  EXPECT_EQ(phantom.ellipsoids[0].attenuation, 0.07);
}

TEST_F(PhantomFiles, MistakesAreNamed) {
  const auto one = [](const std::string& members) {
    return R"({"ellipsoids": [{"center": [0, 0, 0], )" + members + "}]}";
  };
  const std::map<std::string, std::string> words_by_text = {
      {"{\n\"ellipsoids\": [,", "line 2"},
      {"[]", "JSON object"},
      {R"({"ellipsoids": []})", "at least one"},
      {std::string(100000, '['), "too deeply"},
      {one(R"("semi_axes": [1, 1], "attenuation": 1)"), "semi_axes"},
      {one(R"("semi_axes": [1, 0, 1], "attenuation": 1)"), "positive"},
      {one(R"("semi_axes": [1, 1, 1], "attenuation": "1")"), "without quotes"},
      {one(R"("semi_axes": [1, 1, 1], "attenuation": 1, "attenuation": 2)"), "twice"},
      {one(R"("semi_axes": [1, 1, 1], "attenuation": 1, "rotate": [0, 0, 9])"), "'rotate'"}};
  for (const auto& mistake : words_by_text) {
    EXPECT_THAT([&] { load(mistake.first); }, IsRefusedWith(mistake.second));
  }
}

}  // namespace
}  // namespace ctrecon
