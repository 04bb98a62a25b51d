// The lanes of a vector are the rays of neighbouring pixels. In each slice, a ray finds its square of 2 x 2 voxels
// with one load of 16 bytes, and a transposition sorts the voxels into the lanes. This needs no gather or scatter
// instruction, and assumes nothing about the geometry.

#include "cpu/joseph_kernels.hpp"

#include "projectors/paired_layout.hpp"

// Vectors whose size is unknown at compile time cannot be members or elements.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/joseph_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "cpu/ray_packet-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE::packets {
namespace {

using UnsignedTag = hn::RebindToUnsigned<FloatTag>;
constexpr UnsignedTag kUnsigned;

/// A value for each ray at (j, k), (j + 1, k), (j, k + 1) and (j + 1, k + 1).
using Corners = std::array<Floats, 4>;

/// The squares of voxels that the rays of a packet meet in one slice.
struct Squares {
  HWY_INLINE Corners load() const;
  HWY_INLINE void add(const Corners& values) const;

  HWY_INLINE float* of(int lane) const { return slice + 2 * Index{pairs[lane]}; }

  float* slice;
  /// For each ray, the index of its first pair within the slice.
  const std::uint32_t* pairs;
};

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE Corners Squares::load() const { return {all(of(0)[0]), all(of(0)[1]), all(of(0)[2]), all(of(0)[3])}; }

HWY_INLINE void Squares::add(const Corners& values) const {
  for (int corner = 0; corner < 4; ++corner) of(0)[corner] += hn::GetLane(values[corner]);
}

#else

constexpr hn::Full128<float> kSquare;

/// Transposes 4 x 4 values within each 16 bytes of the vectors.
HWY_INLINE Corners transposed(const Corners& in) {
  constexpr hn::Repartition<double, FloatTag> kPairs;
  const auto low01 = hn::BitCast(kPairs, hn::InterleaveLower(kFloats, in[0], in[1]));
  const auto high01 = hn::BitCast(kPairs, hn::InterleaveUpper(kFloats, in[0], in[1]));
  const auto low23 = hn::BitCast(kPairs, hn::InterleaveLower(kFloats, in[2], in[3]));
  const auto high23 = hn::BitCast(kPairs, hn::InterleaveUpper(kFloats, in[2], in[3]));
  return {hn::BitCast(kFloats, hn::InterleaveLower(kPairs, low01, low23)),
          hn::BitCast(kFloats, hn::InterleaveUpper(kPairs, low01, low23)),
          hn::BitCast(kFloats, hn::InterleaveLower(kPairs, high01, high23)),
          hn::BitCast(kFloats, hn::InterleaveUpper(kPairs, high01, high23))};
}

HWY_INLINE Corners Squares::load() const {
  Corners by_ray;
  for (int lane = 0; lane < 4; ++lane) {
#if HWY_MAX_BYTES >= 32
    by_ray[lane] = hn::Combine(kFloats, hn::LoadU(kSquare, of(lane + 4)), hn::LoadU(kSquare, of(lane)));
#else
    by_ray[lane] = hn::LoadU(kSquare, of(lane));
#endif
  }
  return transposed(by_ray);
}

HWY_INLINE void Squares::add(const Corners& values) const {
  const Corners by_ray = transposed(values);
  const auto add_to = [](float* square, hn::Vec128<float> terms)
                          HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(kSquare, square), terms), kSquare, square); };
  // All addresses are found before the first store, which the CPU might not let a later load pass.
  float* squares[kRays];
  for (int lane = 0; lane < kRays; ++lane) squares[lane] = of(lane);
  for (int lane = 0; lane < 4; ++lane) {
#if HWY_MAX_BYTES >= 32
    add_to(squares[lane], hn::LowerHalf(kSquare, by_ray[lane]));
    add_to(squares[lane + 4], hn::UpperHalf(kSquare, by_ray[lane]));
#else
    add_to(squares[lane], by_ray[lane]);
#endif
  }
}

#endif

/// A voxel's weight is the product of one weight along j and one along k, as in Stencil<Model::interpolated>.
struct Weights {
  Floats left;
  Floats right;
  Floats lower;
  Floats upper;
};

/// The positions of a packet's rays along j or k, which move from slice to slice without any rounding.
class Track {
 public:
  HWY_INLINE Track(const RayPacket& packet, const PairedBrick& brick, int which)
      : pair_(hn::Add(hn::Load(kInts, packet.voxel[which]), all(1))),
        fraction_(hn::Load(kInts, packet.fraction[which])),
        slope_(hn::Load(kInts, packet.slope[which])),
        border_(hn::Set(kUnsigned, brick.size[which + 1] + 1)) {}

  /// Returns the index of the pair, which counts from the lower border. Rays outside get the upper border.
  HWY_INLINE hn::Vec<UnsignedTag> pair() const { return hn::Min(hn::BitCast(kUnsigned, pair_), border_); }
  HWY_INLINE Floats fraction() const { return in_voxels(fraction_); }

  HWY_INLINE void advance() {
    const Ints moved = hn::Add(fraction_, slope_);
    pair_ = hn::Add(pair_, hn::ShiftRight<kFractionBits>(moved));
    fraction_ = hn::And(moved, all(kOneVoxel - 1));
  }

 private:
  Ints pair_;
  Ints fraction_;
  Ints slope_;
  hn::Vec<UnsignedTag> border_;
};

/// Where the rays of a packet cross one slice.
struct alignas(32) Crossing {
  std::uint32_t pairs[kRays];
  float right[kRays];
  float upper[kRays];
};

using Crossings = std::array<Crossing, kLargestPairedBrick[0]>;

HWY_INLINE void find_crossings(const RayPacket& packet, const PairedBrick& brick, Crossings& crossings) {
  Track j(packet, brick, 0);
  Track k(packet, brick, 1);
  const auto line = hn::Set(kUnsigned, brick.line_pairs());
  for (int slice = packet.slices.begin, end = packet.slices.end; slice < end; ++slice) {
    hn::Store(hn::Add(hn::Mul(j.pair(), line), k.pair()), kUnsigned, crossings[slice].pairs);
    hn::Store(j.fraction(), kFloats, crossings[slice].right);
    hn::Store(k.fraction(), kFloats, crossings[slice].upper);
    j.advance();
    k.advance();
  }
}

/// Calls visit(squares, weights) for each slice of the packet. The crossings are found in a loop of their own,
/// because one loop would run out of registers.
template <class Visit>
HWY_INLINE void walk(const RayPacket& packet, const BrickRays& rays, const PairedBrick& brick, Visit visit) {
  Crossings crossings;
  find_crossings(packet, brick, crossings);
  const auto [begin, end] = packet.slices;
  const auto visit_slice = [&, first = brick.pair(0, -1, -1), stride = 2 * Index{brick.slice_pairs()}](
                               int slice, Floats cover) HWY_ATTR {
    const Floats right = hn::Load(kFloats, crossings[slice].right);
    const Floats upper = hn::Mul(hn::Load(kFloats, crossings[slice].upper), cover);
    visit(Squares{first + slice * stride, crossings[slice].pairs},
          Weights{hn::Sub(all(1.0F), right), right, hn::Sub(cover, upper), upper});
  };
  if (!rays.starts_near) {
    for (int slice = begin; slice < end; ++slice) visit_slice(slice, all(1.0F));
    return;
  }
  // A ray may start within a slice, and then has the weight RayStart::cover. Before that it goes to the border,
  // as a weight of 0 would not stop a NaN.
  const RayStart start = rays.view.starts[brick.axis];
  const Floats heading = hn::CopySign(all(1.0F), hn::Load(kFloats, packet.heading));
  for (int slice = begin; slice < end; ++slice) {
    const float ahead = static_cast<float>(brick.first[0] + slice - start.slice) - start.offset;
    const Floats cover = hn::Clamp(hn::MulAdd(heading, all(ahead), all(0.5F)), all(0.0F), all(1.0F));
    const auto started = hn::RebindMask(kUnsigned, hn::Gt(cover, all(0.0F)));
    std::uint32_t* const pairs = crossings[slice].pairs;
    hn::Store(hn::IfThenElse(started, hn::Load(kUnsigned, pairs), hn::Set(kUnsigned, brick.slice_pairs() - 1)),
              kUnsigned, pairs);
    visit_slice(slice, cover);
  }
}

/// This type stands for the pixels of a packet of rays that lie in the view's window.
template <class Value>
struct PacketPixels {
  HWY_INLINE Value& of(int lane) const { return first[(lane - begin) * stride]; }

  int begin;
  int end;
  Value* first;
  Index stride;
};

/// Calls use(packet, its pixels) for each packet of the window that meets the brick. The packets start at multiples
/// of kRays on the whole detector, so the order of two rays does not depend on the window.
template <class Value, class Use>
HWY_INLINE void for_each_packet(const BrickRays& rays, const PairedBrick& brick, const Block<Value>& pixels,
                                Use use) {
  // The lanes run along the detector's axis that is nearer to j. Squares that differ only in k can overlap in
  // memory, and the adjoint's load of one would have to wait until its store of the other has reached the cache.
  const int j = across(brick.axis, 0);
  const int along = std::abs(rays.view.rays.row_step[j]) > std::abs(rays.view.rays.column_step[j]) ? 1 : 0;
  const std::array begin{rays.window.column_begin, rays.window.row_begin};
  const std::array end{rays.window.column_end, rays.window.row_end};
  const auto pixels_of = [&](std::array<int, 2> pixel) HWY_ATTR {
    const int first = pixel[along];
    pixel[along] = std::max(first, begin[along]);
    return PacketPixels<Value>{pixel[along] - first, std::min(end[along] - first, kRays),
                               &pixels.at(pixel[0] - pixels.first[0], pixel[1] - pixels.first[1], 0),
                               pixels.stride[along]};
  };
  // Several packets are set up in a row, which hides the latency of the divisions and of the pixels' memory.
  constexpr int kPacketsAtOnce = 16;
  RayPacket packets[kPacketsAtOnce];
  int strip = begin[along] / kRays * kRays;
  int line = begin[1 - along];
  while (strip < end[along]) {
    int count = 0;
    for (; count < kPacketsAtOnce && strip < end[along]; ++count) {
      packets[count].aim(rays, brick, along == 0 ? std::array{strip, line} : std::array{line, strip}, along);
      const PacketPixels<Value> own = pixels_of(packets[count].pixel);
      __builtin_prefetch(&own.of(own.begin));
      __builtin_prefetch(&own.of(own.end - 1));
      // The next line meets mostly the same cache lines of the brick.
      if (++line < end[1 - along]) continue;
      line = begin[1 - along];
      strip += kRays;
    }
    for (int i = 0; i < count; ++i) packets[i].clip(rays.frame, brick);
    for (int i = 0; i < count; ++i) {
      if (packets[i].slices.begin < packets[i].slices.end) use(packets[i], pixels_of(packets[i].pixel));
    }
  }
}

HWY_INLINE void project(const BrickRays& rays, const PairedBrick& brick, const Block<float>& pixels) {
  for_each_packet(rays, brick, pixels, [&](const RayPacket& packet, const PacketPixels<float>& own) HWY_ATTR {
    Floats lower = all(0.0F);
    Floats upper = all(0.0F);
    walk(packet, rays, brick, [&](const Squares& squares, const Weights& weights) HWY_ATTR {
      const Corners voxels = squares.load();
      lower =
          hn::MulAdd(weights.lower, hn::MulAdd(weights.left, voxels[0], hn::Mul(weights.right, voxels[1])), lower);
      upper =
          hn::MulAdd(weights.upper, hn::MulAdd(weights.left, voxels[2], hn::Mul(weights.right, voxels[3])), upper);
    });
    alignas(32) float integrals[kRays];
    hn::Store(hn::Mul(hn::Add(lower, upper), hn::Load(kFloats, packet.length)), kFloats, integrals);
    for (int lane = own.begin; lane < own.end; ++lane) own.of(lane) += integrals[lane];
  });
}

HWY_INLINE void backproject(const BrickRays& rays, const PairedBrick& brick, const Block<const float>& pixels) {
  for_each_packet(rays, brick, pixels, [&](const RayPacket& packet, const PacketPixels<const float>& own) HWY_ATTR {
    alignas(32) float values[kRays] = {};
    for (int lane = own.begin; lane < own.end; ++lane) values[lane] = own.of(lane);
    const Floats value = hn::Mul(hn::Load(kFloats, values), hn::Load(kFloats, packet.length));
    walk(packet, rays, brick, [&](const Squares& squares, const Weights& weights) HWY_ATTR {
      const Floats lower = hn::Mul(weights.lower, value);
      const Floats upper = hn::Mul(weights.upper, value);
      squares.add({hn::Mul(lower, weights.left), hn::Mul(lower, weights.right), hn::Mul(upper, weights.left),
                   hn::Mul(upper, weights.right)});
    });
  });
}

}  // namespace
}  // namespace ctrecon::cpu::HWY_NAMESPACE::packets

namespace ctrecon::cpu::HWY_NAMESPACE {

void project_brick_with_simd(const BrickRays& rays, const PairedBrick& brick, const Block<float>& pixels) {
  packets::project(rays, brick, pixels);
}

void backproject_brick_with_simd(const BrickRays& rays, const PairedBrick& brick,
                                 const Block<const float>& pixels) {
  packets::backproject(rays, brick, pixels);
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctrecon::cpu {

HWY_EXPORT(project_brick_with_simd);
HWY_EXPORT(backproject_brick_with_simd);

void project_brick(const BrickRays& rays, const PairedBrick& brick, const Block<float>& pixels) {
  HWY_DYNAMIC_DISPATCH(project_brick_with_simd)(rays, brick, pixels);
}

void backproject_brick(const BrickRays& rays, const PairedBrick& brick, const Block<const float>& pixels) {
  HWY_DYNAMIC_DISPATCH(backproject_brick_with_simd)(rays, brick, pixels);
}

}  // namespace ctrecon::cpu
#endif
