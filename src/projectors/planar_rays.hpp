#pragma once

// The functions that project a batch of 2D slices by Joseph's or Siddon's method, and apply the matched adjoint.

#include "geometry/stencil.hpp"
#include "geometry/window.hpp"
#include "projectors/interleaved.hpp"

namespace ctrecon {

/// A Ray that runs in the middle plane of a single slice of voxels.
struct alignas(16) PlanarRay {
  CTRECON_HOST_DEVICE explicit PlanarRay(const Ray& ray)
      : position(ray.position[0]), slope(ray.slope[0]), signed_length(ray.axis == 0 ? ray.length : -ray.length) {}

  CTRECON_HOST_DEVICE Ray in_space(Model model) const {
    // Siddon's stencil counts from the lower face of the voxels, and Joseph's from their centers.
    const std::int64_t height = model == Model::siddon ? std::int64_t{1} << 31 : 0;
    return {{position, height},
            {slope, 0},
            fabsf(signed_length),
            signed_length > 0 ? std::int16_t{0} : std::int16_t{1},
            1};
  }

  std::int64_t position;
  std::int32_t slope;
  /// It is Ray::length if the main axis is x, and its negative if the main axis is y.
  float signed_length;
};

/// What these functions need to know about one view.
struct PlanarView {
  /// The linear form a x + b y + constant, and a bound that goes with it. A kernel loads all four numbers at once.
  struct alignas(16) Form {
    float a;
    float b;
    float constant;
    float margin;
  };

  /// `column` and `depth` repeat two forms of `shadow`. The column's margin is its slack, and the depth's margin is
  /// its largest change from a voxel to its neighbour.
  Form column;
  Form depth;
  ShadowBounds shadow;
  ViewRays rays;
};

/// The views of one launch. They fit a CUDA kernel's parameters, so a subset of views needs no upload.
struct PlanarViews {
  static constexpr int kCapacity = 928;

  CTRECON_HOST_DEVICE const PlanarView& operator[](int i) const { return all[numbers[i]]; }

  RayFrame frame;
  const PlanarView* all;
  int numbers[kCapacity];
};

/// A brick of interleaved pixels, stored as [quad][view][column], and the ray of each.
struct InterleavedPixels {
  CTRECON_HOST_DEVICE Index plane() const { return Index{columns} * views; }

  PlanarRay* rays;
  Quad* values;
  int first_column;
  int columns;
  int views;
};

/// Interleaves a brick of pixels and sets up their rays. It runs once for each (column, view, quad).
struct InterleavePixels {
  CTRECON_HOST_DEVICE void operator()(int column, int view, int quad) const {
    const Index pixel = Index{view} * output.columns + column;
    output.values[quad * output.plane() + pixel] = Quad::of(input, column, view, quad);
    if (quad == 0)
      output.rays[pixel] = PlanarRay(ray_of(model, views.frame, views[view].rays, output.first_column + column, 0));
  }

  Block<const float> input;
  InterleavedPixels output;
  Model model;
  PlanarViews views;
};

/// Sums the voxels along one ray. It runs once for each (column, view, group of kQuads quads).
template <Model kModel, int kQuads>
struct ProjectPlanes {
  CTRECON_HOST_DEVICE void operator()(int column, int view, int group) const {
    Ray ray =
        PlanarRay(ray_of(kModel, views.frame, views[view].rays, output.first[0] + column, 0)).in_space(kModel);
    const int axis = ray.axis;
    const int first_slice = axis == 0 ? input.first[0] : input.first[1];
    const int width = input.along(1 - axis);
    ray.count_from(axis == 0 ? input.first[1] : input.first[0], 0);
    const Slices slices = slices_near(ray, {first_slice, first_slice + input.along(axis)}, width, 1);
    const Stencil<kModel, false> stencil(ray);
    const Quad* __restrict__ const voxels = input.values + input.offset(axis, group * kQuads);
    const Index plane = input.plane(axis);
    const int line = input.line(axis);
    Quad sums[kQuads] = {};
    for (int slice = slices.begin; slice < slices.end; ++slice) {
      const Square square = stencil.at(slice, 1);
      const int j = square.j < -InterleavedVoxels::kPadding ? -InterleavedVoxels::kPadding
                                                            : (square.j < width ? square.j : width);
      const Quad* const pair = voxels + ((slice - first_slice) * line + j + InterleavedVoxels::kPadding);
      CTRECON_UNROLL
      for (int quad = 0; quad < kQuads; ++quad) {
        sums[quad].add(square.first[0] + square.second[0], pair[quad * plane]);
        sums[quad].add(square.first[1] + square.second[1], pair[quad * plane + 1]);
      }
    }
    add_quads(sums, ray.length, output, column, view, group);
  }

  InterleavedVoxels input;
  Block<float> output;
  PlanarViews views;
};

/// Applies the adjoint. It runs once for each (x, y, group of kQuads quads). A voxel looks up the few rays that
/// pass it in each view, and takes from each the weight that the projection gave it.
template <Model kModel, int kQuads>
struct BackprojectPlanes {
  CTRECON_HOST_DEVICE void operator()(int i, int j, int group) const {
    views.frame.curvature == 0 ? sum_views<false>(i, j, group) : sum_views<true>(i, j, group);
  }

  template <bool kCurved>
  CTRECON_HOST_DEVICE void sum_views(int i, int j, int group) const {
    const int x = output.first[0] + i;
    const int y = output.first[1] + j;
    const Index plane = input.plane();
    const Quad* __restrict__ const pixels = input.values + Index{group} * kQuads * plane;
    Quad sums[kQuads] = {};
    for (int view = 0; view < input.views; ++view) {
      const Window near = columns_near<kCurved>(views[view], static_cast<float>(x), static_cast<float>(y));
      const int first = view * input.columns - input.first_column;
      CTRECON_KEEP_ROLLED
      for (int pixel = first + near.column_begin; pixel < first + near.column_end; ++pixel) {
        const Ray ray = PlanarRay(input.rays[pixel]).in_space(kModel);
        const Square square = Stencil<kModel, false>(ray).at(ray.axis == 0 ? x : y, 1);
        const int side = (ray.axis == 0 ? y : x) - square.j;
        const float weight =
            side == 0 ? square.first[0] + square.second[0] : (side == 1 ? square.first[1] + square.second[1] : 0);
        CTRECON_UNROLL
        for (int quad = 0; quad < kQuads; ++quad) sums[quad].add(weight * ray.length, pixels[quad * plane + pixel]);
      }
    }
    add_quads(sums, 1, output, i, j, group);
  }

  /// Returns the brick's columns whose rays may give weight to a voxel. Such a ray passes between the voxel's two
  /// neighbours along x, or between its two neighbours along y.
  template <bool kCurved>
  CTRECON_HOST_DEVICE Window columns_near(const PlanarView& view, float x, float y) const {
    const Window brick{input.first_column, input.first_column + input.columns, 0, 1};
    if constexpr (kCurved) return view.shadow.window({x - 1, y - 1, -0.5F}, {x + 1, y + 1, 0.5F}, brick);
    const PlanarView::Form column = view.column;
    const PlanarView::Form depth = view.depth;
    const float own_depth = depth.a * x + (depth.b * y + depth.constant);
    const float center = (column.a * x + (column.b * y + column.constant)) * reciprocal(own_depth);
    const float step = greater(fabsf(column.a - center * depth.a), fabsf(column.b - center * depth.b));
    const float reach = (step + column.margin) * reciprocal(own_depth - depth.margin);
    return {index_after(center - reach, brick.column_begin, brick.column_end),
            index_after(center + reach, brick.column_begin, brick.column_end), 0, 1};
  }

  InterleavedPixels input;
  Block<float> output;
  PlanarViews views;
};

}  // namespace ctrecon
