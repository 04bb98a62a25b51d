#pragma once

#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"
#include "preview/canvas.hpp"
#include "preview/middle_slices.hpp"

namespace ctrecon {

/// Draws the three middle slices side by side at one scale, with their axes in mm, a scale bar, and a grey scale
/// that is labelled with `units`. GreyWindow says how `greys` chooses that scale.
Canvas draw_preview(const MiddleSlices& slices, std::string_view units, const VoxelEncoding& greys = {},
                    const NoticeCallback& on_notice = {});

}  // namespace ctrecon
