#pragma once

// Finds how far apart the scans of a stack lie. Each scan is reconstructed coarsely and differentiated along the
// axis. The step is the lag at which two neighbours have the highest normalized correlation within what both of
// them see, and a gradient method then finds its fraction of a slice.

#include <vector>

#include "scan/preparation.hpp"

namespace ctrecon {

/// Returns how much higher each member lies than the one before it, in mm, and tells of that in a notice. All steps
/// are equal unless the images show that they differ. Throws InputError if the images do not show them.
std::vector<double> find_stack_steps(const std::vector<StackMember>& members, const NoticeCallback& on_notice,
                                     const StopToken& stop);

}  // namespace ctrecon
