#include <gtest/gtest.h>

#include "fdk/pixel.hpp"

namespace ctrecon {
namespace {

TEST(FloatMath, LogarithmExponentialAndArctangentMeetTheirDocumentedAccuracy) {
  for (int step = -800000; step <= 800000; ++step) {
    const double exponent = step * (step % 2 == 0 ? 1e-4 : 1e-6);
    const auto value = static_cast<float>(std::exp(exponent));
    ASSERT_NEAR(logarithm(value), std::log(double{value}), 3 * 0x1p-23 * std::abs(std::log(double{value})))
        << value;
    const auto power = static_cast<float>(0.75 * exponent);
    ASSERT_NEAR(exponential(power) / std::exp(double{power}), 1, 2 * 0x1p-23) << power;
    const auto tangent = static_cast<float>(step * 1e-5);
    ASSERT_NEAR(arctangent(tangent), std::atan(double{tangent}), 5e-7) << tangent;
  }
}

}  // namespace
}  // namespace ctrecon
