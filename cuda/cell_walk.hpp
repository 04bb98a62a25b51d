#pragma once

// Bilinear interpolation in shared memory, for FDK's backprojection and for Joseph's forward projection. Shared
// memory delivers 8 bytes four times as often as the texture unit delivers a bilinear sample.
//
// A block copies its footprint, which is the part of an image that it samples, into shared memory as cells of 8
// bytes. A position within the footprint is held as a float from 128 to 256. From the lowest, its bytes are then
// two bytes of fraction, the index of the cell, and 0x43, so a dot product of bytes gives the cell's address.

#include <cuda_fp16.h>

#include "geometry/straight_runs.hpp"
#include "packed_views.hpp"

/// See kLeastSharedMemoryArchitecture.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
#define CTRECON_HAS_SHARED_MEMORY_KERNELS 1
#else
#define CTRECON_HAS_SHARED_MEMORY_KERNELS 0
#endif

namespace ctrecon::cuda {

/// This is the position of a footprint's first cell.
inline constexpr float kCellOrigin = FloatCell::kOrigin;
static_assert(kCellOrigin == 128 && kMaxFootprintSide <= 128);

/// A walk starts afresh for each segment of this many samples, from the segment's middle outward. The rounding of
/// its step then adds up to less than the texture unit's rounding.
inline constexpr int kWalkSegment = 16;

/// Returns `value`, but hides from the compiler what it is. The compiler then neither computes it again where it is
/// used, nor keeps in registers what it has derived from that value before.
__device__ __forceinline__ unsigned kept(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

__device__ __forceinline__ unsigned shared_address(const void* shared) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared));
}

template <class Value>
__device__ __forceinline__ Value* shared_at(unsigned address) {
  return static_cast<Value*>(__cvta_shared_to_generic(address));
}

__device__ __forceinline__ uint2 as_words(__half2 first, __half2 second) {
  return {reinterpret_cast<const unsigned&>(first), reinterpret_cast<const unsigned&>(second)};
}

// Older architectures lack the dot products of bytes.
#if CTRECON_HAS_SHARED_MEMORY_KERNELS

/// Returns `address` plus `stride` bytes for each whole cell of the position.
__device__ __forceinline__ unsigned advance(unsigned address, float position, unsigned stride) {
  return __dp2a_hi(stride, __float_as_uint(position), address);
}

/// Returns kCellOrigin plus the position's fraction.
__device__ __forceinline__ float raised_fraction(float position) {
  return __uint_as_float(__float_as_uint(position) & 0xFF00FFFFU);
}

__device__ __forceinline__ __half2 as_halves(unsigned bits) { return reinterpret_cast<const __half2&>(bits); }

/// Evaluates the half-precision cell at `address`. `first` and `second` each hold their coordinate in both halves.
__device__ __forceinline__ float interpolate_halves(unsigned address, __half2 first, __half2 second) {
  const uint2 words = *shared_at<const uint2>(address);
  const __half2 mixed = __hfma2(as_halves(words.y), first, as_halves(words.x));
  return __low2float(__hfma2(__high2half2(mixed), second, __low2half2(mixed)));
}

/// One coordinate of kRun evenly spaced samples, in fixed point. A word holds the coordinate of two neighbouring
/// samples, each with 6 bits for the cell and 10 for the fraction. One addition therefore moves on to the next two,
/// and one logical operation turns both fractions into half-precision numbers from 1 to 2.
template <int kRun>
struct FixedPointWalk {
  /// The cells count from this many before the cell of the run's middle.
  static constexpr int kCellsBefore = 32;
  static_assert(kLongestStraightRun / 2 + 1 < kCellsBefore && kRun % kWalkSegment == 0);

  /// `middle` is the position of sample kRun / 2, and `step` is in cells per sample.
  __device__ __forceinline__ FixedPointWalk(float middle, float step) {
    // Adding 2^23 to a positive float, or 1.5 * 2^23 to any small one, rounds it to an integer in the low bits.
    constexpr float kUnits = 1024;
    constexpr float kToFixedPoint = 0x1p23F + (kCellsBefore - kCellOrigin) * kUnits;
    constexpr float kSignedRounder = 0x1.8p23F;
    constexpr unsigned kBothHalves = 0x10001;
#pragma unroll
    for (int i = 0; i < kRun / kWalkSegment; ++i) {
      const auto from_middle = static_cast<float>(i * kWalkSegment + (kWalkSegment - kRun) / 2);
      const float start = fmaf(fmaf(step, from_middle, raised_fraction(middle)), kUnits, kToFixedPoint);
      starts[i] = __byte_perm(__float_as_uint(start), __float_as_uint(fmaf(step, kUnits, start)), 0x5410);
    }
    two_steps = kept(__float_as_uint(fmaf(step, 2 * kUnits, kSignedRounder)) * kBothHalves -
                     __float_as_uint(kSignedRounder) * kBothHalves);
  }

  /// Returns the first sample of the pair that is visited in the given turn.
  __device__ static constexpr int sample_in(int turn) {
    const int within = 2 * turn % kWalkSegment;
    return 2 * turn - within + (within < kWalkSegment / 2 ? kWalkSegment / 2 + within : kWalkSegment - 2 - within);
  }

  /// Returns the word of that pair, given the word of the turn before.
  __device__ __forceinline__ unsigned word_in(int turn, unsigned before) const {
    const int within = 2 * turn % kWalkSegment;
    const unsigned from = within % (kWalkSegment / 2) == 0 ? starts[2 * turn / kWalkSegment] : before;
    return within == 0 ? from : (within < kWalkSegment / 2 ? from + two_steps : from - two_steps);
  }

  /// Returns 1 plus the fractions of a word. The compiler would take two instructions for (word & mask) | ones.
  __device__ __forceinline__ static __half2 fractions_of(unsigned word) {
    unsigned bits = 0;
    asm("lop3.b32 %0, %1, 0x03FF03FF, %2, 0xEA;" : "=r"(bits) : "r"(word), "r"(0x3C003C00U));
    return as_halves(bits);
  }

  unsigned starts[kRun / kWalkSegment];
  unsigned two_steps;
};

/// The place of a footprint in shared memory, in the form that CellWalk takes.
struct WalkLayout {
  WalkLayout() = default;
  /// `first_moves` must be that of the CellWalk. The strides are in bytes, and are multiples of 8.
  __device__ __forceinline__ WalkLayout(unsigned first_cell, unsigned first_stride, unsigned second_stride,
                                        bool first_moves)
      : address(first_cell -
                FixedPointWalk<kWalkSegment>::kCellsBefore * ((first_moves ? first_stride : 0) + second_stride)),
        first_stride(first_stride),
        second_stride(second_stride),
        quarter_strides(second_stride / 4 << 16 | (first_moves ? first_stride / 4 : 0)) {}

  unsigned address;
  unsigned first_stride;
  unsigned second_stride;
  /// A walk's bytes hold four times the index of a cell.
  unsigned quarter_strides;
};

/// A straight run of kRun samples through half-precision cells whose coordinates go from 1 to 2. The run may span
/// kLongestStraightRun cells along each axis. Without kFirstMoves, its first coordinate is constant.
template <int kRun, bool kFirstMoves>
class CellWalk {
 public:
  /// `middle` is the position of sample kRun / 2, and `step` is in cells per sample.
  __device__ __forceinline__ CellWalk(const WalkLayout& layout, float2 middle, float2 step)
      : first_(middle.x, step.x),
        second_(middle.y, step.y),
        address_(advance(advance(layout.address, middle.x, layout.first_stride), middle.y, layout.second_stride)),
        quarter_strides_(layout.quarter_strides) {
    // Halves that the compiler cannot prove equal need no swizzle, so that a second arithmetic unit can take them.
    const float constant = raised_fraction(middle.x) - (kCellOrigin - 1);
    constant_first_ = __floats2half2_rn(constant, constant + 0x1p-100F);
  }

  /// Calls take(k, value) for each sample k.
  template <class Take>
  __device__ __forceinline__ void for_each(Take take) const {
    unsigned first_word = 0;
    unsigned second_word = 0;
#pragma unroll
    for (int turn = 0; turn < kRun / 2; ++turn) {
      second_word = second_.word_in(turn, second_word);
      if constexpr (kFirstMoves) first_word = first_.word_in(turn, first_word);
      const unsigned cells =
          (kFirstMoves ? __byte_perm(first_word, second_word, 0x7351) : second_word) & 0xFCFCFCFC;
      const __half2 first = Walk::fractions_of(first_word);
      const __half2 second = Walk::fractions_of(second_word);
      const int k = Walk::sample_in(turn);
      take(k, interpolate_halves(__dp2a_lo(quarter_strides_, cells, address_),
                                 kFirstMoves ? __low2half2(first) : constant_first_, __low2half2(second)));
      take(k + 1, interpolate_halves(__dp2a_hi(quarter_strides_, cells, address_),
                                     kFirstMoves ? __high2half2(first) : constant_first_, __high2half2(second)));
    }
  }

 private:
  using Walk = FixedPointWalk<kRun>;

  Walk first_;
  Walk second_;
  unsigned address_;
  unsigned quarter_strides_;
  __half2 constant_first_;
};

#endif

}  // namespace ctrecon::cuda
