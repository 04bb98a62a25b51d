#pragma once

// The row functions of normalized metal artifact reduction (NMAR; Meyer, 2010). The metal's trace and the prior's
// projection are found for cells of bin x bin pixels, which are about as large as the prior's voxels.

#include "corrections/stages/metal_rays.hpp"

namespace ctrecon {

/// The cells that cover a detector. The cells at its last row and column may reach past it.
struct DetectorCells {
  int bin;
  int columns;
  int rows;

  /// Returns the middle of a cell in pixels.
  CTRECON_HOST_DEVICE float middle(int cell) const { return static_cast<float>((2 * cell + 1) * bin - 1) / 2; }
  /// Returns the cells whose middles lie on either side of a pixel, along an axis with `count` cells.
  CTRECON_HOST_DEVICE VoxelPair around(int pixel, int count) const {
    return {static_cast<float>(2 * pixel + 1 - bin) / static_cast<float>(2 * bin), count, 1};
  }
};

/// The number of cells on either side of the trace from which its values are interpolated.
inline constexpr int kAnchorCells = 2;

/// The marks of the cells. The metal's projection is added in the trace and in the skirt around it, but only in the
/// trace are the measured values replaced.
inline constexpr float kClearOfMetal = 0;
inline constexpr float kMetalSkirt = 1;
inline constexpr float kMetalTrace = 2;

/// Marks each cell by how near its ray comes to the metal.
struct MarkMetalTrace {
  ViewTable views;
  DetectorCells cells;
  MetalShape metal;
  /// The distances from the metal up to which the trace and the skirt reach, in voxels.
  float trace_margin;
  float skirt_margin;
  Block<float> trace;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    float* const marks = row_of(trace, span);
    for (int x = span.begin; x < span.end; ++x) {
      const VoxelRay ray = views.ray(span.view, cells.middle(x), cells.middle(span.row));
      const float clearance = metal.clearance(ray, trace_margin, skirt_margin);
      marks[x] = clearance < trace_margin ? kMetalTrace : (clearance < skirt_margin ? kMetalSkirt : kClearOfMetal);
    }
  }
};

/// Projects the metal onto the pixels of the marked cells, and sets all other pixels to 0.
struct ProjectMetal {
  ViewTable views;
  DetectorCells cells;
  MetalShape metal;
  float unit;  ///< the attenuation that a density of 1 stands for, in 1/mm
  Block<const float> trace;
  Block<float> projection;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const marks = row_of(trace, span.row / cells.bin, span.view);
    float* const integrals = row_of(projection, span);
    for (int x = span.begin; x < span.end; ++x) {
      integrals[x] = 0;
      if (marks[x / cells.bin] == kClearOfMetal) continue;
      const VoxelRay ray = views.ray(span.view, static_cast<float>(x), static_cast<float>(span.row));
      integrals[x] = unit * ray.millimeters * metal.integral(ray);
    }
  }
};

/// Projects the prior onto the cells in and beside the trace, and sets all other cells to 0.
struct ProjectMetalPrior {
  ViewTable views;
  DetectorCells cells;
  ByteVolume prior;
  float unit;  ///< the attenuation that a byte of 1 stands for, in 1/mm
  Block<const float> trace;
  Block<float> projection;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    float* const integrals = row_of(projection, span);
    for (int x = span.begin; x < span.end; ++x) {
      integrals[x] = 0;
      if (!is_needed(x, span)) continue;
      const VoxelRay ray = views.ray(span.view, cells.middle(x), cells.middle(span.row));
      integrals[x] = unit * ray.millimeters * integral_of(prior, ray);
    }
  }

  /// Larger cells are interpolated, so their neighbours are needed too.
  CTRECON_HOST_DEVICE bool is_needed(int x, const RowSpan& span) const {
    const int halo = cells.bin > 1 ? 1 : 0;
    for (int row = span.row - halo; row <= span.row + halo; ++row) {
      const float* const marks =
          row_of(trace, trace.first[1] + clamped(row - trace.first[1], trace.size[1]), span.view);
      for (int i = x - kAnchorCells - halo; i <= x + kAnchorCells + halo; ++i)
        if (marks[clamped(i, cells.columns)] == kMetalTrace) return true;
    }
    return false;
  }
};

/// Replaces the line integrals in the trace, and copies all others. The ratio of the measured line integrals to the
/// prior's projection is interpolated along the row, and multiplied by that projection. The metal's own projection
/// is then added, unless `metal` is empty.
struct ReplaceMetalTrace {
  DetectorCells cells;
  /// Both sides of the ratio are raised by this line integral, so that it stays near 1 where rays pass through air.
  float offset;
  Block<const float> trace;
  Block<const float> prior;
  Block<const float> metal;
  Block<const float> input;
  Block<float> output;

  /// The mean ratio beside one end of the trace, and the mean column of the pixels that gave it.
  struct Anchor {
    float ratio;
    float column;
    bool exists;
  };

  /// The line of ratios across one stretch of the trace.
  struct Bridge {
    int end;  ///< the first column after the stretch
    float ratio;
    float column;
    float slope;
  };

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const measured = row_of(input, span);
    const float* const marks = row_of(trace, span.row / cells.bin, span.view);
    float* const corrected = row_of(output, span);
    Bridge bridge{};
    for (int x = span.begin; x < span.end; ++x) {
      corrected[x] = measured[x];
      const float mark = marks[x / cells.bin];
      if (mark == kClearOfMetal) continue;
      if (mark == kMetalTrace) {
        if (x >= bridge.end) bridge = bridge_over(x / cells.bin, marks, span);
        const float ratio = bridge.ratio + bridge.slope * (static_cast<float>(x) - bridge.column);
        corrected[x] = ratio * raised_prior(x, span) - offset;
      }
      if (metal.size[0] > 0) corrected[x] += smoothed_metal(x, span);
    }
  }

  /// The metal can be fifty times as dense as its surroundings. Unless its projection is free of frequencies near
  /// the detector's Nyquist limit, it draws a moire over them.
  CTRECON_HOST_DEVICE float smoothed_metal(int x, const RowSpan& span) const {
    const float* const row = row_of(metal, span);
    const int columns = metal.size[0];
    const auto pair = [&](int distance) {
      return row[clamped(x - distance, columns)] + row[clamped(x + distance, columns)];
    };
    return 0.3F * row[x] + 0.243F * pair(1) + 0.107F * pair(2);
  }

  /// At the detector's border the ratio is constant. In a row that lies wholly in the trace, it is 1.
  CTRECON_HOST_DEVICE Bridge bridge_over(int cell, const float* marks, const RowSpan& span) const {
    int before = cell;
    int after = cell;
    while (before >= 0 && marks[before] == kMetalTrace) --before;
    while (after < cells.columns && marks[after] == kMetalTrace) ++after;
    const Anchor left = anchor_from((before + 1) * cells.bin - 1, -1, marks, span);
    const Anchor right = anchor_from(after * cells.bin, 1, marks, span);
    const float slope = left.exists && right.exists ? (right.ratio - left.ratio) / (right.column - left.column) : 0;
    const Anchor either = left.exists ? left : right;
    return {after * cells.bin, either.ratio, either.column, slope};
  }

  CTRECON_HOST_DEVICE Anchor anchor_from(int start, int direction, const float* marks, const RowSpan& span) const {
    const float* const measured = row_of(input, span);
    float measured_sum = 0;
    float prior_sum = 0;
    int count = 0;
    for (int x = start;
         count < kAnchorCells * cells.bin && x >= 0 && x < input.size[0] && marks[x / cells.bin] != kMetalTrace;
         x += direction, ++count) {
      measured_sum += measured[x] + offset;
      prior_sum += raised_prior(x, span);
    }
    if (count == 0) return {1, 0, false};
    return {measured_sum / prior_sum, static_cast<float>(2 * start + direction * (count - 1)) / 2, true};
  }

  CTRECON_HOST_DEVICE float raised_prior(int x, const RowSpan& span) const {
    if (cells.bin == 1) return row_of(prior, span)[x] + offset;
    const VoxelPair u = cells.around(x, cells.columns);
    const VoxelPair v = cells.around(span.row, cells.rows);
    const float* const lower = row_of(prior, v.offset, span.view) + u.offset;
    const float* const upper = row_of(prior, v.offset + v.step, span.view) + u.offset;
    return blended(blended(lower[0], lower[u.step], u.share), blended(upper[0], upper[u.step], u.share), v.share) +
           offset;
  }
};

}  // namespace ctrecon
