// Sets up a vector of rays for their passage through one brick. Like every -inl.hpp file, this file is compiled
// once for each instruction set.

#if defined(CTRECON_CPU_RAY_PACKET_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_RAY_PACKET_INL
#undef CTRECON_CPU_RAY_PACKET_INL
#else
#define CTRECON_CPU_RAY_PACKET_INL
#endif

#include <hwy/highway.h>

#include "cpu/joseph_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE::packets {

namespace hn = hwy::HWY_NAMESPACE;

/// A packet has one ray in each lane. Each ray needs a load of its own, so more than 8 lanes would gain little, and
/// more of the rays would pass beside the brick.
using FloatTag = hn::CappedTag<float, 8>;
constexpr int kRays = static_cast<int>(hn::MaxLanes(FloatTag()));
using IntTag = hn::RebindToSigned<FloatTag>;
using DoubleTag = hn::CappedTag<double, std::max(kRays / 2, 1)>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Doubles = hn::Vec<DoubleTag>;
constexpr FloatTag kFloats;
constexpr IntTag kInts;
constexpr DoubleTag kDoubles;

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Ints all(int value) { return hn::Set(kInts, value); }
HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }

/// Slopes and the fractions of positions are fixed-point numbers with as many bits as Ray::slope.
constexpr int kFractionBits = 30;
constexpr int kOneVoxel = 1 << kFractionBits;
static_assert(kOneVoxel == Ray::kSlopeUnit);

HWY_INLINE Floats in_voxels(Ints fixed) {
  return hn::Mul(hn::ConvertTo(kFloats, fixed), all(static_cast<float>(1 / Ray::kSlopeUnit)));
}

/// The rays of kRays neighbouring pixels. They are the rays that ray_of() gives for the interpolated model, to 30
/// bits of a voxel, so their weights do not depend on the brick. Each pair of arrays holds j and then k.
struct alignas(32) RayPacket {
  /// Sets up the rays in double precision. The first has the pixel `first`, as column and row, and the others
  /// follow along the detector's axis `along`.
  HWY_INLINE void aim(const BrickRays& rays, const PairedBrick& brick, std::array<int, 2> first, int along) {
    constexpr int kAtOnce = static_cast<int>(hn::MaxLanes(kDoubles));
    const RayFrame& frame = rays.frame;
    const ViewRays& view = rays.view.rays;
    pixel = first;
    // `moved` holds the rays' origins in a parallel beam, and their directions in a cone beam.
    alignas(32) double moved[3][kRays];
    for (int lane = 0; lane < kRays; lane += kAtOnce) {
      const auto index = [&](int axis) HWY_ATTR {
        const Doubles of_first = all(static_cast<double>(first[axis]));
        return axis == along ? hn::Add(of_first, hn::Iota(kDoubles, lane)) : of_first;
      };
      const Doubles columns = index(0);
      const Doubles rows = index(1);
      for (int i = 0; i < 3; ++i) {
        const Doubles in_row =
            hn::MulAdd(rows, all(view.row_step[i]), all(frame.parallel ? view.origin[i] : view.direction[i]));
        hn::Store(hn::MulAdd(columns, all(view.column_step[i]), in_row), kDoubles, moved[i] + lane);
      }
    }
    if (frame.curvature != 0) bend(frame, view, moved);

    const int axis = brick.axis;
    for (int lane = 0; lane < kRays; lane += kAtOnce) {
      const auto origin = [&](int i) HWY_ATTR {
        return frame.parallel ? hn::Load(kDoubles, moved[i] + lane) : all(view.origin[i]);
      };
      const auto direction = [&](int i) HWY_ATTR {
        return frame.parallel ? all(view.direction[i]) : hn::Load(kDoubles, moved[i] + lane);
      };
      const Doubles inverse = hn::IfThenElseZero(has_main_axis(direction(0), direction(1), direction(2), axis),
                                                 hn::Div(all(1.0), direction(axis)));
      narrow(frame.parallel ? hn::Abs(inverse) : inverse, heading + lane);
      const Doubles to_middle = hn::Sub(all(static_cast<double>(frame.middle[axis])), origin(axis));
      for (int which = 0; which < 2; ++which) {
        const Doubles rise = hn::Mul(direction(across(axis, which)), inverse);
        const Doubles position = hn::MulAdd(rise, to_middle, origin(across(axis, which)));
        const Doubles in_brick = hn::Sub(position, all(static_cast<double>(brick.first[which + 1])));
        to_fixed_point(rise, slope[which] + lane);
        to_fixed_point(position, fraction[which] + lane);
        narrow(hn::MulAdd(rise, all(static_cast<double>(brick.first[0] - frame.middle[axis])), in_brick),
               entry[which] + lane);
      }
    }
  }

  /// Call it after aim(). Finds the slices in which any of the rays may meet the brick, and moves the rays to the
  /// first of them.
  HWY_INLINE void clip(const RayFrame& frame, const PairedBrick& brick) {
    // The margin, in voxels, exceeds the rounding of the float32 positions.
    constexpr float kMargin = 0.01F;
    constexpr float kFarAway = 1e6F;
    const float side = frame.voxel_size[brick.axis];
    Floats first = all(0.0F);
    Floats last = all(static_cast<float>(brick.size[0] - 1));
    Floats squared_length = all(1.0F);
    Floats rises[2];
    for (int which = 0; which < 2; ++which) {
      rises[which] = in_voxels(hn::Load(kInts, slope[which]));
      // The tiny term replaces a slope of 0, and is far below any other slope.
      const Floats slices_per_voxel = hn::Div(all(1.0F), hn::Add(rises[which], all(1e-15F)));
      const auto slice_at = [&](float position) HWY_ATTR {
        return hn::Mul(hn::Sub(all(position), hn::Load(kFloats, entry[which])), slices_per_voxel);
      };
      const Floats low = slice_at(-1 - kMargin);
      const Floats high = slice_at(static_cast<float>(brick.size[which + 1]) + kMargin);
      first = hn::Max(first, hn::Min(low, high));
      last = hn::Min(last, hn::Max(low, high));
      const Floats rise = hn::Mul(rises[which], all(frame.voxel_size[across(brick.axis, which)] / side));
      squared_length = hn::MulAdd(rise, rise, squared_length);
    }
    hn::Store(hn::Mul(hn::Sqrt(squared_length), all(side)), kFloats, length);
    const auto meets = hn::And(hn::Le(first, last), hn::Ne(hn::Load(kFloats, heading), all(0.0F)));
    const Floats begin = hn::Ceil(hn::MinOfLanes(kFloats, hn::IfThenElse(meets, first, all(kFarAway))));
    slices = {static_cast<int>(hn::GetLane(begin)),
              static_cast<int>(hn::GetLane(hn::MaxOfLanes(kFloats, hn::IfThenElseZero(meets, last)))) + 1};

    // An overflow leaves the fraction exact, and a rough position then suffices to find the voxel.
    const Ints from_middle = all(brick.first[0] + slices.begin - frame.middle[brick.axis]);
    for (int which = 0; which < 2; ++which) {
      // If two axes tie, a slope can exceed 1 by its last bit. Its sum with a fraction would then overflow.
      const Ints step = hn::Min(hn::Load(kInts, slope[which]), all(kOneVoxel));
      const Ints part =
          hn::And(hn::Add(hn::Load(kInts, fraction[which]), hn::Mul(step, from_middle)), all(kOneVoxel - 1));
      const Floats whole =
          hn::Sub(hn::MulAdd(rises[which], begin, hn::Load(kFloats, entry[which])), in_voxels(part));
      hn::Store(step, kInts, slope[which]);
      hn::Store(part, kInts, fraction[which]);
      hn::Store(hn::NearestInt(hn::IfThenElse(meets, whole, all(kFarAway))), kInts, voxel[which]);
    }
  }

  /// The position in the first of `slices`. `voxel` is the lower of the two voxels that the ray meets, counted from
  /// the brick's first. It lies far outside if the ray misses the brick or has another main axis.
  std::int32_t voxel[2][kRays];
  std::int32_t fraction[2][kRays];
  std::int32_t slope[2][kRays];
  /// The Ray::length of each ray.
  float length[kRays];
  /// This has the sign of Ray::heading. It is 0 if the ray has another main axis.
  float heading[kRays];
  /// The position in the brick's first slice, to float32 precision.
  float entry[2][kRays];
  /// The slices count from the brick's first. They may be empty.
  Slices slices;
  /// The column and the row of the first ray.
  std::array<int, 2> pixel;

 private:
  HWY_INLINE static void narrow(Doubles values, float* to) {
    constexpr hn::Rebind<float, DoubleTag> kNarrow;
    hn::StoreU(hn::DemoteTo(kNarrow, values), kNarrow, to);
  }

  /// Stores the low 32 bits of each value times kOneVoxel, rounded. Adding 1.5 * 2^22 leaves just those at the end
  /// of the mantissa, for any ray that meets a volume.
  HWY_INLINE static void to_fixed_point(Doubles voxels, std::int32_t* to) {
    constexpr hn::Rebind<std::uint32_t, DoubleTag> kNarrow;
    const auto bits = hn::BitCast(hn::RebindToUnsigned<DoubleTag>(), hn::Add(voxels, all(0x1.8p22)));
    hn::StoreU(hn::TruncateTo(kNarrow, bits), kNarrow, reinterpret_cast<std::uint32_t*>(to));
  }

  HWY_INLINE static hn::Mask<DoubleTag> has_main_axis(Doubles x, Doubles y, Doubles z, int axis) {
    const auto exceeds = [](Doubles a, Doubles b)
                             HWY_ATTR { return hn::Gt(hn::Abs(a), hn::Mul(hn::Abs(b), all(1 + kAxisTie))); };
    const auto y_leads = exceeds(y, x);
    const auto z_leads = exceeds(z, hn::IfThenElse(y_leads, y, x));
    return axis == 2 ? z_leads : hn::AndNot(z_leads, axis == 1 ? y_leads : hn::Not(y_leads));
  }

  /// The compiler vectorizes this loop.
  HWY_FLATTEN static void bend(const RayFrame& frame, const ViewRays& view, double (&directions)[3][kRays]) {
    const ViewRays steps = view;  // No store can change this local copy.
    for (int lane = 0; lane < kRays; ++lane) {
      double direction[] = {directions[0][lane], directions[1][lane], directions[2][lane]};
      bend_ray(frame, steps, direction);
      for (int i = 0; i < 3; ++i) directions[i][lane] = direction[i];
    }
  }
};

}  // namespace ctrecon::cpu::HWY_NAMESPACE::packets
HWY_AFTER_NAMESPACE();

#endif
