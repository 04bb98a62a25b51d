#pragma once

#include <atomic>
#include <memory>

#include "corrections/repair.hpp"
#include "corrections/stages/row_span.hpp"
#include "corrections/stages/table.hpp"

namespace ctrecon {

class Stage;

/// All that turns a scan's samples into line integrals. An empty table does nothing.
struct Illumination {
  SampleScale scale{};
  /// The dark and the gain of each pixel of the detector. A gain of 0 marks a dead pixel.
  Table darks{};
  Table gains{};
  /// In each view, the flat's signal is its mean times 1 + times[view] * flat_change[pixel].
  Table flat_change{};
  Table times{};
  /// One value for each view, which is subtracted from all its line integrals to follow the open beam.
  Table offsets{};
};

/// Returns the stage that applies flats and darks, takes the logarithm, and repairs and counts bad samples.
std::shared_ptr<const Stage> line_integral_stage(Illumination illumination, Index rows);

/// Each detector row has a count for each BadSample, followed by the number of views in which it was counted.
inline constexpr int kCountsPerRow = kBadSampleKinds + 1;

/// Adds to a count that other threads may add to at the same time. On a GPU the amount must be 1.
CTRECON_HOST_DEVICE void add_to_count(Index* count, Index amount) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  // Saturated air can fill most of a frame, so the threads of a warp that share a count add to it only once.
  const unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<unsigned long long>(count));
  const unsigned lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
  if (lane + 1 == static_cast<unsigned>(__ffs(peers)))
    atomicAdd(reinterpret_cast<unsigned long long*>(count), amount * __popc(peers));
#elif defined(__CUDA_ARCH__)
  atomicAdd(reinterpret_cast<unsigned long long*>(count), amount);
#else
  std::atomic_ref(*count).fetch_add(amount, std::memory_order_relaxed);
#endif
}

/// Computes each view's own gains from a flat that changes linearly with time.
struct InterpolateFlats {
  Block<const float> gains;
  Block<const float> change;
  const float* times;
  Block<float> output;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const mean = row_of(gains, span.row);
    const float* const slope = row_of(change, span.row);
    float* __restrict__ const own = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) own[x] = mean[x] / (1 + times[span.view] * slope[x]);
  }
};

struct TakeLineIntegrals {
  Block<const float> input;
  Block<float> output;
  SampleScale scale;
  /// The images start at the input's first row, or are null.
  const float* darks;
  const float* gains;
  /// The distance from one view's gains to the next. It is 0 if all views share them.
  Index gain_stride;
  /// This is null if no offsets are subtracted.
  const float* offsets;
  Index* counts;
  Range counted_rows;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    [[maybe_unused]] const SampleBand<float> band{
        row_of(input, input.first[1], span.view),          input.size[1], input.size[0], scale, darks,
        gains + (span.view - input.first[2]) * gain_stride};
    [[maybe_unused]] const int row = span.row - input.first[1];
    float* const values = row_of(output, span);
    const auto count = [&](int kind, Index amount) {
      if (amount > 0 && span.row >= counted_rows.begin && span.row < counted_rows.end)
        add_to_count(counts + Index{span.row} * kCountsPerRow + kind, amount);
    };
#if defined(__CUDA_ARCH__)
    values[span.begin] = band.line_integral(band.read(row, span.begin), row, span.begin,
                                            [&](BadSample kind) { count(static_cast<int>(kind), 1); });
#elif !defined(__CUDACC__)
    const BadSamples bad = band.line_integrals(row, values);
    for (int kind = 0; kind < kBadSampleKinds; ++kind) count(kind, bad.by_kind[kind]);
#endif
    if (span.begin == 0) count(kBadSampleKinds, 1);
    if (offsets == nullptr) return;
    const float offset = offsets[span.view];
    for (int x = span.begin; x < span.end; ++x) values[x] -= offset;
  }
};

}  // namespace ctrecon
