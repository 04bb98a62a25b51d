#pragma once

// The sizes of the reduced copy and of the volumes from which the metal is estimated. They follow from the geometry
// alone. Every function throws InputError if the scan has no field of view.

#include "corrections/reduction.hpp"
#include "corrections/stages/metal_model.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

/// The most voxel updates in one FDK of the reduced copy. They take about half a second on 16 cores.
inline constexpr double kMostMetalUpdates = 1e10;

/// Returns the reduced copy from which the metal is estimated. It covers the whole detector.
Reduction reduction_for_metal(const Geometry& geometry);

/// Returns the grid of the whole field of view.
Grid grid_for_metal(const Geometry& geometry);

/// Returns the box that any prior for a volume of the field of view lies in. It reaches past the volume's sides.
Box largest_prior_box(const Shape& shape);

/// Returns a model for planning. Its tables have no values, and are as large as any that the estimate can make.
MetalModel outline_of_metal(const Geometry& geometry);

/// Throws the InputError for a scan in which no metal can be sought, because of `cause`.
[[noreturn]] void refuse_metal(const InputError& cause);

}  // namespace ctrecon
