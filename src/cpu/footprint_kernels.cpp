// The lanes of a vector run along z. In both directions, one column of voxels and one view need a weighted sum of a
// few detector columns, and the interpolation of a running sum at evenly spaced edges.

#include "cpu/footprint_kernels.hpp"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/footprint_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {
namespace {

/// Calls use(k, values) for each vector of the positions start + k * step, from k = `begin` to `end` or a little
/// further. The values are those of `table`, interpolated linearly, and positions beyond 0 and `last` take the
/// value there. Positions that lie close together are served by loads and permutes, which are much faster than
/// gathers.
template <class Use>
HWY_INLINE void interpolate(const float* table, int last, float start, float step, int begin, int end, Use use) {
  const auto for_each_vector = [&](auto look_up) HWY_ATTR {
    Floats k = hn::Iota(kFloats, static_cast<float>(begin));
    for (int first = begin; first < end; first += lanes(), k = hn::Add(k, all(Index{lanes()}))) {
      const Floats position = hn::Clamp(hn::MulAdd(k, all(step), all(start)), hn::Zero(kFloats), all(Index{last}));
      const Ints index = truncate(position);
      const int least = hn::GetLane(step > 0 ? index : hn::Reverse(kInts, index));
      const Ints offset = hn::Sub(index, hn::Set(kInts, least));
      use(first, blend(look_up(table + least, offset), look_up(table + least + 1, offset),
                       hn::Sub(position, hn::ConvertTo(kFloats, index))));
    }
  };
  const auto permuted = [](const float* values, Ints offset) HWY_ATTR {
    return hn::TableLookupLanes(load(values), hn::IndicesFromVec(kFloats, offset));
  };
  // The margin allows for the rounding of the positions.
  const float span = std::abs(step) * static_cast<float>(lanes() - 1) + 0.02F;
  if (span <= static_cast<float>(lanes() - 1)) return for_each_vector(permuted);
  if (span <= static_cast<float>(2 * lanes() - 1)) {
    return for_each_vector([&](const float* values, Ints offset) HWY_ATTR {
      const Ints within = hn::And(offset, hn::Set(kInts, lanes() - 1));
      return hn::IfThenElse(hn::RebindMask(kFloats, hn::Eq(within, offset)), permuted(values, within),
                            permuted(values + lanes(), within));
    });
  }
  for_each_vector([](const float* values, Ints offset)
                      HWY_ATTR { return hn::GatherIndex(kFloats, values, offset); });
}

/// Returns the indices from the one that holds the lower of two positions to the one that holds the higher, as far
/// as they lie within a range.
HWY_INLINE Range cells_between(float a, float b, Range within) {
  const auto low = static_cast<float>(within.begin);
  const auto high = static_cast<float>(within.end);
  return {static_cast<Index>(std::clamp(std::min(a, b), low, high)),
          static_cast<Index>(std::clamp(std::max(a, b) + 1, low, high))};
}

HWY_INLINE Range columns_of(const VoxelShadow& shadow, const ColumnLayout& layout) {
  const auto first = static_cast<float>(layout.first_column);
  return shadow.magnification > 0
             ? cells_between(shadow.left() - first, shadow.right() - first, {0, layout.columns})
             : Range{};
}

/// Calls use(column, weights) for the shadow's columns in groups of up to three. The weights are the shares of the
/// shadow times `factor`, in an array with one element for each column of the group.
template <class Use>
HWY_INLINE void for_each_column_group(const VoxelShadow& shadow, const ColumnLayout& layout, Range columns,
                                      float factor, Use use) {
  auto column = static_cast<int>(columns.begin);
  float before = shadow.share_left_of(static_cast<float>(layout.first_column + column));
  const auto next = [&]() HWY_ATTR {
    const float share = shadow.share_left_of(static_cast<float>(layout.first_column + ++column));
    return all(factor * (share - std::exchange(before, share)));
  };
  while (column < columns.end) {
    const int first = column;
    if (columns.end - first == 1) {
      const Floats weights[] = {next()};
      use(first, weights);
    } else if (columns.end - first == 2) {
      const Floats weights[] = {next(), next()};
      use(first, weights);
    } else {
      const Floats weights[] = {next(), next(), next()};
      use(first, weights);
    }
  }
}

/// A column of pixels or voxels is handled in runs of at most this many rows, which fit a buffer on the stack.
constexpr int kRowsAtOnce = 1024;

void add_shadow(const FootprintView& view, const ColumnLayout& layout, float x, float y, const float* sums,
                Range slices, Range rows, float* pixels) {
  const VoxelShadow shadow = view.shadow_at(x, y);
  const Range columns = columns_of(shadow, layout);
  if (columns.empty()) return;
  const float rows_per_voxel = view.rows_per_voxel(shadow.magnification);
  const float bottom = view.height_of(static_cast<int>(slices.begin), x, y);
  const float lowest = bottom * rows_per_voxel - static_cast<float>(layout.first_row);
  const Range met = cells_between(lowest, lowest + static_cast<float>(slices.size()) * rows_per_voxel, rows);
  if (met.empty()) return;
  const float voxels_per_row = view.row_height * shadow.depth;
  alignas(64) float edges[kRowsAtOnce + 2 * kRunLength];
  for (auto first = static_cast<int>(met.begin / lanes() * lanes()); first < met.end; first += kRowsAtOnce) {
    const int count = static_cast<int>(round_up(std::min<Index>(met.end - first, kRowsAtOnce), lanes()));
    const int row = layout.first_row + first;
    interpolate(sums, static_cast<int>(slices.size()), -bottom, voxels_per_row, row, row + count + 1,
                [&](int k, Floats values) HWY_ATTR { store(values, edges + (k - row)); });
    for_each_column_group(shadow, layout, columns, view.area * shadow.magnification * rows_per_voxel,
                          [&](int column, const auto& weights) HWY_ATTR {
                            for (int k = 0; k < count; k += lanes()) {
                              const Floats overlaps = hn::Sub(load(edges + k + 1), load(edges + k));
                              float* pixel = pixels + layout.offset(column, 0) + first + k;
                              for (const Floats& weight : weights) {
                                store(hn::MulAdd(weight, overlaps, load(pixel)), pixel);
                                pixel += layout.column_stride;
                              }
                            }
                          });
  }
}

/// Adds the weighted running sums of one view at the faces of a column of voxels to `faces`.
void collect_shadow(const FootprintView& view, const ColumnLayout& layout, float x, float y,
                    const float* pixel_sums, int first_slice, int slices, float* faces) {
  const VoxelShadow shadow = view.shadow_at(x, y);
  const Range columns = columns_of(shadow, layout);
  if (columns.empty()) return;
  const float step = view.rows_per_voxel(shadow.magnification);
  const float lowest = view.height_of(first_slice, x, y) * step - static_cast<float>(layout.first_row);
  const Range met = cells_between(lowest, lowest + static_cast<float>(slices) * step, {0, layout.rows});
  alignas(64) float mixed[kRowsAtOnce + 4 * kRunLength];
  for (auto first = static_cast<int>(met.begin); first < met.end; first += kRowsAtOnce) {
    const auto count = static_cast<int>(std::min<Index>(met.end - first, kRowsAtOnce));
    for_each_column_group(shadow, layout, columns, std::copysign(view.area * shadow.magnification, step),
                          [&](int column, const auto& weights) HWY_ATTR {
                            // The loop also fills the element after the last edge, which gets the weight 0.
                            for (int k = 0; k < count + 2; k += lanes()) {
                              Floats sum = column == columns.begin ? hn::Zero(kFloats) : load(mixed + k);
                              const float* pixel = pixel_sums + layout.offset(column, 0) + first + k;
                              for (const Floats& weight : weights) {
                                sum = hn::MulAdd(weight, load(pixel), sum);
                                pixel += layout.column_stride;
                              }
                              store(sum, mixed + k);
                            }
                          });
    // Only the differences between the faces matter, and small sums keep them precise.
    const Floats middle = all(mixed[count / 2]);
    interpolate(mixed, count, lowest - static_cast<float>(first), step, 0, slices + 1,
                [&](int k, Floats values)
                    HWY_ATTR { store(hn::Add(load(faces + k), hn::Sub(values, middle)), faces + k); });
  }
}

}  // namespace

void add_shadows_with_simd(const FootprintBatch& batch, const VoxelSums& sums, const Box& voxels, Range views,
                           Range rows, float* pixels) {
  // A square of columns stays in the cache for all views, and so does its shadow for all its columns.
  constexpr Index kSide = 8;
  for (const Range ys : cut(voxels.y, kSide)) {
    for (Index left = voxels.x.begin; left < voxels.x.end; left += kSide) {
      for (auto index = static_cast<int>(views.begin); index < views.end; ++index) {
        const FootprintView view = batch.views[index];
        for (auto y = static_cast<int>(ys.begin); y < ys.end; ++y) {
          for (auto x = static_cast<int>(left); x < std::min(left + kSide, voxels.x.end); ++x) {
            const float* const column = sums.of(x, y);
            add_shadow(view, batch.layout, batch.center_of(x, 0), batch.center_of(y, 1), column, sums.box.z, rows,
                       pixels + batch.layout.offset(0, index));
          }
        }
      }
    }
  }
}

void collect_shadows_with_simd(const FootprintBatch& batch, const float* pixel_sums, const Block<float>& voxels) {
  alignas(64) float faces[kCollectedSides[1]][kCollectedSides[0]][round_up(kCollectedSides[2] + 1, kRunLength)];
  const int slices = voxels.size[2];
  for (auto& line : faces) {
    for (float* const column : line) std::fill_n(column, round_up(slices + 1, kRunLength), 0.0F);
  }
  for (int index = 0; index < batch.layout.views; ++index) {
    const FootprintView view = batch.views[index];
    for (int j = 0; j < voxels.size[1]; ++j) {
      for (int i = 0; i < voxels.size[0]; ++i) {
        collect_shadow(view, batch.layout, batch.center_of(voxels.first[0] + i, 0),
                       batch.center_of(voxels.first[1] + j, 1), pixel_sums + batch.layout.offset(0, index),
                       voxels.first[2], slices, faces[j][i]);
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
