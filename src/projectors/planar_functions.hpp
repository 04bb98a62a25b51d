#pragma once

// The projection of a batch of 2D slices, and its matched adjoint. Both back ends compile these functions.
//
// All slices of a batch have the same rays, so a weight is computed once and then used for up to 16 slices. The
// values are first interleaved, so that one load fetches the same voxel or pixel of four slices. Each function
// computes one element, and no two elements write to the same place.

#include <variant>

#include "geometry/block.hpp"
#include "geometry/stencil.hpp"
#include "geometry/window.hpp"

namespace ctrecon {

/// One voxel or pixel of four consecutive slices of a batch.
struct alignas(16) Quad {
  /// Takes element (i, j) of four slices of a block. The slices that the block lacks are 0.
  CTRECON_HOST_DEVICE static Quad of(const Block<const float>& block, int i, int j, int quad) {
    Quad result;
    CTRECON_UNROLL
    for (int lane = 0; lane < 4; ++lane)
      result.lanes[lane] = 4 * quad + lane < block.size[2] ? block.at(i, j, 4 * quad + lane) : 0;
    return result;
  }

  CTRECON_HOST_DEVICE void add(float factor, const Quad other) {
    CTRECON_UNROLL
    for (int lane = 0; lane < 4; ++lane) lanes[lane] += factor * other.lanes[lane];
  }

  CTRECON_HOST_DEVICE void add_to(const Block<float>& block, int i, int j, int quad, float factor) const {
    CTRECON_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      if (4 * quad + lane < block.size[2]) block.at(i, j, 4 * quad + lane) += factor * lanes[lane];
    }
  }

  float lanes[4];
};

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
  alignas(16) ShadowBounds shadow;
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

/// A brick of interleaved voxels, stored once for each main axis as [quad][along that axis][across it]. The rays of
/// neighbouring pixels therefore read neighbouring voxels in every view. Each line has zeros at both ends.
struct InterleavedVoxels {
  static constexpr int kPadding = 2;

  CTRECON_HOST_DEVICE int along(int axis) const { return axis == 0 ? size[0] : size[1]; }
  CTRECON_HOST_DEVICE int line(int axis) const { return along(1 - axis) + 2 * kPadding; }
  CTRECON_HOST_DEVICE Index plane(int axis) const { return Index{along(axis)} * line(axis); }
  /// Returns the offset of a quad's plane, in units of Quad.
  CTRECON_HOST_DEVICE Index offset(int axis, int quad) const {
    return axis * quads * plane(0) + quad * plane(axis);
  }

  Quad* values;
  int first[2];
  int size[2];
  int quads;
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

/// Its elements are (place in the padded line, line, quad).
struct InterleaveVoxels {
  CTRECON_HOST_DEVICE void operator()(int place, int line, int quad) const {
    const int j = place - InterleavedVoxels::kPadding;
    const bool is_inside = j >= 0 && j < output.along(1 - axis);
    output.values[output.offset(axis, quad) + Index{line} * output.line(axis) + place] =
        is_inside ? Quad::of(input, axis == 0 ? line : j, axis == 0 ? j : line, quad) : Quad{};
  }

  Block<const float> input;
  InterleavedVoxels output;
  int axis;
};

/// Its elements are (column, view, quad).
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

/// Its elements are (column, view, group of kQuads quads).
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
    CTRECON_UNROLL
    for (int quad = 0; quad < kQuads; ++quad)
      sums[quad].add_to(output, column, view, group * kQuads + quad, ray.length);
  }

  InterleavedVoxels input;
  Block<float> output;
  PlanarViews views;
};

/// Its elements are (x, y, group of kQuads quads). A voxel looks up the few rays that pass it in each view, and
/// takes from each the weight that the projection gave it.
template <Model kModel, int kQuads>
struct BackprojectPlanes {
  CTRECON_HOST_DEVICE void operator()(int i, int j, int group) const {
    const int x = output.first[0] + i;
    const int y = output.first[1] + j;
    const Index plane = input.plane();
    const Quad* __restrict__ const pixels = input.values + group * kQuads * plane;
    Quad sums[kQuads] = {};
    for (int view = 0; view < input.views; ++view) {
      const Window near = columns_near(views[view].shadow, static_cast<float>(x), static_cast<float>(y));
      const int first = view * input.columns - input.first_column;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
      for (int pixel = first + near.column_begin; pixel < first + near.column_end; ++pixel) {
        const Ray ray = PlanarRay(input.rays[pixel]).in_space(kModel);
        const Square square = Stencil<kModel, false>(ray).at(ray.axis == 0 ? x : y, 1);
        const int side = (ray.axis == 0 ? y : x) - square.j;
        if (side != 0 && side != 1) continue;
        const float weight = side == 0 ? square.first[0] + square.second[0] : square.first[1] + square.second[1];
        CTRECON_UNROLL
        for (int quad = 0; quad < kQuads; ++quad) sums[quad].add(weight * ray.length, pixels[quad * plane + pixel]);
      }
    }
    CTRECON_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) sums[quad].add_to(output, i, j, group * kQuads + quad, 1);
  }

  /// Returns the brick's columns whose rays may give weight to a voxel. Such a ray passes between the voxel's two
  /// neighbours along x, or between its two neighbours along y.
  CTRECON_HOST_DEVICE Window columns_near(const ShadowBounds& shadow, float x, float y) const {
    const Window brick{input.first_column, input.first_column + input.columns, 0, 1};
    if (views.frame.curvature != 0) return shadow.window({x - 1, y - 1, -0.5F}, {x + 1, y + 1, 0.5F}, brick);
    const float(&column)[4] = shadow.matrix.column;
    const float(&depth)[4] = shadow.matrix.depth;
    const float own_depth = depth[0] * x + (depth[1] * y + depth[3]);
    const float center = (column[0] * x + (column[1] * y + column[3])) * reciprocal(own_depth);
    const float step = greater(fabsf(column[0] - center * depth[0]), fabsf(column[1] - center * depth[1]));
    const float reach =
        (step + shadow.column_slack) * reciprocal(own_depth - greater(fabsf(depth[0]), fabsf(depth[1])));
    // The conversions cut off the fraction, so they get no negative numbers.
    const auto after = [&](float position) {
      return static_cast<int>(lesser(greater(position + 1, static_cast<float>(brick.column_begin)),
                                     static_cast<float>(brick.column_end)));
    };
    return {after(center - reach), after(center + reach), 0, 1};
  }

  InterleavedPixels input;
  Block<float> output;
  PlanarViews views;
};

/// A call of ProjectPlanes or BackprojectPlanes takes either one quad or this many.
inline constexpr int kMostQuads = 4;

/// Each back end compiles a loop or a kernel for each function of this list.
using PlanarFunction =
    std::variant<InterleaveVoxels, InterleavePixels, ProjectPlanes<Model::interpolated, 1>,
                 ProjectPlanes<Model::interpolated, kMostQuads>, ProjectPlanes<Model::siddon, 1>,
                 ProjectPlanes<Model::siddon, kMostQuads>, BackprojectPlanes<Model::interpolated, 1>,
                 BackprojectPlanes<Model::interpolated, kMostQuads>, BackprojectPlanes<Model::siddon, 1>,
                 BackprojectPlanes<Model::siddon, kMostQuads>>;

}  // namespace ctrecon
