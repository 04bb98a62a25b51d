#pragma once

#include "base/stepped_box.hpp"
#include "corrections/stages/metal_model.hpp"
#include "fdk/operation.hpp"

namespace ctrecon {

/// Turns the sums of the filtered views into FDK's voxels. It adds the metal, which may be null, applies the mask,
/// and converts the units.
void finish_voxels(const FdkOperation& fdk, const Grid& grid, const MetalModel* metal, const SteppedBox& voxels,
                   Array& sums);

}  // namespace ctrecon
