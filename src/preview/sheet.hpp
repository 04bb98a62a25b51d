#pragma once

#include <string>
#include <vector>

#include "preview/canvas.hpp"

namespace ctrecon {

/// One picture of a contact sheet.
struct Tile {
  std::string label;
  Array values;  ///< a single slice, with the shape [1, y, x]
};

/// Draws a contact sheet: slices of equal shape in rows, each under its label and with y upward. All the slices
/// share the grey window of the middle one.
Canvas draw_sheet(const std::vector<Tile>& tiles);

}  // namespace ctrecon
