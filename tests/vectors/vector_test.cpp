#include "ctrecon/vector.hpp"

#include "support/on_device.hpp"
#include "support/operators.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

class VectorOperations : public OnEachBackend {
 protected:
  Vector of(std::vector<float> values) const {
    return {ConstArrayView{values.data(), {1, 1, std::ssize(values)}}, place};
  }
  static std::vector<float> values(ConstArrayView x) {
    std::vector<float> copy(x.size());
    assign({copy.data(), x.shape}, x);
    return copy;
  }

  const Place place = on_gpu() ? Place{0} : Place{};
};
CTRECON_RUN_ON_EACH_BACKEND(VectorOperations);

TEST_P(VectorOperations, GiveKnownAnswers) {
  using testing::ElementsAre;
  const Vector x = of({1, -2, 4});
  Vector y = of({3, 5, -1});
  EXPECT_EQ(dot(x, y), -11);
  combine(y, 2, x, -1, y);
  EXPECT_THAT(values(y), ElementsAre(-1, -9, 9));
  multiply(y, x);
  EXPECT_THAT(values(y), ElementsAre(-1, 18, 36));
  raise_to(y, 2);
  EXPECT_THAT(values(y), ElementsAre(2, 18, 36));
  assign(y, x);
  invert(y);
  raise_to(y, x);
  EXPECT_THAT(values(y), ElementsAre(1, -0.5, 4));
  fill(y, -3);
  EXPECT_EQ(largest(y), -3);
  EXPECT_TRUE(std::isnan(largest(of({1, NAN, 2}))));

  std::array p{of({0, 0, 0}), of({4, 0, 0}), of({0, 0, 0})};
  add_gradient({p[0], p[1], p[2]}, {1, 7, 7}, x);
  limit_lengths({p[0], p[1], p[2]}, 2.5);
  EXPECT_THAT(values(p[0]), testing::Pointwise(testing::FloatEq(), {-1.5F, 2.5F, 0.0F}));
  EXPECT_THAT(values(p[1]), testing::Pointwise(testing::FloatEq(), {2.0F, 0.0F, 0.0F}));
}

TEST_P(VectorOperations, SumInDouble) {
  Vector x({3, 1001, 1007}, place);
  fill(x, 1e25);
  EXPECT_NEAR(norm(x) / double{1e25F}, std::sqrt(3.0 * 1001 * 1007), 1e-8);
}

TEST_P(VectorOperations, TheDivergenceIsMinusTheGradientsAdjoint) {
  const Shape shape{5, 6, 7};
  const Vector noise(reference::noise_array({20, 6, 7}, 0), place);
  const ConstArrayView x = noise.slab(15, 5);
  std::array p{Vector(noise.slab(0, 5), place), Vector(noise.slab(5, 5), place), Vector(noise.slab(10, 5), place)};
  std::array gradient{Vector(shape, place), Vector(shape, place), Vector(shape, place)};
  Vector divergence(shape, place);
  add_gradient({gradient[0], gradient[1], gradient[2]}, {1, 2, 3}, x);
  add_divergence(divergence, {1, 2, 3}, {p[0], p[1], p[2]});
  const double expected = dot(gradient[0], p[0]) + dot(gradient[1], p[1]) + dot(gradient[2], p[2]);
  EXPECT_GT(std::abs(expected), 0.1);
  EXPECT_NEAR(-dot(x, divergence), expected, 1e-4);
}

TEST_P(VectorOperations, RefuseMismatchedOrOverlappingArrays) {
  Vector x({4, 2, 2}, place);
  EXPECT_THAT([&] { add(x, 1, x.slab(0)); }, IsRefusedWith("must have 4 x 2 x 2"));
  EXPECT_THAT([&] { add(x.slab(0, 2), 1, x.slab(1, 2)); }, IsRefusedWith("overlaps"));
  EXPECT_THAT([&] { x.slab(3, 2); }, IsRefusedWith("does not lie within"));
  EXPECT_THAT([] { Vector({1, 1, 1}, {99}); }, testing::Throws<InputError>());
  if (on_gpu()) {
    EXPECT_THAT([&] { add(x, 1, Array({4, 2, 2})); }, IsRefusedWith("different places"));
  }
}

}  // namespace
}  // namespace ctrecon
