#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// A grey image to draw on, with y downward. What falls outside it is dropped.
class Canvas {
 public:
  using Grey = std::uint8_t;
  enum class Align { left, center, right };
  static constexpr Index kTextHeight = 14;
  static constexpr Index kLetterWidth = 12;

  Canvas(Index width, Index height, Grey background);

  void fill(Index left, Index top, Index width, Index height, Grey grey);
  /// The font has the digits, the letters "emxyz" and the signs "+-./=". Anything else leaves a gap.
  void text(Index x, Index top, std::string_view letters, Grey grey, Align align = Align::left);
  std::vector<std::uint8_t> to_png() const;

 private:
  Index width_;
  Index height_;
  std::vector<Grey> pixels_;
};

}  // namespace ctrecon
