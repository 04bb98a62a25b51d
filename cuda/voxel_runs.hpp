#pragma once

// The ways in which FDK's shared-memory kernel samples one view for a run of voxels along z. Each sampler is set up
// for one thread's run, and its add_to() adds the weighted samples to the run's sums.

#include "base/precision.hpp"
#include "cell_walk.hpp"
#include "voxel_columns.hpp"

namespace ctrecon::cuda {

#if CTRECON_HAS_SHARED_MEMORY_KERNELS

/// One view as a block samples it.
struct alignas(16) SampledView {
  /// Maps voxels to positions in the footprint. The voxels count from the block's first column and its middle
  /// slice. kCellOrigin is added later, because it would cost the matrix two bits of precision. The view's scale is
  /// folded into 1 / depth^2.
  ViewMatrix<float> matrix;
  /// The first coordinate is the detector's column, and the second is its row.
  WalkLayout layout;
};

/// The weights of a run's voxels in one view. A helix has exact weights in every kMostNodeSpacing-th slice, and
/// other scans have none.
template <int kRun, bool kHelix>
struct RunWeights {
  __device__ __forceinline__ RunWeights times(float factor) const {
    RunWeights scaled;
#pragma unroll
    for (int i = 0; i < kNodes; ++i) scaled.nodes[i] = kHelix ? factor * nodes[i] : factor;
    return scaled;
  }
  __device__ __forceinline__ float at(int k) const {
    if constexpr (!kHelix) {
      return nodes[0];
    } else {
      const int node = k / kMostNodeSpacing;
      return fmaf(nodes[node + 1] - nodes[node], static_cast<float>(k % kMostNodeSpacing) / kMostNodeSpacing,
                  nodes[node]);
    }
  }

  static constexpr int kNodes = kHelix ? kRun / kMostNodeSpacing + 1 : 1;
  float nodes[kNodes];
};

/// Sets the weights of the run that starts at a voxel, and returns whether any of them is above 0.
template <DetectorTilt kTilt, int kRun>
__device__ __forceinline__ bool weigh_run(const VoxelWeights& weights, float turn, float3 voxel,
                                          RunWeights<kRun, true>& run) {
  const HelixWeights::Turn view(turn);
  // On an upright detector, the run follows the axis, so all its voxels lie on one line.
  const HelixWeights::Line line = weights.helix.line_through(weights.places.at(voxel.x, voxel.y, voxel.z), view);
  float sum = 0;
  const auto weigh_nodes = [&](int terms) {
#pragma unroll
    for (int i = 0; i < run.kNodes; ++i) {
      const AxisPoint point =
          weights.places.at(voxel.x, voxel.y, voxel.z + static_cast<float>(i * kMostNodeSpacing));
      const HelixWeights::Line own =
          kTilt == DetectorTilt::upright ? line : weights.helix.line_through(point, view);
      run.nodes[i] = own.weight(weights.helix, point.z, terms);
      sum += run.nodes[i];
    }
  };
  // The usual pitches need two terms, and a constant number of them saves the loops.
  weights.helix.terms <= 2 ? weigh_nodes(2) : weigh_nodes(weights.helix.terms);
  return sum > 0;
}

/// The place where the middle voxel of a run falls, and how that place moves from one voxel to the next.
struct RunOnDetector {
  __device__ __forceinline__ RunOnDetector(const ViewMatrix<float>& matrix, float x, float y, bool is_tilted) {
    const Hit hit = Hit::of(matrix, x, y);
    const float inverse = reciprocal(hit.depth);
    // Over k voxels along z, a coordinate moves by k * (its form's slope - the coordinate * the depth's slope) /
    // depth.
    const auto step_of = [&](float slope, float coordinate) {
      return (is_tilted ? fmaf(-coordinate, matrix.depth[2], slope) : slope) * inverse;
    };
    middle = {fmaf(hit.column, inverse, kCellOrigin), fmaf(hit.row, inverse, kCellOrigin)};
    step = {step_of(matrix.column[2], hit.column * inverse), step_of(matrix.row[2], hit.row * inverse)};
    weight = inverse * inverse;
    recession = matrix.depth[2] * inverse;
  }

  /// x is the column and y the row.
  float2 middle;
  float2 step;
  float weight;
  /// Each voxel lies deeper than the one before by this fraction of the middle voxel's depth.
  float recession;
};

/// Samples in fast precision if the depth is constant along the run, or nearly so.
template <DetectorTilt kTilt, int kRun>
class StraightSampler {
 public:
  /// The matrix gets this added to each position.
  static constexpr float kRounding = 0;
  static constexpr bool kColumnMoves = kTilt != DetectorTilt::upright;

  __device__ __forceinline__ static WalkLayout layout_at(unsigned address, unsigned row_bytes) {
    return {address, sizeof(Cell), row_bytes, kColumnMoves};
  }

  __device__ __forceinline__ StraightSampler(const WalkLayout& layout, const RunOnDetector& run)
      : walk_(layout, run.middle, run.step), weight_(run.weight) {}

  template <bool kHelix>
  __device__ __forceinline__ void add_to(float (&sums)[kRun], const RunWeights<kRun, kHelix>& run) const {
    const RunWeights<kRun, kHelix> weights = run.times(weight_);
    walk_.for_each([&](int k, float value) { sums[k] = fmaf(value, weights.at(k), sums[k]); });
  }

 private:
  CellWalk<kRun, kColumnMoves> walk_;
  float weight_;
};

/// Finds each voxel's position in float32. It serves exact precision, and tilted detectors in fast precision.
template <Precision kPrecision, DetectorTilt kTilt, int kRun>
class FloatSampler {
 public:
  /// Fast precision cuts fractions to 8 bits, which rounds them once half a step has been added.
  static constexpr float kRounding = is_fast(kPrecision) ? 1.0F / 512 : 0;

  __device__ __forceinline__ static WalkLayout layout_at(unsigned address, unsigned row_bytes) {
    WalkLayout layout{};
    layout.address = address;
    layout.second_stride = row_bytes;
    return layout;
  }

  __device__ __forceinline__ FloatSampler(const WalkLayout& layout, const RunOnDetector& run)
      : run_(run), address_(layout.address), row_bytes_(layout.second_stride) {}

  template <bool kHelix>
  __device__ __forceinline__ void add_to(float (&sums)[kRun], const RunWeights<kRun, kHelix>& run) const {
    const RunWeights<kRun, kHelix> weights = run.times(run_.weight);
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      auto steps = static_cast<float>(k - kRun / 2);
      float weight = weights.at(k);
      if constexpr (kTilt == DetectorTilt::tilted) {
        const float nearness = reciprocal(fmaf(steps, run_.recession, 1));
        steps *= nearness;
        weight *= nearness * nearness;
      }
      const float column = kTilt == DetectorTilt::upright ? run_.middle.x : fmaf(steps, run_.step.x, run_.middle.x);
      sums[k] = add_sample(sums[k], column, fmaf(steps, run_.step.y, run_.middle.y), weight);
    }
  }

 private:
  __device__ __forceinline__ unsigned address_of(float column, float row) const {
    if constexpr (kTilt == DetectorTilt::upright)
      return advance(advance(address_, column, sizeof(Cell)), row, row_bytes_);
    const unsigned both_cells = __byte_perm(__float_as_uint(column), __float_as_uint(row), 0x62);
    return __dp2a_lo(row_bytes_ << 16 | unsigned{sizeof(Cell)}, both_cells, address_);
  }

  __device__ __forceinline__ float add_sample(float sum, float column, float row, float weight) const {
    const unsigned address = address_of(column, row);
    if constexpr (is_fast(kPrecision)) {
      // With 0x43 as its high byte, the upper byte of a fraction is the half-precision number 3.5 + fraction / 2.
      const __half2 both = __hfma2(as_halves(__byte_perm(__float_as_uint(column), __float_as_uint(row), 0x7531)),
                                   __float2half2_rn(2), __float2half2_rn(-7));
      return fmaf(interpolate_halves(address, __low2half2(both), __high2half2(both)), weight, sum);
    } else {
      const FloatCell* const cells = shared_at<const FloatCell>(address);
      const FloatCell pair[2] = {cells[0], cells[1]};
      const float left = pair[0].at(raised_fraction(row));
      const float right = pair[1].at(raised_fraction(row));
      const float fraction = raised_fraction(column) - kCellOrigin;
      if constexpr (kTilt != DetectorTilt::upright) return fmaf(fmaf(right - left, fraction, left), weight, sum);
      // The weights of the two columns are the same for the whole run, unless the scan is a helix.
      const float on_right = weight * fraction;
      return fmaf(left, weight - on_right, fmaf(right, on_right, sum));
    }
  }

  RunOnDetector run_;
  unsigned address_;
  unsigned row_bytes_;
};

template <Precision kPrecision, DetectorTilt kTilt, int kRun>
using RunSampler = std::conditional_t<walks_straight(kPrecision, kTilt), StraightSampler<kTilt, kRun>,
                                      FloatSampler<kPrecision, kTilt, kRun>>;

#endif

}  // namespace ctrecon::cuda
