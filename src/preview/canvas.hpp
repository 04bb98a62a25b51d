#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// An 8-bit grey image to draw on. Coordinates are in pixels from the top left corner, and drawing is clipped to
/// the image.
class Canvas {
 public:
  using Grey = std::uint8_t;
  enum class Align { left, center, right };
  static constexpr Index kTextHeight = 14;
  static constexpr Index kLetterWidth = 12;

  Canvas(Index width, Index height, Grey background);

  void fill(Index left, Index top, Index width, Index height, Grey grey);
  /// Draws one line of text, with its left end, center or right end at `x`.
  /// The font has only the digits, the letters "emxyzHU" and the signs "+-./=". Any other character leaves a gap.
  void text(Index x, Index top, std::string_view letters, Grey grey, Align align = Align::left);
  std::vector<std::uint8_t> to_png() const;

 private:
  Index width_;
  Index height_;
  std::vector<Grey> pixels_;
};

}  // namespace ctrecon
