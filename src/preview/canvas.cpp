#include "preview/canvas.hpp"

#include <fmt/core.h>
#include <png.h>

#include <algorithm>

#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

constexpr Index kDot = 2;  // the side of one dot of the font, in pixels
constexpr Index kDotsPerLetter = Canvas::kLetterWidth / kDot;
constexpr std::string_view kLetters = "0123456789emxyz+-./=HU'";
// The glyphs of kLetters in order, ten to a strip, each 5 dots wide with a gap of 1. The eighth row holds the
// descender of the y.
// clang-format off
constexpr std::array<std::array<std::string_view, 8>, 3> kFont = {{
    {" ###    #    ###  ####  #  #  #####  ###  #####  ###   ###  ",
     "#   #  ##   #   #     # #  #  #     #         # #   # #   # ",
     "#   # # #       #     # #  #  #     #        #  #   # #   # ",
     "#   #   #     ##   ###  ##### ####  ####     #   ###   #### ",
     "#   #   #    #        #    #      # #   #   #   #   #     # ",
     "#   #   #   #         #    #      # #   #   #   #   #     # ",
     " ###  ##### ##### ####     #  ####   ###    #    ###   ###  ",
     "                                                            "},
    {"                                                    #       ",
     "                                #                  #        ",
     " ###  ####  #   # #   # #####   #                  #  ##### ",
     "#   # # # #  # #  #   #    #  #####  ####         #         ",
     "##### # # #   #    # #    #     #                #    ##### ",
     "#     # # #  # #   # #   #      #          ##    #          ",
     " #### # # # #   #   #   #####              ##   #           ",
     "                  ##                                        "},
    {"#   # #   #  #    ",
     "#   # #   #  #    ",
     "#   # #   # #     ",
     "##### #   #       ",
     "#   # #   #       ",
     "#   # #   #       ",
     "#   #  ###        ",
     "                  "},
}};
// clang-format on
constexpr std::size_t kLettersPerStrip = 10;

}  // namespace

Canvas::Canvas(Index width, Index height, Grey background)
    : width_(width), height_(height), pixels_(width * height, background) {}

void Canvas::fill(Index left, Index top, Index width, Index height, Grey grey) {
  for (Index y = std::max<Index>(top, 0); y < std::min(top + height, height_); ++y) {
    for (Index x = std::max<Index>(left, 0); x < std::min(left + width, width_); ++x)
      pixels_[y * width_ + x] = grey;
  }
}

void Canvas::text(Index x, Index top, std::string_view letters, Grey grey, Align align) {
  const Index width = std::ssize(letters) * kLetterWidth - kDot;
  switch (align) {
    case Align::left: break;
    case Align::center: x -= width / 2; break;
    case Align::right: x -= width; break;
  }
  for (const char letter : letters) {
    if (const std::size_t index = kLetters.find(letter); index != std::string_view::npos) {
      const auto& strip = kFont[index / kLettersPerStrip];
      for (Index row = 0; row < std::ssize(strip); ++row) {
        const std::string_view dots = strip[row].substr(index % kLettersPerStrip * kDotsPerLetter, kDotsPerLetter);
        for (Index dot = 0; dot < std::ssize(dots); ++dot) {
          if (dots[dot] == '#') fill(x + dot * kDot, top + row * kDot, kDot, kDot, grey);
        }
      }
    }
    x += kLetterWidth;
  }
}

std::vector<std::uint8_t> Canvas::to_png() const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width_);
  image.height = static_cast<png_uint_32>(height_);
  image.format = PNG_FORMAT_GRAY;
  // This size is ample even for pixels that do not compress at all.
  std::vector<std::uint8_t> png(2 * pixels_.size() + 1024);
  png_alloc_size_t bytes = png.size();
  if (png_image_write_to_memory(&image, png.data(), &bytes, 0, pixels_.data(), 0, nullptr) == 0) {
    throw Error(fmt::format("cannot encode the preview: {}", image.message));
  }
  png.resize(bytes);
  return png;
}

}  // namespace ctrecon
