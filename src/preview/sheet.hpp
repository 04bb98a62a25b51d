#pragma once

#include <string>
#include <vector>

#include "preview/grey_window.hpp"

namespace ctrecon {

/// One picture of a contact sheet.
struct Tile {
  std::string label;
  Array values;  ///< a single slice, with the shape [1, y, x]
};

/// Draws a contact sheet: slices of equal shape in rows, each under its label and with y upward. All the slices
/// share one grey window.
Canvas draw_sheet(const std::vector<Tile>& tiles, const GreyWindow& window);

}  // namespace ctrecon
