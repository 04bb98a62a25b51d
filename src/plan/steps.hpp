#pragma once

// A part takes its input in steps, each of which fits the device's buffers.

#include <vector>

#include "plan/buffers.hpp"

namespace ctrecon {

/// A job that traces rays is refused if its input would take more steps, as it would never end.
inline constexpr Index kMaxSteps = Index{1} << 20;

/// Of a job that traces rays.
Index count_steps(const Buffers& buffers, const Box& input);

/// Chooses all of the buffers but the tiles. For a job that goes voxel by voxel, the width and the height are
/// given, and the kernel to try.
Buffers with_room_for_steps(const Job& job, const Budget& budget, Buffers buffers);

/// With their quarters they cover the part's input exactly, z slowest.
std::vector<Box> steps_of(const Job& job, const Buffers& buffers, const Part& part);

/// The step itself, and then the three boxes that share its texels under Kernel::quarter_turns. The views that are
/// left over at the end have none.
std::vector<Box> quarters_of(const Job& job, const Buffers& buffers, const Box& step);

/// As few pieces as `longest` allows, about equal, and in whole runs if that adds none.
std::vector<Range> cut_evenly(Range range, Index longest);

/// Makes `side` about 15% shorter, in whole runs while it can. False if it is at `floor` already.
bool shorten(Index& side, Index floor);

}  // namespace ctrecon
