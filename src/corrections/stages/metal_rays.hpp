#pragma once

// Rays through the small volumes that describe a scan's metal and its prior. All lengths are in their voxels.

#include <cmath>
#include <cstring>

#include "corrections/stages/row_span.hpp"
#include "geometry/detector_bend.hpp"

namespace ctrecon {

/// A box of voxels with one byte each. Its first and last slice continue without end if `open_below` and
/// `open_above` are set, because a cone beam also sees what lies beyond the ends of the field of view.
struct ByteVolume {
  const unsigned char* values;
  int pitch;  ///< the bytes from one row to the next
  int first[3];
  int size[3];
  bool open_below;
  bool open_above;
};

/// The line origin + t direction. The direction has unit length.
struct VoxelRay {
  float origin[3];
  float direction[3];
  float millimeters;  ///< the length of one unit of t
};

/// A view is described by the origin and the direction of the ray through the detector's middle, and by the change
/// of both from column to column and from row to row. Each of these three parts has six floats. The bytes of a
/// DetectorBend follow them.
inline constexpr int kFloatsPerPlane = 18;
inline constexpr int kFloatsPerView = kFloatsPerPlane + sizeof(DetectorBend) / sizeof(float);

/// Gives the ray of any place on the detector.
struct ViewTable {
  Block<const float> views;
  float middle_column;
  float middle_row;
  float voxel_size[3];  ///< mm
  bool is_curved;

  CTRECON_HOST_DEVICE VoxelRay ray(int view, float column, float row) const {
    const float* const terms = row_of(views, 0, view);
    if (is_curved) {
      DetectorBend bend;
      memcpy(static_cast<void*>(&bend), terms + kFloatsPerPlane, sizeof bend);
      const PixelImage image = bend.pixel_on_plane(column, row);
      column = image.center[0];
      row = image.center[1];
    }
    float line[6];
    CTRECON_UNROLL
    for (int i = 0; i < 6; ++i)
      line[i] = terms[i] + (column - middle_column) * terms[6 + i] + (row - middle_row) * terms[12 + i];
    const float scale = 1 / sqrtf(line[3] * line[3] + line[4] * line[4] + line[5] * line[5]);
    const float x = line[3] * scale;
    const float y = line[4] * scale;
    const float z = line[5] * scale;
    const float squared = x * x * voxel_size[0] * voxel_size[0] + y * y * voxel_size[1] * voxel_size[1] +
                          z * z * voxel_size[2] * voxel_size[2];
    return {{line[0], line[1], line[2]}, {x, y, z}, sqrtf(squared)};
  }
};

/// The values of t for which a ray lies within a volume. There are none if `exit` is not above `entry`.
struct Passage {
  CTRECON_HOST_DEVICE Passage(const VoxelRay& ray, const ByteVolume& volume) {
    CTRECON_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const auto first = static_cast<float>(volume.first[axis]);
      const float low = axis == 2 && volume.open_below ? -kFar : first - 0.5F;
      const float high =
          axis == 2 && volume.open_above ? kFar : first + static_cast<float>(volume.size[axis]) - 0.5F;
      const float slope = 1 / (fabsf(ray.direction[axis]) > 1e-9F ? ray.direction[axis] : 1e-9F);
      const float at_low = (low - ray.origin[axis]) * slope;
      const float at_high = (high - ray.origin[axis]) * slope;
      entry = greater(entry, lesser(at_low, at_high));
      exit = lesser(exit, greater(at_low, at_high));
    }
  }

  CTRECON_HOST_DEVICE bool empty() const { return exit <= entry; }

  static constexpr float kFar = 1e5F;
  float entry = -kFar;
  float exit = kFar;
};

/// The two voxels on either side of a position along one axis of a volume. Positions beyond its ends are clamped.
struct VoxelPair {
  CTRECON_HOST_DEVICE VoxelPair(float position, int size, int stride) {
    const float inside = lesser(greater(position, 0), static_cast<float>(size - 1));
    const auto index = static_cast<int>(inside);
    offset = index * stride;
    step = index + 1 < size ? stride : 0;
    share = inside - static_cast<float>(index);
  }

  int offset;   ///< of the first voxel, in bytes
  int step;     ///< from the first voxel to the second
  float share;  ///< the weight of the second voxel
};

CTRECON_HOST_DEVICE float blended(float from, float to, float share) { return from + share * (to - from); }

CTRECON_HOST_DEVICE float bilinear(const unsigned char* values, const VoxelPair& u, const VoxelPair& v) {
  const unsigned char* const corner = values + u.offset + v.offset;
  return blended(blended(corner[0], corner[u.step], u.share),
                 blended(corner[v.step], corner[v.step + u.step], u.share), v.share);
}

/// A point on a ray, from which every volume with the same box can be interpolated.
struct VoxelPoint {
  CTRECON_HOST_DEVICE VoxelPoint(const VoxelRay& ray, float t, const ByteVolume& volume)
      : x(along(0, ray, t, volume), volume.size[0], 1),
        y(along(1, ray, t, volume), volume.size[1], volume.pitch),
        z(along(2, ray, t, volume), volume.size[2], volume.pitch * volume.size[1]) {}

  CTRECON_HOST_DEVICE static float along(int axis, const VoxelRay& ray, float t, const ByteVolume& volume) {
    return ray.origin[axis] + t * ray.direction[axis] - static_cast<float>(volume.first[axis]);
  }
  /// Returns the voxel whose indices are those of the point, rounded down.
  CTRECON_HOST_DEVICE float corner(const unsigned char* values) const {
    return values[x.offset + y.offset + z.offset];
  }
  CTRECON_HOST_DEVICE float trilinear(const unsigned char* values) const {
    return blended(bilinear(values + z.offset, x, y), bilinear(values + z.offset + z.step, x, y), z.share);
  }

  VoxelPair x;
  VoxelPair y;
  VoxelPair z;
};

/// Returns the integral of a volume's bytes over t, by the method of Joseph (1982).
CTRECON_HOST_DEVICE float integral_of(const ByteVolume& volume, const VoxelRay& ray) {
  const Passage passage(ray, volume);
  if (passage.empty()) return 0;
  const int main = fabsf(ray.direction[0]) > fabsf(ray.direction[1]) ? 0 : 1;
  const int side = 1 - main;
  const float start = pick(ray.origin, main) - static_cast<float>(pick(volume.first, main));
  const float speed = pick(ray.direction, main);
  const float side_slope = pick(ray.direction, side) / speed;
  const float z_slope = ray.direction[2] / speed;
  const float side_start =
      pick(ray.origin, side) - static_cast<float>(pick(volume.first, side)) - start * side_slope;
  const float z_start = ray.origin[2] - static_cast<float>(volume.first[2]) - start * z_slope;
  const float entry = start + passage.entry * speed;
  const float exit = start + passage.exit * speed;
  const int slices = pick(volume.size, main);
  const int last = clamped(static_cast<int>(greater(entry, exit)), slices);
  float sum = 0;
  for (int slice = clamped(static_cast<int>(ceilf(lesser(entry, exit))), slices); slice <= last; ++slice) {
    const auto at = static_cast<float>(slice);
    const int offset = slice * (main == 0 ? 1 : volume.pitch);
    sum += bilinear(volume.values + offset,
                    {side_start + at * side_slope, pick(volume.size, side), main == 0 ? volume.pitch : 1},
                    {z_start + at * z_slope, volume.size[2], volume.pitch * volume.size[1]});
  }
  return sum / fabsf(speed);
}

/// The metal, as three volumes with one box.
struct MetalShape {
  /// The distance to the nearest voxel of metal, in units of 1 / kStepsPerVoxel. It lets a ray skip empty space.
  ByteVolume distance;
  /// The share of each voxel that the metal fills, from 0 to 255. It is 0 further than kReach from the metal.
  const unsigned char* filling;
  /// The attenuation that the nearest metal adds to the prior.
  const unsigned char* density;
  /// The factor by which the metal's edges are steeper than those of `filling`.
  float sharpness;

  static constexpr float kStepsPerVoxel = 8;
  static constexpr float kReach = 2;
  /// The diagonal of a voxel, rounded up.
  static constexpr float kDiagonal = 1.75F;

  /// Returns the least distance between the ray and the metal, but at most `far`. The search ends at the first
  /// distance below `near`.
  CTRECON_HOST_DEVICE float clearance(const VoxelRay& ray, float near, float far) const {
    constexpr float kStep = 0.5F;
    const Passage passage(ray, distance);
    if (passage.empty()) return far;
    float least = far;
    for (int i = steps_in(passage.entry, kStep), end = steps_in(passage.exit, kStep); i <= end && least >= near;
         ++i) {
      const VoxelPoint point(ray, static_cast<float>(i) * kStep, distance);
      const float clear = point.corner(distance.values) / kStepsPerVoxel - kDiagonal - least;
      if (clear > 0) {
        i += steps_in(clear, kStep);
      } else {
        least = lesser(least, point.trilinear(distance.values) / kStepsPerVoxel);
      }
    }
    return least;
  }

  /// Calls visit(i, value) with the metal's density at t = i step, for each i from `first` to `last` at which that
  /// is not 0. The metal's surface lies where a voxel is half filled.
  template <class Visit>
  CTRECON_HOST_DEVICE void sample(const VoxelRay& ray, float step, int first, int last, Visit visit) const {
    for (int i = first; i <= last; ++i) {
      const VoxelPoint point(ray, static_cast<float>(i) * step, distance);
      const float clear = point.corner(distance.values) / kStepsPerVoxel - kDiagonal - kReach;
      if (clear > 0) {
        i += steps_in(clear, step);
        continue;
      }
      const float inside = clamp_to_unit(0.5F + sharpness * (point.trilinear(filling) / 255 - 0.5F));
      if (inside > 0) visit(i, inside * inside * (3 - 2 * inside) * point.trilinear(density));
    }
  }

  /// Returns the integral of the metal's density over t.
  CTRECON_HOST_DEVICE float integral(const VoxelRay& ray) const {
    const float step = 0.8F / sharpness;
    const Passage passage(ray, distance);
    if (passage.empty()) return 0;
    float sum = 0;
    sample(ray, step, steps_in(passage.entry, step), steps_in(passage.exit, step),
           [&sum](int /*i*/, float value) { sum += value; });
    return sum * step;
  }

  CTRECON_HOST_DEVICE static int steps_in(float length, float step) { return static_cast<int>(length / step); }
};

}  // namespace ctrecon
