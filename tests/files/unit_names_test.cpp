#include "files/unit_names.hpp"

#include "support/refusal.hpp"

namespace ctrecon {
namespace {

TEST(Units, CommonSpellingsAreKnownAndOthersRefused) {
  EXPECT_EQ(units_factor("Metres", Quantity::length, ""), 1000);
  EXPECT_EQ(units_factor(" cm ", Quantity::length, ""), 10);
  for (const char* micron : {"um", "µm", "μm", "\xb5m", "microns"}) {
    EXPECT_EQ(units_factor(micron, Quantity::length, ""), 1e-3) << micron;
  }
  EXPECT_EQ(units_factor("°", Quantity::angle, ""), 1);
  EXPECT_NEAR(units_factor("RADIANS", Quantity::angle, ""), 57.29578, 1e-5);
  for (const char* wrong : {"ms", "deg", "inch"}) {
    EXPECT_THAT([&] { units_factor(wrong, Quantity::length, "it"); }, IsRefusedWith(wrong));
  }
}

}  // namespace
}  // namespace ctrecon
