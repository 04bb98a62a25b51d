// Quantities that differ from view to view are computed for several views at once, with one view in each SIMD lane.

#if defined(CTRECON_CPU_VIEW_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_VIEW_GROUP_INL
#undef CTRECON_CPU_VIEW_GROUP_INL
#else
#define CTRECON_CPU_VIEW_GROUP_INL
#endif

#include <cmath>

#include "cpu/row_pairs-inl.hpp"
#include "fdk/view_batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// A number for each view of a group.
struct PerView {
  HWY_INLINE void set(Floats vector) { store(vector, values); }
  /// Returns one view's number in every lane.
  HWY_INLINE Floats operator[](int view) const { return all(values[view]); }

  alignas(sizeof(Floats)) float values[kLanes];
};

/// One row of the projection matrices of a group of views, as a linear form in x, y and z. Each lane is a view.
struct Forms {
  HWY_INLINE Floats in_plane(Floats x, Floats y) const {
    return hn::MulAdd(load(per_x), x, hn::MulAdd(load(per_y), y, load(constant)));
  }
  /// Returns the value at height z, given the result of in_plane().
  HWY_INLINE Floats at(Floats in_plane, Floats z) const { return hn::MulAdd(load(per_z), z, in_plane); }

  void set(int lane, const float (&form)[4]) {
    per_x[lane] = form[0];
    per_y[lane] = form[1];
    per_z[lane] = form[2];
    constant[lane] = form[3];
  }

  alignas(sizeof(Floats)) float per_x[kLanes], per_y[kLanes], per_z[kLanes], constant[kLanes];
};

/// A group of as many views as a vector has lanes.
struct ViewGroup {
  ViewGroup(const FilteredViews& filtered, const KernelViews& views, int first)
      : filtered(filtered),
        row_shift(views.row_shift),
        pair_shift_(std::floor(row_shift / 2)),
        half_pair_(row_shift / 2 - pair_shift_),
        pairs_(static_cast<float>(filtered.pairs())) {
    for (int i = 0; i < kLanes; ++i) {
      // Unused lanes repeat the first view, and get no weight.
      const bool is_used = first + i < views.count;
      const int view = is_used ? first + i : first;
      const ViewMatrix<float>& matrix = views.matrices[view];
      column.set(i, matrix.column);
      row.set(i, matrix.row);
      depth.set(i, matrix.depth);
      column_shift[i] = views.column_shift[view];
      view_offset[i] = static_cast<std::int32_t>(view * filtered.view_stride());
      present[i] = is_used ? 1 : 0;
    }
  }

  /// Converts a row coordinate to a pair coordinate, which is a whole number on each even row of the texture.
  HWY_INLINE Floats pair_of(Floats row_coordinate) const {
    return hn::MulAdd(row_coordinate, all(0.5F), all(half_pair_));
  }

  /// Returns the texture's pair for a whole pair coordinate. A window that starts far outside is moved to the zeros
  /// at the border.
  HWY_INLINE Ints texture_pair(Floats whole_pair) const {
    return truncate(hn::Clamp(hn::Add(whole_pair, all(pair_shift_)), all(Index{-kLanes}), all(pairs_)));
  }

  /// Returns the offset of row 0 from FilteredViews::origin(), for a whole column coordinate.
  HWY_INLINE Ints offset_of(Floats whole_column) const {
    return hn::Add(column_offset(filtered, hn::Add(whole_column, load(column_shift))),
                   hn::Load(kInts, view_offset));
  }

  Forms column, row, depth;
  alignas(sizeof(Floats)) float column_shift[kLanes], present[kLanes];
  alignas(sizeof(Ints)) std::int32_t view_offset[kLanes];
  const FilteredViews& filtered;
  float row_shift;

 private:
  float pair_shift_, half_pair_, pairs_;
};

/// A pillar has at most this many voxels. A tall pillar spreads the cost of its setup over many voxels, and reads
/// long stretches of each column.
constexpr int kPillarVoxels = kLanes > 8 ? 128 : 256;

/// The voxels along z at one x and y, as a group of views sees them. For both the row and the column,
///
///     coordinate(z + k) = coordinate(z) + k slope / (depth(z) depth(z + k))
struct Pillar {
  HWY_INLINE Pillar(const ViewGroup& group, Floats x, Floats y)
      : group(group),
        column(group.column.in_plane(x, y)),
        row(group.row.in_plane(x, y)),
        depth(group.depth.in_plane(x, y)) {}

  HWY_INLINE Floats slope(const Forms& forms, Floats at_zero) const {
    return hn::MulSub(load(forms.per_z), depth, hn::Mul(load(group.depth.per_z), at_zero));
  }

  const ViewGroup& group;
  /// The values of the three linear forms at z = 0.
  Floats column, row, depth;
};

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
