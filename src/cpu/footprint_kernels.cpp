// The lanes of a vector run along z. In both directions, one column of voxels and one view need a weighted sum of a
// few detector columns, and the interpolation of a running sum at evenly spaced edges.

#include "cpu/footprint_kernels.hpp"

// Vectors whose size is unknown at compile time cannot be members or elements.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/footprint_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {
namespace {

/// A table of running sums, which is interpolated linearly. Positions beyond 0 and `last` take the value there. The
/// element after the last must be finite, as it is read with the weight 0.
struct SumTable {
  HWY_INLINE float at(float position) const {
    const float within = lesser(greater(position, 0), static_cast<float>(last));
    const int index = static_cast<int>(within);
    return sums[index] + (sums[index + 1] - sums[index]) * (within - static_cast<float>(index));
  }

  /// Writes the values at the positions start + k * step, for `count` values of k from `first` on. It may write up
  /// to a vector more. A vector takes only as many positions as fall on one vector of the table, because a load and
  /// a permute are much faster than a gather.
  HWY_INLINE void at_each(float start, float step, int first, int count, float* values) const {
    // The margin allows for the rounding of the positions.
    const float fitting = (static_cast<float>(lanes()) - 1.02F) / greater(std::abs(step), 0.5F);
    const bool gathers = fitting < 2;
    const int used = gathers ? lanes() : std::min(static_cast<int>(fitting) + 1, lanes());
    const auto for_each_vector = [&, table = sums, end = all(Index{last})](auto look_up) HWY_ATTR {
      Floats k = hn::Add(hn::Min(hn::Iota(kFloats, 0), all(Index{used - 1})), all(Index{first}));
      for (int done = 0; done < count; done += used, k = hn::Add(k, all(Index{used}))) {
        const Floats position = hn::Clamp(hn::MulAdd(k, all(step), all(start)), hn::Zero(kFloats), end);
        const Ints index = truncate(position);
        store(look_up(table, index, hn::Sub(position, hn::ConvertTo(kFloats, index))), values + done);
      }
    };
    const auto permuted = [](const float* table, Ints index, int least, Floats fraction) HWY_ATTR {
      const auto offsets = hn::IndicesFromVec(kFloats, hn::Sub(index, hn::Set(kInts, least)));
      return blend(hn::TableLookupLanes(load(table + least), offsets),
                   hn::TableLookupLanes(load(table + least + 1), offsets), fraction);
    };
    if (gathers) {
      for_each_vector([](const float* table, Ints index, Floats fraction) HWY_ATTR {
        return blend(hn::GatherIndex(kFloats, table, index), hn::GatherIndex(kFloats, table + 1, index), fraction);
      });
    } else if (step > 0) {
      for_each_vector([&](const float* table, Ints index, Floats fraction)
                          HWY_ATTR { return permuted(table, index, hn::GetLane(index), fraction); });
    } else {
      for_each_vector([&](const float* table, Ints index, Floats fraction) HWY_ATTR {
        return permuted(table, index, hn::GetLane(hn::Reverse(kInts, index)), fraction);
      });
    }
  }

  const float* sums;
  int last;
};

HWY_INLINE Floats form_at(const float (&form)[3], Floats x, float y) {
  return hn::MulAdd(all(form[0]), x, all(form[1] * y + form[2]));
}

/// FootprintView::shadow_at() and VoxelShadow for a vector of x. Compilers do not vectorize them by themselves.
struct ShadowVector {
  HWY_INLINE ShadowVector(const FootprintView& view, Floats x, float y)
      : is_trapezoid(view.shape == ShadowShape::both_sides),
        depth(form_at(view.depth, x, y)),
        magnification(hn::IfThenElseZero(hn::Gt(depth, all(view.diagonal_depth)), hn::Div(all(1.0F), depth))),
        center(hn::Mul(form_at(view.column, x, y), magnification)) {
    const auto half_of_side = [&](int axis) HWY_ATTR {
      const Floats slope = hn::Abs(hn::NegMulAdd(center, all(view.depth[axis]), all(view.column[axis])));
      return hn::Max(hn::Mul(slope, hn::Mul(magnification, all(0.5F))), all(kThinnestShadow));
    };
    const Floats along_x = half_of_side(0);
    const Floats along_y = half_of_side(1);
    half_wide =
        is_trapezoid ? hn::Max(along_x, along_y) : (view.shape == ShadowShape::side_along_x ? along_x : along_y);
    half_narrow = is_trapezoid ? hn::Min(along_x, along_y) : hn::Zero(kFloats);
    per_width = hn::Div(all(0.5F), half_wide);
  }

  HWY_INLINE Floats share_left_of(Floats position) const {
    const Floats offset = hn::Sub(position, center);
    const Floats share = hn::Clamp(hn::MulAdd(offset, per_width, all(0.5F)), hn::Zero(kFloats), all(1.0F));
    if (!is_trapezoid) return share;
    const Floats rise = hn::ZeroIfNegative(hn::Sub(half_narrow, hn::Abs(hn::Add(offset, half_wide))));
    const Floats fall = hn::ZeroIfNegative(hn::Sub(half_narrow, hn::Abs(hn::Sub(offset, half_wide))));
    return hn::MulAdd(hn::MulSub(rise, rise, hn::Mul(fall, fall)),
                      hn::Div(per_width, hn::Mul(half_narrow, all(4.0F))), share);
  }

  bool is_trapezoid;
  Floats depth;
  Floats magnification;
  Floats center;
  Floats half_wide;
  Floats half_narrow;
  Floats per_width;
};

/// The shadows of a line of voxel columns along x, in one view. They are set up together.
struct ShadowLine {
  static constexpr int kLength = 16;
  static constexpr int kColumns = ColumnLayout::kLeastColumns;

  /// `x` and `y` are the center of the first column. The rows are limited to `rows`.
  HWY_INLINE ShadowLine(const FootprintView& given_view, const ColumnLayout& layout, float x, float y, Range slices,
                        Range rows)
      : view(given_view),
        first_x(x),
        y(y),
        first_column(static_cast<float>(layout.first_column)),
        last_left(static_cast<float>(std::max(layout.columns - kColumns, 0))) {
    const auto store_within = [](Floats value, Range range, int* to) HWY_ATTR {
      hn::StoreU(truncate(hn::Clamp(value, all(range.begin), all(range.end))), kInts, to);
    };
    for (int i = 0; i < kLength; i += lanes()) {
      const Floats xs = hn::Iota(kFloats, x + static_cast<float>(i));
      const ShadowVector shadow(view, xs, y);
      const Floats center = hn::Sub(shadow.center, all(first_column));
      const Floats half = hn::Add(shadow.half_wide, shadow.half_narrow);
      store_within(hn::Sub(center, half), {0, static_cast<Index>(last_left)}, left + i);
      store_within(hn::Add(hn::Add(center, half), all(1.0F)), {0, layout.columns}, right + i);
      Floats edge = hn::Add(hn::ConvertTo(kFloats, hn::LoadU(kInts, left + i)), all(first_column));
      Floats before = shadow.share_left_of(edge);
      for (auto& of_column : shares) {
        edge = hn::Add(edge, all(1.0F));
        const Floats share = shadow.share_left_of(edge);
        store(hn::Sub(share, before), of_column + i);
        before = share;
      }

      const Floats steps = hn::Mul(shadow.magnification, all(view.rows_per_voxel(1)));
      const Floats heights = hn::Sub(all(slices.begin - view.slice), form_at(view.height, xs, y));
      const Floats low = hn::MulSub(heights, steps, all(Index{layout.first_row}));
      const Floats high = hn::MulAdd(all(slices.size()), steps, low);
      store(hn::Mul(shadow.magnification, all(view.area)), factor + i);
      store(steps, step + i);
      store(shadow.depth, depth + i);
      store(heights, height + i);
      store(low, lowest + i);
      const auto casts = hn::And(hn::Gt(shadow.magnification, hn::Zero(kFloats)),
                                 hn::And(hn::Lt(hn::Sub(center, half), all(Index{layout.columns})),
                                         hn::Gt(hn::Add(center, half), hn::Zero(kFloats))));
      store_within(hn::Min(low, high), rows, bottom + i);
      store_within(hn::IfThenElseZero(casts, hn::Add(hn::Max(low, high), all(1.0F))), rows, top + i);
    }
  }

  /// Calls use(column, weights) for the columns of shadow i, in groups of three. The weights are the shares of the
  /// shadow times `scale`.
  template <class Use>
  HWY_INLINE void for_each_group(int i, float scale, Use use) const {
    std::array weights{scale * shares[0][i], scale * shares[1][i], scale * shares[2][i]};
    for (int column = left[i], done = left[i] + kColumns;; done += kColumns) {
      use(column, weights);
      if (done >= right[i]) return;
      // The last group may overlap the one before it, to stay within the layout.
      column = std::min(done, static_cast<int>(last_left));
      const VoxelShadow shadow = view.shadow_at(first_x + static_cast<float>(i), y);
      for (int k = 0; k < kColumns; ++k) {
        const float edge = first_column + static_cast<float>(column + k);
        weights[k] = column + k < done ? 0 : scale * (shadow.share_left_of(edge + 1) - shadow.share_left_of(edge));
      }
    }
  }

  const FootprintView view;
  const float first_x;
  const float y;
  const float first_column;
  const float last_left;
  /// The columns and the rows of the layout that each shadow covers. The ends are not included.
  int left[kLength];
  int right[kLength];
  int bottom[kLength];
  int top[kLength];
  float shares[kColumns][kLength];
  /// The voxel's area over its depth, its rows for each voxel, and its depth.
  float factor[kLength];
  float step[kLength];
  float depth[kLength];
  /// The lower face of the first slice, as FootprintView::height_of() gives it, and as a row of the layout.
  float height[kLength];
  float lowest[kLength];
};

using ColumnWeights = std::array<float, ShadowLine::kColumns>;

/// A column of pixels is handled in runs of at most this many rows, which fit a buffer on the stack.
constexpr int kRowsAtOnce = 1024;
/// Up to this many rows or slices are faster without vectors.
constexpr int kMostForScalars = 3;

/// Adds shadow i of a line to the pixels of its view.
HWY_INLINE void add_shadow(const ShadowLine& line, int i, const SumTable& voxels, int first_row, Index stride,
                           float* pixels) {
  const float voxels_per_row = line.view.row_height * line.depth[i];
  const float scale = line.factor[i] * line.step[i];
  if (line.top[i] - line.bottom[i] <= kMostForScalars) {
    const auto sum_at = [&](int row) HWY_ATTR {
      return voxels.at(static_cast<float>(first_row + row) * voxels_per_row - line.height[i]);
    };
    float below = sum_at(line.bottom[i]);
    for (int row = line.bottom[i]; row < line.top[i]; ++row) {
      const float above = sum_at(row + 1);
      line.for_each_group(i, scale * (above - below), [&](int column, const ColumnWeights& weights) HWY_ATTR {
        for (int k = 0; k < ShadowLine::kColumns; ++k) pixels[(column + k) * stride + row] += weights[k];
      });
      below = above;
    }
    return;
  }
  alignas(64) float edges[kRowsAtOnce + 3 * kRunLength];
  for (int first = line.bottom[i] / lanes() * lanes(); first < line.top[i]; first += kRowsAtOnce) {
    const auto count = static_cast<int>(round_up(std::min(line.top[i] - first, kRowsAtOnce), lanes()));
    voxels.at_each(-line.height[i], voxels_per_row, first_row + first, count + 1, edges);
    line.for_each_group(i, scale, [&](int column, const ColumnWeights& weights) HWY_ATTR {
      const auto add_to = [&, own = pixels + column * stride + first](auto columns) HWY_ATTR {
        const Floats factors[] = {all(weights[0]), all(weights[1]), all(weights[2])};
        for (int k = 0; k < count; k += lanes()) {
          const Floats overlaps = hn::Sub(load(edges + k + 1), load(edges + k));
          for (int c = 0; c < columns; ++c)
            store(hn::MulAdd(factors[c], overlaps, load(own + c * stride + k)), own + c * stride + k);
        }
      };
      weights[2] == 0 ? add_to(std::integral_constant<int, 2>()) : add_to(std::integral_constant<int, 3>());
    });
  }
}

/// Adds the weighted running sums of one view, at the faces of column i of a line, to `faces`.
HWY_INLINE void collect_shadow(const ShadowLine& line, int i, const float* pixel_sums, int rows, Index stride,
                               int slices, float* faces) {
  const float scale = std::copysign(line.factor[i], line.step[i]);
  if (slices <= kMostForScalars) {
    line.for_each_group(i, scale, [&](int column, const ColumnWeights& weights) HWY_ATTR {
      float lowest_sum = 0;
      for (int face = 0; face <= slices; ++face) {
        const float position = line.lowest[i] + static_cast<float>(face) * line.step[i];
        float sum = 0;
        for (int k = 0; k < ShadowLine::kColumns; ++k)
          sum += weights[k] * SumTable{pixel_sums + (column + k) * stride, rows}.at(position);
        if (face == 0) lowest_sum = sum;
        faces[face] += sum - lowest_sum;
      }
    });
    return;
  }
  alignas(64) float mixed[kRowsAtOnce + 3 * kRunLength];
  alignas(64) float at_faces[kCollectedSides[2] + 1 + 2 * kRunLength];
  for (int first = line.bottom[i] / lanes() * lanes(); first < line.top[i]; first += kRowsAtOnce) {
    const int count = std::min(line.top[i] - first, kRowsAtOnce);
    bool is_first_group = true;
    line.for_each_group(i, scale, [&](int column, const ColumnWeights& weights) HWY_ATTR {
      const auto mix = [&, own = pixel_sums + column * stride + first](auto columns, auto adds) HWY_ATTR {
        const Floats factors[] = {all(weights[0]), all(weights[1]), all(weights[2])};
        for (int k = 0; k < count + 2; k += lanes()) {
          Floats sum = adds ? load(mixed + k) : hn::Zero(kFloats);
          for (int c = 0; c < columns; ++c) sum = hn::MulAdd(factors[c], load(own + c * stride + k), sum);
          store(sum, mixed + k);
        }
      };
      if (is_first_group && weights[2] == 0) {
        mix(std::integral_constant<int, 2>(), std::false_type());
      } else {
        mix(std::integral_constant<int, 3>(), !is_first_group);
      }
      is_first_group = false;
    });
    const auto all_faces = static_cast<int>(round_up(slices + 1, lanes()));
    SumTable{mixed, count}.at_each(line.lowest[i] - static_cast<float>(first), line.step[i], 0, all_faces,
                                   at_faces);
    // Only the differences between the faces matter, and small sums keep them precise.
    const Floats middle = all(mixed[count / 2]);
    for (int k = 0; k < all_faces; k += lanes())
      store(hn::Add(load(faces + k), hn::Sub(load(at_faces + k), middle)), faces + k);
  }
}

}  // namespace

void add_shadows_with_simd(const FootprintBatch& batch, const VoxelSums& sums, const Box& voxels, Range views,
                           Range rows, float* pixels) {
  // A patch of columns stays in the cache for all views, and so does its shadow for all its columns.
  constexpr Index kLines = 8;
  const ColumnLayout layout = batch.layout;
  const auto slices = static_cast<int>(sums.box.z.size());
  for (const Range ys : cut(voxels.y, kLines)) {
    for (auto x = static_cast<int>(voxels.x.begin); x < voxels.x.end; x += ShadowLine::kLength) {
      // A column of zeros, such as a masked one, casts no shadow.
      bool casts[kLines][ShadowLine::kLength] = {};
      for (Index y = ys.begin; y < ys.end; ++y) {
        for (int i = 0; i < std::min<Index>(ShadowLine::kLength, voxels.x.end - x); ++i) {
          const float* const column = sums.of(x + i, y);
          casts[y - ys.begin][i] =
              column[slices] != 0 || std::any_of(column, column + slices, [](float sum) { return sum != 0; });
        }
      }
      for (auto view = static_cast<int>(views.begin); view < views.end; ++view) {
        for (auto y = static_cast<int>(ys.begin); y < ys.end; ++y) {
          const ShadowLine line(batch.views[view], layout, batch.center_of(x, 0), batch.center_of(y, 1), sums.box.z,
                                rows);
          const float* column = sums.of(x, y);
          for (int i = 0; i < std::min<Index>(ShadowLine::kLength, voxels.x.end - x); ++i, column += slices + 1) {
            if (casts[y - ys.begin][i] && line.bottom[i] < line.top[i])
              add_shadow(line, i, {column, slices}, layout.first_row, layout.column_stride,
                         pixels + layout.offset(0, view));
          }
        }
      }
    }
  }
}

void collect_shadows_with_simd(const FootprintBatch& batch, const float* pixel_sums, const Block<float>& voxels) {
  static_assert(kCollectedSides[0] <= ShadowLine::kLength);
  alignas(64) float faces[kCollectedSides[1]][kCollectedSides[0]][round_up(kCollectedSides[2] + 1, kRunLength)];
  const ColumnLayout layout = batch.layout;
  const int slices = voxels.size[2];
  for (auto& line : faces) {
    for (float* const column : line) std::fill_n(column, round_up(slices + 1, kRunLength), 0.0F);
  }
  for (int view = 0; view < layout.views; ++view) {
    for (int j = 0; j < voxels.size[1]; ++j) {
      const ShadowLine line(batch.views[view], layout, batch.center_of(voxels.first[0], 0),
                            batch.center_of(voxels.first[1] + j, 1), {voxels.first[2], voxels.first[2] + slices},
                            {0, layout.rows});
      for (int i = 0; i < voxels.size[0]; ++i) {
        if (line.bottom[i] < line.top[i])
          collect_shadow(line, i, pixel_sums + layout.offset(0, view), layout.rows, layout.column_stride, slices,
                         faces[j][i]);
      }
    }
  }
  for (int k = 0; k < slices; ++k) {
    for (int j = 0; j < voxels.size[1]; ++j) {
      for (int i = 0; i < voxels.size[0]; ++i) voxels.at(i, j, k) += faces[j][i][k + 1] - faces[j][i][k];
    }
  }
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctrecon::cpu {

HWY_EXPORT(add_shadows_with_simd);
HWY_EXPORT(collect_shadows_with_simd);

void add_shadows(const FootprintBatch& batch, const VoxelSums& sums, const Box& voxels, Range views, Range rows,
                 float* pixels) {
  HWY_DYNAMIC_DISPATCH(add_shadows_with_simd)(batch, sums, voxels, views, rows, pixels);
}

void collect_shadows(const FootprintBatch& batch, const float* pixel_sums, const Block<float>& voxels) {
  HWY_DYNAMIC_DISPATCH(collect_shadows_with_simd)(batch, pixel_sums, voxels);
}

}  // namespace ctrecon::cpu
#endif
