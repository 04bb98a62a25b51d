#include "preview/sheet.hpp"

#include <cmath>

#include "base/box.hpp"

namespace ctrecon {

Canvas draw_sheet(const std::vector<Tile>& tiles, const GreyWindow& window) {
  constexpr Index kGap = 10;
  constexpr Index kLeastSide = 256;
  constexpr Index kLeastWidth = 10 * Canvas::kLetterWidth;
  const auto [depth, height, width] = tiles.front().values.shape();
  const Index zoom = ceil_div(kLeastSide, std::max(width, height));
  const Index cell_width = std::max(width * zoom, kLeastWidth) + kGap;
  const Index cell_height = height * zoom + Canvas::kTextHeight + 2 * kGap;
  const auto across = static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(tiles.size()))));

  Canvas canvas(across * cell_width + kGap, ceil_div(std::ssize(tiles), across) * cell_height + kGap, 255);
  for (Index i = 0; i < std::ssize(tiles); ++i) {
    const Index left = kGap + i % across * cell_width;
    const Index top = kGap + i / across * cell_height;
    canvas.text(left, top, tiles[i].label, 0);
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        canvas.fill(left + x * zoom, top + Canvas::kTextHeight + kGap / 2 + (height - 1 - y) * zoom, zoom, zoom,
                    window.grey(tiles[i].values(0, y, x)));
      }
    }
  }
  return canvas;
}

}  // namespace ctrecon
