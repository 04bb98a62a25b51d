// Tests of what a caller can give to solve(), and of pwls.

#include "solvers/experiment.hpp"
#include "support/on_device.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

constexpr std::array kMethodsWithBounds{Method::sirt, Method::os_sart, Method::fista_tv, Method::pwls};

using OpenSolving = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(OpenSolving);

auto values_of(const Array& array) { return Eigen::ArrayXf::Map(array.data(), array.size()); }

TEST_P(OpenSolving, SamplesWithoutWeightHaveNoEffect) {
  Experiment experiment(devices(), 32);
  Array weights(experiment.b.shape());
  fill(weights, 3);
  for (const Index view : {3, 4, 20}) fill(weights.slab(view), 0);
  const Array clean = experiment.b;
  for (const Method method : kMethods) {
    SCOPED_TRACE(static_cast<int>(method));
    const SolverOptions options{.method = method, .iterations = 10, .weights = weights};
    experiment.b = clean;
    const Array expected = experiment.solved(options);
    const std::vector<double> residuals = experiment.residuals;
    for (const Index view : {3, 4, 20}) fill(experiment.b.slab(view), 50);
    EXPECT_LT(largest_difference(experiment.solved(options), expected), 1e-4);
    EXPECT_THAT(experiment.residuals, testing::Pointwise(testing::DoubleNear(1e-5), residuals));
    EXPECT_LT(experiment.error(expected), 0.35);
  }
}

/// Two views from the same place disagree, so the best fit is their weighted mean.
TEST_P(OpenSolving, WeightsDecideBetweenSamplesThatDisagree) {
  const Geometry geometry(CircularOrbit{
      .rows = 1, .columns = 1, .pixel_width = 1, .pixel_height = 1, .angles = {0, 0}, .beam = Beam::parallel});
  Projector A(plain_grid(1, 1, 1), geometry, quietly_on(devices()));
  Array b(geometry.shape());
  Array weights(geometry.shape());
  b(0, 0, 0) = weights(0, 0, 0) = 1;
  b(1, 0, 0) = 2;
  weights(1, 0, 0) = 3;
  for (const Method method : kMethods) {
    Array x({1, 1, 1});
    solve(A, b, x, {.method = method, .weights = weights});
    EXPECT_NEAR(x(0, 0, 0), 1.75, 5e-3) << static_cast<int>(method);
  }
}

TEST_P(OpenSolving, VoxelsOutsideTheSupportStayZero) {
  Experiment experiment(devices(), 4);
  for (const Method method : kMethods) {
    SCOPED_TRACE(static_cast<int>(method));
    const Array free = experiment.solved({.method = method, .iterations = 10});
    Array x(free.shape());
    if (method != Method::pwls) fill(x, 0.01);
    solve(experiment.A, experiment.b, x, {.method = method, .iterations = 10, .support = experiment.truth});
    EXPECT_TRUE((values_of(x) == 0 || values_of(experiment.truth) != 0).all());
    EXPECT_LT(experiment.error(x), 0.9 * experiment.error(free));
  }
}

TEST_P(OpenSolving, KeepsToItsBounds) {
  Experiment experiment(devices(), 16);
  for (const Method method : kMethodsWithBounds) {
    const Array x =
        experiment.solved({.method = method, .iterations = 20, .lower_bound = 0.03125, .upper_bound = 0.125});
    EXPECT_EQ(values_of(x).minCoeff(), 0.03125F);
    EXPECT_EQ(values_of(x).maxCoeff(), 0.125F);
  }
  combine(experiment.b, -1, experiment.b, 0, experiment.b);
  Array negative = experiment.solved({.method = Method::pwls, .lower_bound = -HUGE_VAL});
  combine(negative, -1, negative, 0, negative);
  EXPECT_LT(experiment.error(negative), 0.1);
}

TEST_P(OpenSolving, AProximalStepActsOnTheCallersOwnArray) {
  Experiment experiment(devices(), 16);
  for (const Method method : kMethodsWithBounds) {
    SCOPED_TRACE(static_cast<int>(method));
    SolverOptions options{.method = method, .iterations = 4, .upper_bound = 0.125};
    if (method == Method::fista_tv) options.tv_weight = 0;
    if (method == Method::pwls) options.smoothness = 0;
    Array expected(experiment.truth.shape());
    fill(expected, 0.05);
    Array x = expected;
    solve(experiment.A, experiment.b, expected, options);
    const ProximalStep clip = [&](ArrayView values, double step) {
      ASSERT_EQ(values.data, x.data());
      EXPECT_GT(step, 0);
      std::for_each_n(values.data, values.size(), [](float& value) { value = std::min(value, 0.125F); });
    };
    solve(experiment.A, experiment.b, x, {.method = method, .iterations = 4, .proximal_step = clip});
    EXPECT_LT(largest_difference(x, expected), 1e-5);
  }
}

TEST_P(OpenSolving, TheCallbacksSeeTheCurrentVolumeAndTheirEditsAreUsed) {
  Experiment experiment(devices(), 16);
  for (const Method method : kMethods) {
    SCOPED_TRACE(static_cast<int>(method));
    const Array after_two = experiment.solved({.method = method, .iterations = 2});
    Array seen(after_two.shape());
    experiment.solved({.method = method, .on_volume = [&](Index iteration, ConstArrayView x) {
                         assign(seen, x);
                         return iteration < 2;
                       }});
    EXPECT_EQ(largest_difference(seen, after_two), 0);

    Array x(after_two.shape());
    const auto put_in_the_truth = [&](Index iteration, double /*residual*/) {
      if (iteration == 1) assign(x, experiment.truth);
      return true;
    };
    solve(experiment.A, experiment.b, x, {.method = method, .iterations = 2, .on_iteration = put_in_the_truth});
    EXPECT_LT(experiment.error(x), (method == Method::pwls ? 0.8 : 0.05) * experiment.error(after_two));
  }
}

TEST_P(OpenSolving, PwlsChoosesMoreSmoothnessForMoreNoise) {
  Experiment experiment(devices(), 48);
  std::string notice;
  ProjectorOptions options = quietly_on(devices());
  options.on_notice = [&](std::string_view text) { notice = text.starts_with("chose") ? text : notice; };
  Projector A(experiment.A.grid(), experiment.A.geometry(), options);
  std::vector<double> chosen;
  for (const double noise : {0.0, 0.6}) {
    add(experiment.b, noise, reference::noise_array(experiment.b.shape(), 0));
    Array x(experiment.truth.shape());
    solve(A, experiment.b, x, {.method = Method::pwls});
    chosen.push_back(std::stod(notice.substr(notice.find_first_of("0123456789"))));
    Array again(x.shape());
    solve(A, experiment.b, again, {.method = Method::pwls, .smoothness = chosen.back()});
    EXPECT_EQ(largest_difference(again, x), 0);
    EXPECT_LT(experiment.error(x), 0.07 + noise / 3);
  }
  EXPECT_GT(chosen[1], 2 * chosen[0]);
}

TEST_P(OpenSolving, PwlsTakesLineIntegralsThatNoDetectorCouldMeasure) {
  Experiment experiment(devices(), 32);
  combine(experiment.b, 1000, experiment.b, 0, experiment.b);
  combine(experiment.truth, 1000, experiment.truth, 0, experiment.truth);
  EXPECT_LT(experiment.error(experiment.solved({.method = Method::pwls})), 0.07);
}

/// Without a penalty to damp them, the errors of ordered subsets can grow from pass to pass.
TEST_P(OpenSolving, PwlsConvergesWithoutAPenaltyAndWithSmallOrEmptySubsets) {
  Experiment experiment(devices(), 48);
  Array odd_views(experiment.b.shape());
  for (Index view = 1; view < 48; view += 2) fill(odd_views.slab(view), 1);
  SolverOptions options{.method = Method::pwls, .iterations = 40, .smoothness = 0};
  for (const Index subsets : {8, 24}) {
    options.subsets = subsets;
    for (const bool has_all_views : {true, false}) {
      options.weights = has_all_views ? std::nullopt : std::optional<ConstArrayView>(odd_views);
      EXPECT_LT(experiment.error(experiment.solved(options)), 0.06) << subsets << has_all_views;
      EXPECT_LT(experiment.residuals.back(), 0.01);
    }
  }
}

TEST_P(OpenSolving, AnEditThatTheSolverWouldNotFollowIsRefused) {
  Experiment experiment(devices(), 8);
  Array weights(experiment.b.shape());
  fill(weights, 1);
  for (Array* const edited : {&weights, &experiment.b, &experiment.truth}) {
    const auto halve = [&](Index /*iteration*/, double /*residual*/) {
      combine(*edited, 0.5, *edited, 0, *edited);
      return true;
    };
    EXPECT_THAT(
        [&] { experiment.solved({.on_iteration = halve, .weights = weights, .support = experiment.truth}); },
        IsRefusedWith("call solve again"));
  }
}

TEST(OpenSolve, RefusesWhatItCannotHonor) {
  Experiment experiment("cpu", 8);
  const auto refuses = [&](const SolverOptions& options, const char* words) {
    EXPECT_THAT([&] { experiment.solved(options); }, IsRefusedWith(words));
  };
  refuses({.upper_bound = 1}, "cgls cannot keep to --upper-bound");
  refuses({.proximal_step = [](ArrayView /*x*/, double /*step*/) {}}, "cgls cannot take");
  refuses({.smoothness = 1}, "--method pwls");
  refuses({.method = Method::pwls, .smoothness = -1}, "0 or more");
  refuses({.method = Method::pwls, .upper_bound = -1}, "no value lies between");
  refuses({.method = Method::sirt, .lower_bound = NAN}, "no value lies between");
  refuses({.weights = experiment.truth}, "weights has the shape");
  refuses({.support = experiment.b}, "support has the shape");
  const Array signed_noise = reference::noise_array(experiment.b.shape(), 0);
  refuses({.weights = signed_noise}, "not negative");
  const Array nothing(experiment.truth.shape());
  refuses({.support = nothing}, "other than 0");
  refuses({.method = Method::sirt, .proximal_step = [](ArrayView x, double /*step*/) { fill(x, NAN); }},
          "callbacks");
  const Scan scan(experiment.A.geometry(), experiment.b);
  EXPECT_THAT(
      [&] { iterate_to_file(scan, experiment.A.grid(), {.path = "unused.h5"}, {.solver = {.support = nothing}}); },
      IsRefusedWith("call solve"));
}

}  // namespace
}  // namespace ctrecon
