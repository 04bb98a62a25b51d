#pragma once

// The functions that reconstruct a batch of 2D slices by FDK in its linear form, and apply the transpose. In 2D
// that method is the filtered backprojection of a fan beam or a parallel beam.

#include "fdk/linear_tables.hpp"
#include "projectors/interleaved.hpp"

namespace ctrecon {

/// Some columns of some interleaved views, stored as [quad][view][column].
struct InterleavedRows {
  CTRECON_HOST_DEVICE Index plane() const { return Index{columns} * views; }
  CTRECON_HOST_DEVICE Quad* row(int view, int quad) const {
    return values + quad * plane() + Index{view} * columns;
  }

  /// Adds to `sums` the value that filtering these columns gives at a column, which counts from middle_index().
  /// `response` has the filter's impulse response at the lags 0, 1, 2 and so on.
  template <int kQuads>
  CTRECON_HOST_DEVICE void add_filtered(const float* __restrict__ response, int column, int view, int group,
                                        Quad (&sums)[kQuads]) const {
    const Quad* __restrict__ const own = row(view, group * kQuads);
    for (int other = 0; other < columns; ++other) {
      const float factor = response[abs(column - first_column - other)];
      CTRECON_UNROLL
      for (int quad = 0; quad < kQuads; ++quad) sums[quad].add(factor, own[quad * plane() + other]);
    }
  }

  Quad* values;
  /// The entries of these views.
  const WeightedView* weighted;
  /// It counts from middle_index().
  int first_column;
  int columns;
  int views;
};

/// Applies FDK's weights to the line integrals. It runs once for each (column, view, quad).
struct WeighFans {
  CTRECON_HOST_DEVICE void operator()(int column, int view, int quad) const {
    Quad weighted{};
    weighted.add(output.weighted[view].pixel_weight(static_cast<float>(output.first_column + column), 0),
                 Quad::of(input, column, view, quad));
    output.row(view, quad)[column] = weighted;
  }

  Block<const float> input;
  InterleavedRows output;
};

/// Applies the ramp filter. It runs once for each (filtered column, view, group of kQuads quads).
template <int kQuads>
struct FilterFans {
  CTRECON_HOST_DEVICE void operator()(int column, int view, int group) const {
    Quad sums[kQuads] = {};
    input.add_filtered(response, output.first_column + column, view, group, sums);
    CTRECON_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) output.row(view, group * kQuads + quad)[column] = sums[quad];
  }

  InterleavedRows input;
  InterleavedRows output;
  const float* response;
};

/// Backprojects the filtered rows into the voxels of `sums`, which are the output's. It runs once for each (x, y,
/// group of kQuads quads).
template <int kQuads>
struct BackprojectFans {
  CTRECON_HOST_DEVICE void operator()(int i, int j, int group) const {
    if (!kept[output.first[1] + j].contains(output.first[0] + i)) return;
    const ViewSums::Voxel voxel = sums.voxel_at(i, j, 0);
    Quad totals[kQuads] = {};
    for (int view = 0; view < input.views; ++view) {
      const ViewSums::Image image(input.weighted[view].summed.matrix, voxel);
      const FilteredAxis::Between column = sums.columns.at(image.column);
      const float weight = column.weight * image.inverse_depth * image.inverse_depth;
      const Quad* __restrict__ const pair = input.row(view, group * kQuads) + column.first;
      CTRECON_UNROLL
      for (int quad = 0; quad < kQuads; ++quad) {
        totals[quad].add(weight - weight * column.fraction, pair[quad * input.plane()]);
        totals[quad].add(weight * column.fraction, pair[quad * input.plane() + 1]);
      }
    }
    add_quads(totals, 1, output, i, j, group);
  }

  InterleavedRows input;
  Block<float> output;
  ViewSums sums;
  const VoxelSpan* kept;
};

/// The transpose of BackprojectFans. The voxels of `sums` are those of the input. It runs once for each (filtered
/// column, view, group of kQuads quads).
template <int kQuads>
struct GatherFans {
  /// The line of the voxels that fall on one position of the detector. It crosses line s of the main axis at
  /// start + slope * s. Both numbers count from the brick's first voxel.
  struct Edge {
    CTRECON_HOST_DEVICE Edge(const ViewSums& sums, const ViewMatrix<float>& matrix, float position, int axis) {
      const auto term = [&](int i) { return matrix.column[i] - position * matrix.depth[i]; };
      const auto first_x = static_cast<float>(sums.first[0]);
      const auto first_y = static_cast<float>(sums.first[1]);
      per_voxel_across = axis == 0 ? term(1) : term(0);
      slope = -(axis == 0 ? term(0) : term(1)) / per_voxel_across;
      start = -(term(3) + term(0) * first_x + term(1) * first_y) / per_voxel_across;
    }

    float per_voxel_across;
    float slope;
    float start;
  };

  CTRECON_HOST_DEVICE void operator()(int column, int view, int group) const {
    const ViewMatrix<float> matrix = output.weighted[view].summed.matrix;
    const auto pixel = static_cast<float>(output.first_column + column);
    const int axis =
        fabsf(matrix.column[0] - pixel * matrix.depth[0]) > fabsf(matrix.column[1] - pixel * matrix.depth[1]) ? 1
                                                                                                              : 0;
    const Edge edges[2] = {{sums, matrix, sums.columns.farthest_from(pixel, -1), axis},
                           {sums, matrix, sums.columns.farthest_from(pixel, 1), axis}};
    // A very wide pixel has rays that run along the lines of voxels, so it may meet any voxel.
    const bool is_bounded = edges[0].per_voxel_across * edges[1].per_voxel_across > 0;
    const int width = input.along(1 - axis);
    const Index plane = input.plane(axis);
    const Quad* __restrict__ voxels =
        input.values + input.offset(axis, group * kQuads) + InterleavedVoxels::kPadding;
    Quad totals[kQuads] = {};
    for (int line = 0; line < input.along(axis); ++line, voxels += input.line(axis)) {
      const float first = edges[0].start + edges[0].slope * static_cast<float>(line);
      const float second = edges[1].start + edges[1].slope * static_cast<float>(line);
      const int end = is_bounded ? index_after(greater(first, second), 0, width) : width;
      CTRECON_KEEP_ROLLED
      for (int j = is_bounded ? index_after(lesser(first, second), 0, width) : 0; j < end; ++j) {
        const ViewSums::Image image(matrix, sums.voxel_at(axis == 0 ? line : j, axis == 0 ? j : line, 0));
        const float weight = sums.columns.share_of(image.column, pixel) * image.inverse_depth * image.inverse_depth;
        CTRECON_UNROLL
        for (int quad = 0; quad < kQuads; ++quad) totals[quad].add(weight, voxels[quad * plane + j]);
      }
    }
    CTRECON_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) output.row(view, group * kQuads + quad)[column] = totals[quad];
  }

  InterleavedVoxels input;
  InterleavedRows output;
  ViewSums sums;
};

/// The transpose of WeighFans and FilterFans. It runs once for each (column, view, group of kQuads quads).
template <int kQuads>
struct FilterAndWeighFans {
  CTRECON_HOST_DEVICE void operator()(int i, int view, int group) const {
    const int column = output.first[0] + i - middle_column;
    Quad sums[kQuads] = {};
    input.add_filtered(response, column, view, group, sums);
    add_quads(sums, input.weighted[view].pixel_weight(static_cast<float>(column), 0), output, i, view, group);
  }

  InterleavedRows input;
  Block<float> output;
  const float* response;
  int middle_column;
};

}  // namespace ctrecon
