#include "corrections/flat_field.hpp"

#include <cmath>

#include "support/refusal.hpp"

namespace ctrecon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(FlatField, DeadPixelsGetNoGainAndOneNotice) {
  std::vector<std::string> notices;
  const Normalization result = flat_field({12, 5, 14, NAN, 9, 6, 9}, {10, 5, 10, 1, INFINITY, 2, 1}, 7,
                                          [&](std::string_view text) { notices.emplace_back(text); });
  EXPECT_THAT(result.gain_image, ElementsAre(0.5F, 0, 0.25F, 0, 0, 0.25F, 0.125F));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("3 of 7")));
}

TEST(FlatField, APixelOutOfLineIsDeadButTheShadowOfACollimatorIsNot) {
  std::vector<float> flat(100);
  for (int pixel = 0; pixel < 100; ++pixel) flat[pixel] = pixel % 10 < 4 ? 20 : 1000;
  flat[27] = 200;
  flat[77] = 5000;
  const Normalization result = flat_field(flat, std::vector<float>(100), 10, [](std::string_view) {});
  for (int pixel = 0; pixel < 100; ++pixel)
    EXPECT_EQ(result.gain_image[pixel] == 0, pixel == 27 || pixel == 77) << pixel;
}

TEST(FlatField, MostlyDeadIsRefused) {
  EXPECT_THAT([] { flat_field({1, 1, 3}, {2, 2, 2}, 3, {}); }, IsRefusedWith("swapped"));
}

}  // namespace
}  // namespace ctrecon
