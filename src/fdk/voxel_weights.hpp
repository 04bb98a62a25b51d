#pragma once

// The weights that depend on the voxel, and are therefore applied as the views are backprojected. A helix and a
// stack of circles have them. Every back end compiles these functions.

#include "fdk/pixel.hpp"

namespace ctrecon {

/// A point in the frame of the scan's axis. x and y are in units of the orbit's radius, so they are 0 in a parallel
/// beam.
struct AxisPoint {
  float x;
  float y;
  float z;
};

/// The affine map from a voxel, counted from middle_index(), to its AxisPoint.
struct VoxelPlaces {
  CTRECON_HOST_DEVICE AxisPoint at(float x, float y, float z) const {
    const auto form = [&](int i) { return forms[i][0] * x + forms[i][1] * y + forms[i][2] * z + forms[i][3]; };
    return {form(0), form(1), form(2)};
  }

  float forms[3][4];
};

/// The weights of a helix, after Stierstorfer et al. (2004). A ray counts less near the top and the bottom of the
/// detector, and near the ends of the scan. Its weight is then divided by the sum over all rays that pass the voxel
/// in the same vertical plane, from either side and in any turn. Heights and angles are both measured in turns,
/// from the middle of the scan.
///
/// The weights are exact in every `node_spacing`-th slice, and are interpolated linearly in between. They add up to
/// 1 in those slices, and therefore in all.
struct HelixWeights {
  /// The detector's outer 30% on either side are tapered, and the views fade in and out over 10 degrees.
  static constexpr float kTaper = 0.3F;
  static constexpr float kFadeTurns = 10.0F / 360;

  /// The views that see a line of voxels along the axis from one side, which lie whole turns apart.
  struct Side {
    CTRECON_HOST_DEVICE Side(const HelixWeights& helix, float turn, float depth)
        : turn(turn),
          middle(turn + helix.window_middle * depth),
          reach(helix.window_reach * depth),
          steepness(reciprocal(kTaper * reach)) {}

    /// Returns the weight of the view that lies `later` turns after this one, before it is divided by the sum.
    CTRECON_HOST_DEVICE float taper(const HelixWeights& helix, float height, float later) const {
      return smooth_step(1 / kTaper - fabsf(height - middle - later) * steepness) *
             clamp_to_unit(helix.half_length * (1 / kFadeTurns) - fabsf(turn + later) * (1 / kFadeTurns));
    }
    CTRECON_HOST_DEVICE float sum(const HelixWeights& helix, float height, int terms) const {
      const float first = ceilf(height - middle - reach);
      float sum = 0;
      for (int i = 0; i < terms; ++i) sum += taper(helix, height, first + static_cast<float>(i));
      return sum;
    }

    float turn;
    /// The view sees the heights within `reach` of `middle`.
    float middle;
    float reach;
    float steepness;
  };

  /// A line of voxels along the axis, as one view sees it.
  struct Line {
    /// Returns the factor for a filtered value that has already been halved and divided by the square of the depth.
    /// `terms` must be at least HelixWeights::terms.
    CTRECON_HOST_DEVICE float weight(const HelixWeights& helix, float height, int terms) const {
      const float all = own.sum(helix, height, terms) + opposite.sum(helix, height, terms);
      return 2 * depth * own.taper(helix, height, 0) * reciprocal(greater(all, 1e-20F));
    }

    float depth;
    Side own;
    Side opposite;
  };

  /// The position of one view.
  struct Turn {
    CTRECON_HOST_DEVICE explicit Turn(float turn) : turn(turn) {
      const float angle = 6.28318531F * (turn - rintf(turn));
#ifdef __CUDA_ARCH__
      __sincosf(angle, &sine, &cosine);
#else
      sine = sinf(angle);
      cosine = cosf(angle);
#endif
    }

    float turn;
    float sine;
    float cosine;
  };

  CTRECON_HOST_DEVICE Line line_through(const AxisPoint& point, const Turn& view) const {
    const float depth = greater(1 - point.x * view.sine + point.y * view.cosine, 1e-3F);
    const float tangent = (point.x * view.cosine + point.y * view.sine) * reciprocal(depth);
    const float square = tangent * tangent;
    // This Pade approximant of the arctangent is good to 0.001 radians up to 45 degrees.
    const float fan_angle = tangent * (105 + 55 * square) * reciprocal(105 + square * (90 + 9 * square));
    // The vertical plane of the ray meets the orbit again after half a turn less twice the fan angle.
    return {
        depth,
        {*this, view.turn, depth},
        {*this, view.turn + 0.5F - fan_angle * 0.318309886F, greater(2 * reciprocal(1 + square) - depth, 1e-3F)}};
  }

  /// Returns how many slices a slice lies after the last one with exact weights. It counts from middle_index().
  CTRECON_HOST_DEVICE int past_node(int slice, int spacing) const { return (slice - first_node) & (spacing - 1); }

  /// A power of two up to kMostNodeSpacing, or 0 if the scan is no helix.
  int node_spacing = 0;
  int first_node = 0;
  /// No voxel is seen from one side in more turns than this.
  int terms = 0;
  /// On the axis, a view sees the heights within `window_reach` of `window_middle` above its source.
  float window_middle = 0;
  float window_reach = 0;
  /// The scan runs from minus this many turns to plus this many.
  float half_length = 0;
};

inline constexpr int kMostNodeSpacing = 16;

/// The share that one circle of a stack has in a voxel. Between two circles, the share passes smoothly from one to
/// the other over the heights that all views of both can see. Heights are in mm.
struct StackBlend {
  /// This stands for the height of a circle that does not exist.
  static constexpr float kFarAway = 1e30F;

  CTRECON_HOST_DEVICE float share_of(const AxisPoint& point) const {
    const float radius = sqrtf(point.x * point.x + point.y * point.y);
    const float low = window_low + fabsf(window_low) * radius;
    const float high = window_high - fabsf(window_high) * radius;
    const auto passed = [&](float lower, float upper) {
      const float overlap = greater(high - low - (upper - lower), least_overlap);
      return smooth_step(0.5F + (point.z - (lower + upper + low + high) / 2) * reciprocal(overlap));
    };
    return passed(below, own) - passed(own, above);
  }

  /// This is positive in a stack, and 0 in any other scan.
  float least_overlap = 0;
  /// The heights of this circle and of its two neighbours.
  float below = 0;
  float own = 0;
  float above = 0;
  /// On the axis, every view sees the heights from `window_low` to `window_high` above its circle.
  float window_low = 0;
  float window_high = 0;
};

struct VoxelWeights {
  CTRECON_HOST_DEVICE bool is_helix() const { return helix.node_spacing > 0; }
  CTRECON_HOST_DEVICE bool is_stack() const { return blend.least_overlap > 0; }
  /// Returns the factor for the sum of a batch of views in a voxel, which is 1 unless the scan is a stack.
  CTRECON_HOST_DEVICE float share_in(float x, float y, float z) const {
    return is_stack() ? blend.share_of(places.at(x, y, z)) : 1;
  }

  VoxelPlaces places{};
  HelixWeights helix{};
  StackBlend blend{};
};

/// Returns the weight that one view of a helix has in a voxel that lies in a slice with exact weights.
CTRECON_HOST_DEVICE float helix_weight(const VoxelWeights& weights, const HelixWeights::Turn& turn, float x,
                                       float y, float z) {
  const AxisPoint point = weights.places.at(x, y, z);
  return weights.helix.line_through(point, turn).weight(weights.helix, point.z, weights.helix.terms);
}

}  // namespace ctrecon
