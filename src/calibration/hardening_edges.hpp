#pragma once

// Tells the parts of a slice apart: the object, the edges, and dense inclusions.

#include "calibration/hardening_slices.hpp"

namespace ctrecon::hardening {

/// Voxels above this share of material_level() belong to the object.
inline constexpr float kObjectShare = 0.25F;

/// Returns the value that half of the slice's total attenuation lies above, which is that of its main material.
float material_level(const Image& image);

/// Crops a slice to the object and the air around it, and smooths it as much as PowerSlices::noise and the number
/// of views ask for.
void prepare_slice(PowerSlice& slice, double noise, Index views);

/// Returns the voxels that are seen and lie on no edge. `image` is the slice as some curve corrects it, and `level`
/// is its material_level(), which must be positive.
Flags flat_voxels(const PowerSlice& slice, const Image& image, float level);

/// Returns whether the slice has both a light material and one that is several times denser, as metal is.
bool has_dense_parts(const Image& image);

}  // namespace ctrecon::hardening
