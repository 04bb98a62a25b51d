#pragma once

// The path of one ray through the voxels, for both projector models, their adjoints and every back end.
//
// A ray is followed slice by slice along its main axis, which is the axis along which it passes the most voxels, as
// in Joseph (1982). Its position within a slice is a fixed-point number that is set up in double precision. Every
// device and every part therefore finds exactly the same voxels, and no error builds up along the ray. A ray that
// lies in a face between two voxels belongs to the voxel with the higher index.

#include <cmath>
#include <cstdint>

#include "base/float_math.hpp"
#include "ctrecon/model.hpp"
#include "geometry/detector_bend.hpp"

namespace ctrecon {

/// Returns the first or the second of the two axes that lie within the slices of a main axis, in the order x, y, z.
CTRECON_HOST_DEVICE constexpr int across(int axis, int which) {
  return which == 0 ? (axis == 0 ? 1 : 0) : (axis == 2 ? 1 : 2);
}

/// Returns values[axis] without an indexed access, which would move the array from a GPU's registers to memory.
template <class T>
CTRECON_HOST_DEVICE constexpr T pick(const T (&values)[3], int axis) {
  return axis == 0 ? values[0] : (axis == 1 ? values[1] : values[2]);
}

/// The rays of one view, in voxel indices. `origin` and `direction` are those of pixel (0, 0). Other pixels add
/// their column and row steps to `direction` in a cone beam, and to `origin` in a parallel beam.
struct ViewRays {
  double origin[3];
  double direction[3];
  double column_step[3];
  double row_step[3];
};

/// What the rays of all views share.
struct RayFrame {
  float voxel_size[3];  ///< mm
  int middle[3];        ///< for each main axis, the slice at which rays are set up
  bool parallel;
  float curvature;  ///< of a cylindrical detector in 1/mm, or 0
};

struct alignas(16) Ray {
  static constexpr double kPositionUnit = 0x1p32;
  static constexpr double kSlopeUnit = 0x1p30;

  /// The ray's position at slice 0 along the two other axes, in voxels times kPositionUnit. The whole part is the
  /// index of the lower of the two voxels that the ray can meet in a slice.
  std::int64_t position[2];
  /// The change of the position from one slice to the next, in voxels times kSlopeUnit.
  std::int32_t slope[2];
  float length;          ///< mm from one slice to the next
  std::int16_t axis;     ///< the main axis
  std::int16_t heading;  ///< +1 toward higher slices, else -1

  CTRECON_HOST_DEVICE std::int64_t position_at(int which, int slice) const {
#ifdef __CUDA_ARCH__
    // Without this, nvcc widens the factors to 64 bits outside the loops, and then needs four instructions.
    std::int64_t result;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(result) : "r"(slope[which]), "r"(4 * slice), "l"(position[which]));
    return result;
#else
    return position[which] + std::int64_t{slope[which]} * 4 * slice;
#endif
  }
  /// Makes voxel (j, k) of each slice count as (0, 0).
  CTRECON_HOST_DEVICE void count_from(int j, int k) {
    position[0] -= std::int64_t{j} << 32;
    position[1] -= std::int64_t{k} << 32;
  }
};

/// If two axes agree to nine digits, the first is the main axis, so that the rounding of a sine does not decide.
inline constexpr double kAxisTie = 1e-9;

/// Turns the direction to a pixel of the unrolled detector into the direction to that pixel on the cylinder, as
/// CurvedDetector::ray() does. It finds the cylinder from the view's steps, because a kernel's parameters have no
/// room for more vectors.
CTRECON_HOST_DEVICE void bend_ray(const RayFrame& frame, const ViewRays& view, double (&direction)[3]) {
  // The vectors are in voxels, and the products of two vectors in mm^2.
  const auto dot = [&](const double(&a)[3], const double(&b)[3]) {
    double sum = 0;
    for (int i = 0; i < 3; ++i) sum += a[i] * frame.voxel_size[i] * b[i] * frame.voxel_size[i];
    return sum;
  };
  const double per_row = 1 / dot(view.row_step, view.row_step);
  const double skew = dot(view.column_step, view.row_step) * per_row;
  double sideways[3];
  for (int i = 0; i < 3; ++i) sideways[i] = view.column_step[i] - skew * view.row_step[i];
  const double per_pitch = 1 / sqrt(dot(sideways, sideways));
  const double arc = dot(direction, sideways) * per_pitch;
  const double rows = dot(direction, view.row_step) * per_row;
  double outward[3];
  for (int i = 0; i < 3; ++i) outward[i] = direction[i] - arc * per_pitch * sideways[i] - rows * view.row_step[i];
  const ArcDefects<double> defects(arc * frame.curvature);
  const double inward = defects.cosine / (frame.curvature * sqrt(dot(outward, outward)));
  const double shortening = defects.sine * per_pitch / frame.curvature;
  for (int i = 0; i < 3; ++i) direction[i] += shortening * sideways[i] + inward * outward[i];
}

/// The straight line of one ray, in voxel indices.
struct RayLine {
  /// The line within the slices of an axis. Both members are along the two axes of across().
  struct Crossing {
    double position[2];
    /// The change of the position from one slice to the next.
    double slope[2];
  };

  CTRECON_HOST_DEVICE Crossing crossing(int axis, double slice) const {
    const double inverse = 1 / pick(direction, axis);
    Crossing result;
    for (int which = 0; which < 2; ++which) {
      result.slope[which] = pick(direction, across(axis, which)) * inverse;
      result.position[which] =
          fma(result.slope[which], slice - pick(origin, axis), pick(origin, across(axis, which)));
    }
    return result;
  }

  double origin[3];
  double direction[3];
};

/// A kernel for flat detectors turns `kMayBend` off, because the bending would cost it registers even if unused.
template <bool kMayBend = true>
CTRECON_HOST_DEVICE RayLine line_of(const RayFrame& frame, const ViewRays& view, double column, double row) {
  RayLine line;
  for (int i = 0; i < 3; ++i) {
    const double moved = fma(column, view.column_step[i],
                             fma(row, view.row_step[i], frame.parallel ? view.origin[i] : view.direction[i]));
    line.origin[i] = frame.parallel ? moved : view.origin[i];
    line.direction[i] = frame.parallel ? view.direction[i] : moved;
  }
  if (kMayBend && frame.curvature != 0) bend_ray(frame, view, line.direction);
  return line;
}

template <bool kMayBend = true>
CTRECON_HOST_DEVICE Ray ray_of(Model model, const RayFrame& frame, const ViewRays& view, double column,
                               double row) {
  const RayLine line = line_of<kMayBend>(frame, view, column, row);
  const double(&direction)[3] = line.direction;
  int axis = fabs(direction[1]) > fabs(direction[0]) * (1 + kAxisTie) ? 1 : 0;
  if (fabs(direction[2]) > fabs(pick(direction, axis)) * (1 + kAxisTie)) axis = 2;

  Ray ray{};
  ray.axis = static_cast<std::int16_t>(axis);
  ray.heading = frame.parallel || pick(direction, axis) > 0 ? 1 : -1;
  const int middle = pick(frame.middle, axis);
  const RayLine::Crossing crossing = line.crossing(axis, middle);
  const float side = pick(frame.voxel_size, axis);
  float squared_length = 1;
  for (int which = 0; which < 2; ++which) {
    const int other = across(axis, which);
    const double slope = crossing.slope[which];
    double position = crossing.position[which];
    // A ray this far out misses any volume.
    if (!(fabs(position) < 0x1p29)) position = 0x1p29;
    const auto steps = static_cast<std::int32_t>(llrint(slope * Ray::kSlopeUnit));
    ray.slope[which] = steps;
    ray.position[which] = llrint(position * Ray::kPositionUnit) - std::int64_t{steps} * 4 * middle;
    switch (model) {
      case Model::footprint:  // This model follows no rays.
      case Model::interpolated: break;
      case Model::siddon:
        // Siddon's stencil needs the ray's lowest point in the slice, counted from the lower face of voxel 0.
        ray.position[which] += (std::int64_t{1} << 31) - 2 * llabs(steps);
        break;
    }
    const float rise = static_cast<float>(slope) * (pick(frame.voxel_size, other) / side);
    squared_length += rise * rise;
  }
  ray.length = side * sqrtf(squared_length);
  return ray;
}

/// Where a view's rays start along one axis.
struct RayStart {
  int slice;
  float offset;  ///< from that slice's middle, in voxels

  /// Returns the fraction of a slice's thickness that the ray covers.
  CTRECON_HOST_DEVICE float cover(int at_slice, int heading) const {
    return clamp_to_unit(0.5F + static_cast<float>(heading) * (static_cast<float>(at_slice - slice) - offset));
  }
};

/// A half-open range of slices.
struct Slices {
  int begin;
  int end;
};

/// Narrows `slices` to those in which the ray may meet one of the voxels (0, 0) to (width - 1, height - 1). The
/// result may include a few more slices.
CTRECON_HOST_DEVICE Slices slices_near(const Ray& ray, Slices slices, int width, int height) {
  float first = 0;
  auto last = static_cast<float>(slices.end - slices.begin);
  for (int which = 0; which < 2; ++which) {
    const std::int64_t position = ray.position_at(which, slices.begin);
    const auto to_low = static_cast<float>(-(std::int64_t{1} << 32) - position);
    const auto to_high = static_cast<float>((std::int64_t{which == 0 ? width : height} << 32) - position);
    if (ray.slope[which] == 0) {
      if (to_low > 0 || to_high <= 0) last = -1;
      continue;
    }
    const float slices_per_unit = 0.25F * reciprocal(static_cast<float>(ray.slope[which]));
    first = greater(first, lesser(to_low * slices_per_unit, to_high * slices_per_unit));
    last = lesser(last, greater(to_low * slices_per_unit, to_high * slices_per_unit) + 1.5F);
  }
  if (!(first < last)) return {slices.end, slices.begin};
  return {slices.begin + static_cast<int>(first), slices.begin + static_cast<int>(last)};
}

}  // namespace ctrecon
