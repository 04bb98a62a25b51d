#include "ctrecon/solvers.hpp"

#include "solvers/experiment.hpp"
#include "support/on_device.hpp"
#include "support/operators.hpp"
#include "support/refusal.hpp"
#include "support/spread.hpp"

namespace ctrecon {
namespace {

using Solving = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(Solving);

TEST_P(Solving, EachMethodConvergesAndReportsItsTrueResidual) {
  Experiment experiment(devices(), 32);
  for (const Method method : kMethods) {
    SCOPED_TRACE(static_cast<int>(method));
    const Array x = experiment.solved({.method = method});
    EXPECT_LT(experiment.error(x), 0.1);
    Array r(experiment.b.shape());
    experiment.A.forward(x, r);
    add(r, -1, experiment.b);
    EXPECT_NEAR(experiment.residuals.back(), norm(r) / norm(experiment.b), 1e-5);
    EXPECT_LT(experiment.residuals.back(), 0.02);
  }
}

TEST_P(Solving, DoesNotDependOnTheUnitOfLength) {
  for (const Method method : kMethods) {
    const SolverOptions options{.method = method, .iterations = 5};
    const Array expected = Experiment(devices(), 16).solved(options);
    for (const double unit : {0x1p-20, 0x1p20}) {
      Array x = Experiment(devices(), 16, unit).solved(options);
      combine(x, unit, x, 0, x);
      EXPECT_LT(largest_difference(x, expected), 1e-4) << static_cast<int>(method) << " at " << unit;
    }
  }
}

TEST_P(Solving, GivesTheSameResultInHostMemoryWhenTheVectorsDoNotFitTheGpu) {
  for (const Method method : kMethods) {
    Experiment roomy(devices(), 32);
    Experiment cramped(devices("@:memory=160KiB"), 32);
    const Index values = 3 * roomy.b.size() + 3 * roomy.truth.size();
    EXPECT_EQ(roomy.A.place_for(values).gpu.has_value(), on_gpu());
    EXPECT_FALSE(cramped.A.place_for(values).gpu);
    const SolverOptions options{.method = method, .iterations = 3};
    EXPECT_LT(largest_difference(cramped.solved(options), roomy.solved(options)), 1e-3);
  }
}

TEST_P(Solving, KeepsToNonNegativeValuesOnRequest) {
  Experiment experiment(devices(), 16);
  add(experiment.b, 0.3, reference::noise_array(experiment.b.shape(), 0));
  for (const Method method : {Method::sirt, Method::os_sart, Method::fista_tv}) {
    const auto least = [&](bool non_negative) {
      const Array x = experiment.solved({.method = method, .iterations = 10, .non_negative = non_negative});
      return *std::min_element(x.data(), x.data() + x.size());
    };
    EXPECT_LT(least(false), 0);
    EXPECT_EQ(least(true), 0);
  }
}

TEST_P(Solving, OsSartConvergesFasterWithSubsetsAndEqualsSirtWithOne) {
  Experiment experiment(devices(), 32);
  const Array sirt = experiment.solved({.method = Method::sirt, .iterations = 3});
  EXPECT_LT(largest_difference(experiment.solved({.method = Method::os_sart, .iterations = 3, .subsets = 1}), sirt),
            1e-5);
  const double with_one = experiment.residuals.back();
  experiment.solved({.method = Method::os_sart, .iterations = 3, .subsets = 7});
  EXPECT_LT(experiment.residuals.back(), with_one / 3);
}

TEST_P(Solving, TotalVariationHelpsWithFewViews) {
  Experiment experiment(devices(), 5);
  EXPECT_LT(experiment.error(experiment.solved({.method = Method::fista_tv})),
            experiment.error(experiment.solved({.method = Method::fista_tv, .tv_weight = 0})) / 2);
}

TEST_P(Solving, TheResidualOfCglsDoesNotGrowAfterConvergence) {
  Experiment experiment(devices(), 3);
  experiment.solved({.iterations = 400});
  EXPECT_LT(experiment.residuals.back(), 1e-3);
  for (std::size_t i = 1; i < experiment.residuals.size(); ++i)
    ASSERT_LE(experiment.residuals[i], experiment.residuals[i - 1] * 1.0001) << i;
}

TEST_P(Solving, ZeroDataGiveAZeroVolume) {
  Experiment experiment(devices(), 8);
  fill(experiment.b, 0);
  for (const Method method : kMethods) EXPECT_EQ(norm(experiment.solved({.method = method, .iterations = 2})), 0);
}

TEST_P(Solving, StartsFromXAndStopsWhenAsked) {
  Experiment experiment(devices(), 8);
  for (const Method method : kMethods) {
    Vector x(experiment.truth, experiment.A.place_for(1));
    std::vector<double> fractions;
    const std::vector<double> residuals =
        solve(experiment.A, experiment.b, x,
              {.method = method,
               .on_iteration = [](Index iteration, double) { return iteration < 2; },
               .on_progress = [&](double fraction) { return fractions.emplace_back(fraction) <= 1; }});
    EXPECT_THAT(residuals, testing::ElementsAre(testing::Lt(0.01), testing::Lt(0.01)));
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
    EXPECT_THROW(
        experiment.solved({.method = method, .on_progress = [](double fraction) { return fraction < 0.1; }}),
        Cancelled);
  }
}

using SolvingSpread = OnThreeEntries;
CTRECON_RUN_ON_EACH_BACKEND(SolvingSpread);

TEST_P(SolvingSpread, EachMethodGivesTheResultOfDenseVectors) {
  Experiment dense(devices(), 15);
  Projector A(dense.A.grid(), dense.A.geometry(),
              quietly_on(three_entries(), Model::interpolated, Precision::fast));
  const Layout slabs = layout_of(&Box::z, {1, 2, 4, 5, 6});
  for (const Layout& scans : {layout_of(&Box::y, {2, 5, 6, 8, 10}), layout_of(&Box::z, {3, 7, 8, 12, 15})}) {
    const Places places = places_with(slabs, scans);
    const Vector b(dense.b, places.scans);
    for (const Method method : kMethods) {
      SCOPED_TRACE(static_cast<int>(method));
      SolverOptions options{.method = method, .iterations = 3};
      if (method == Method::os_sart) options.subsets = 4;
      const Array expected = dense.solved(options);
      Vector x(dense.truth.shape(), places.volumes);
      // x changes while the solver runs, which shows that the solver works in it and not in a copy.
      options.on_iteration = [&](Index, double) { return norm(x) > 0; };
      EXPECT_THAT(solve(A, b, x, options), testing::Pointwise(testing::DoubleNear(1e-4), dense.residuals));
      EXPECT_LT(largest_difference(copy_on_host(x), expected), 1e-3);
    }
  }
}

TEST_P(SolvingSpread, ArraysInOtherPlacesAreCopiedInAndOut) {
  Experiment dense(devices(), 15);
  Experiment spread(three_entries(), 15);
  const Array expected = dense.solved({.iterations = 3});
  EXPECT_LT(largest_difference(spread.solved({.iterations = 3}), expected), 1e-3);
  Vector x(dense.truth.shape(), place_with(layout_of(&Box::z, {2, 6}, 3)));
  solve(spread.A, dense.b, x, {.iterations = 3});
  EXPECT_LT(largest_difference(copy_on_host(x), expected), 1e-3);
}

TEST_P(Solving, WorksInDenseArraysThatLieInTheRightPlace) {
  Experiment experiment(devices(), 8);
  Vector x(experiment.truth.shape(), experiment.A.spread(3, 3).volumes);
  const auto has_changed = [&](Index, double) { return norm(x) > 0; };
  EXPECT_EQ(solve(experiment.A, experiment.b, x, {.iterations = 2, .on_iteration = has_changed}).size(), 2U);
}

TEST(Solve, KeepsTheCallersHostArraysInPlaceWhileItsOwnSpill) {
  const Geometry geometry({300, 600, 96, 96, 2, 2, {}, {}, 0, even_angles(4)});
  ProjectorOptions options = quietly_on("cpu");
  Projector roomy(plain_grid(96, 96, 96, 1), geometry, options);
  options.host_memory = 8 * kMiB;
  Projector cramped(roomy.grid(), geometry, options);
  ASSERT_TRUE(cramped.spread(3, 3).volumes.spread);
  const Array b = reference::noise_array(geometry.shape(), 1);
  Array expected(roomy.grid().shape());
  solve(roomy, b, expected, {.iterations = 2});
  Array x(expected.shape());
  solve(cramped, b, x, {.iterations = 2, .on_iteration = [&](Index, double) { return norm(x) > 0; }});
  EXPECT_LT(largest_difference(x, expected), 1e-4);
}

TEST(Solve, RefusesWhatItCannotHonor) {
  Experiment experiment("cpu", 8);
  EXPECT_THAT([&] { experiment.solved({.non_negative = true}); }, IsRefusedWith("cgls cannot"));
  EXPECT_THAT([&] { experiment.solved({.subsets = 2}); }, IsRefusedWith("--method os-sart"));
  EXPECT_THAT([&] { experiment.solved({.method = Method::os_sart, .subsets = 9}); }, IsRefusedWith("views, 8"));
  EXPECT_THAT([&] { experiment.solved({.method = Method::fista_tv, .tv_weight = -1}); },
              IsRefusedWith("0 or more"));
  EXPECT_THAT([&] { experiment.solved({.iterations = 0}); }, IsRefusedWith("1 or more"));
  EXPECT_THAT(
      [&] {
        solve(experiment.A, experiment.b, {experiment.b.data(), experiment.truth.shape()});
      },
      IsRefusedWith("overlaps"));
  EXPECT_THAT([] { Vector({65536, 65536, 4096}, {}); }, IsRefusedWith("of host memory"));
  experiment.b(1, 2, 3) = NAN;
  EXPECT_THAT([&] { experiment.solved({}); }, IsRefusedWith("NaN"));
}

}  // namespace
}  // namespace ctrecon
