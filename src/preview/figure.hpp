#pragma once

#include "preview/canvas.hpp"
#include "preview/middle_slices.hpp"

namespace ctrecon {

/// The three slices side by side at one scale, with their axes in mm, a scale bar and a grey scale in `units`.
Canvas draw_preview(const MiddleSlices& slices, std::string_view units);

}  // namespace ctrecon
