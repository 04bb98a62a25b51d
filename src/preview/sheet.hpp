#pragma once

#include <string>
#include <vector>

#include "preview/canvas.hpp"

namespace ctrecon {

struct Tile {
  std::string label;
  Array values;  ///< one slice
};

/// Slices of one shape in rows, each under its label, with one grey scale and with y upward.
Canvas draw_sheet(const std::vector<Tile>& tiles);

}  // namespace ctrecon
