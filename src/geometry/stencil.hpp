#pragma once

// The weights with which a ray meets the voxels of one slice, for each projector model. A projector and its adjoint
// both take them from here, on every back end, so the two are matched.

#include "geometry/ray.hpp"

namespace ctrecon {

/// The 2 x 2 voxels that a ray can meet in one slice, from (j, k) to (j + 1, k + 1). No weight is negative, and
/// their sum is the fraction of the slice's thickness that the ray covers.
struct Square {
  int j;
  int k;
  /// Each holds the weights at j and j + 1. `first` is at k and `second` at k + 1, unless Stencil::rows_swapped.
  float first[2];
  float second[2];
};

/// Every Model has a specialization. With kPartial, a ray may start within a slice or after it, and `cover` is
/// RayStart::cover. Otherwise `cover` is 1.
template <Model kModel, bool kPartial>
class Stencil;

/// Joseph's method (1982) interpolates bilinearly where the ray crosses the middle of the slice.
template <bool kPartial>
class Stencil<Model::interpolated, kPartial> {
 public:
  CTRECON_HOST_DEVICE explicit Stencil(const Ray& ray) : ray_(ray) {}

  /// A ray that crosses whole slices gives weight to voxels at most this many voxels away, along the main axis and
  /// across it.
  static constexpr int kReachAlong = 0;
  static constexpr int kReachAcross = 1;

  CTRECON_HOST_DEVICE static constexpr bool rows_swapped() { return false; }

  CTRECON_HOST_DEVICE Square at(int slice, float cover) const {
    const std::int64_t j = ray_.position_at(0, slice);
    const std::int64_t k = ray_.position_at(1, slice);
    const float right = static_cast<float>(static_cast<std::uint32_t>(j)) * 0x1p-32F;
    float upper = static_cast<float>(static_cast<std::uint32_t>(k)) * 0x1p-32F;
    if constexpr (kPartial) upper *= cover;
    const float lower = (kPartial ? cover : 1) - upper;
    const float left = 1 - right;
    return {static_cast<int>(j >> 32),
            static_cast<int>(k >> 32),
            {lower * left, lower * right},
            {upper * left, upper * right}};
  }

 private:
  Ray ray_;
};

/// Siddon's method (1985) weights each voxel by the length of the ray within it. Siddon merges the sorted crossings
/// of the whole ray. Here the same lengths are found slice by slice, because within a slice the ray crosses at most
/// one face along each other axis. Followed toward higher j, it runs from first[0] through first[1] or second[0] to
/// second[1].
template <bool kPartial>
class Stencil<Model::siddon, kPartial> {
 public:
  CTRECON_HOST_DEVICE explicit Stencil(const Ray& ray) : ray_(ray) {
    for (int which = 0; which < 2; ++which) {
      scale_[which] = offset_[which] = reciprocal(greater(4 * fabsf(static_cast<float>(ray.slope[which])), 1));
    }
    if (rows_swapped()) {
      scale_[1] = -scale_[1];
      offset_[1] = 1 - offset_[1];
    }
  }

  static constexpr float kReachAlong = 0.5F;
  static constexpr float kReachAcross = 0.5F;

  CTRECON_HOST_DEVICE bool rows_swapped() const { return (ray_.slope[0] ^ ray_.slope[1]) < 0; }

  CTRECON_HOST_DEVICE Square at(int slice, float cover) const {
    const std::int64_t j = ray_.position_at(0, slice);
    const std::int64_t k = ray_.position_at(1, slice);
    // The fractions of the slice at which the ray enters, changes j, changes k and leaves.
    float enters = 0;
    float leaves = 1;
    float j_changes = change(0, j);
    float k_changes = change(1, k);
    if constexpr (kPartial) {
      const bool runs_toward_higher_j = (ray_.slope[0] < 0) == (ray_.heading < 0);
      enters = runs_toward_higher_j ? 1 - cover : 0;
      leaves = runs_toward_higher_j ? 1 : cover;
      j_changes = lesser(greater(j_changes, enters), leaves);
      k_changes = lesser(greater(k_changes, enters), leaves);
    }
    const float only_j_changed = clamp_to_unit(k_changes - j_changes);
    const float only_k_changed = clamp_to_unit(j_changes - k_changes);
    return {static_cast<int>(j >> 32),
            static_cast<int>(k >> 32),
            {j_changes - enters - only_k_changed, only_j_changed},
            {only_k_changed, leaves - j_changes - only_j_changed}};
  }

 private:
  /// Returns the fraction of the slice at which the ray crosses a face. That is the distance from the ray's lowest
  /// point up to the next face, divided by the slope. In fixed point, the distance is the complement of the
  /// position's fraction, plus 1.
  CTRECON_HOST_DEVICE float change(int which, std::int64_t position) const {
    return clamp_to_unit(static_cast<float>(~static_cast<std::uint32_t>(position)) * scale_[which] +
                         offset_[which]);
  }

  Ray ray_;
  float scale_[2];
  float offset_[2];
};

}  // namespace ctrecon
