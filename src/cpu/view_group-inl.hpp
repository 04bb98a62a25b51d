// Quantities that differ from view to view are computed for several views at once, with one view in each SIMD lane.

#if defined(CTRECON_CPU_VIEW_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_VIEW_GROUP_INL
#undef CTRECON_CPU_VIEW_GROUP_INL
#else
#define CTRECON_CPU_VIEW_GROUP_INL
#endif

#include "cpu/filtered_views.hpp"
#include "cpu/lanes-inl.hpp"
#include "fdk/view_batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// One row of the projection matrices of a group of views, as a linear form in x, y and z. Each lane is a view.
struct Forms {
  HWY_INLINE Floats at(Floats x, Floats y, Floats z) const {
    return hn::MulAdd(load(per_z), z, hn::MulAdd(load(per_x), x, hn::MulAdd(load(per_y), y, load(constant))));
  }

  void set(int lane, const float (&form)[4]) {
    per_x[lane] = form[0];
    per_y[lane] = form[1];
    per_z[lane] = form[2];
    constant[lane] = form[3];
  }

  alignas(64) float per_x[kRunLength], per_y[kRunLength], per_z[kRunLength], constant[kRunLength];
};

/// A group of as many views as a vector has lanes.
struct ViewGroup {
  ViewGroup(const FilteredViews& filtered, const KernelViews& views, int first)
      : filtered(filtered), count(std::min(lanes(), views.count - first)), row_shift(views.row_shift) {
    for (int i = 0; i < lanes(); ++i) {
      // Unused lanes repeat the first view, and get no weight.
      const int view = first + (i < count ? i : 0);
      const ViewMatrix<float>& matrix = views.matrices[view];
      column.set(i, matrix.column);
      row.set(i, matrix.row);
      depth.set(i, matrix.depth);
      column_shift[i] = views.column_shift[view];
      view_offset[i] = static_cast<std::int32_t>(view * filtered.view_stride());
      present[i] = i < count ? 1 : 0;
      upright = upright && matrix.column[2] == 0 && matrix.depth[2] == 0;
    }
  }

  /// Returns the texture's row for a whole row coordinate. A row far outside is clamped to the zeros at the border.
  HWY_INLINE Ints texture_row(Floats whole_row) const {
    return truncate(hn::Clamp(hn::Add(whole_row, all(row_shift)), all(-kCpuPadRows), all(filtered.height())));
  }

  /// Returns the offset of a column's row 0. A column far outside is clamped to the zeros at the border.
  HWY_INLINE Ints column_offset(Floats whole_column) const {
    const Floats x =
        hn::Clamp(hn::Add(whole_column, load(column_shift)), all(-kCpuPadColumns), all(filtered.width()));
    const Ints stride = hn::Set(kInts, static_cast<std::int32_t>(filtered.column_stride()));
    return hn::Add(hn::Mul(truncate(x), stride), hn::Load(kInts, view_offset));
  }

  Forms column, row, depth;
  alignas(64) float column_shift[kRunLength], present[kRunLength];
  alignas(64) std::int32_t view_offset[kRunLength];
  const FilteredViews& filtered;
  int count;
  float row_shift;
  /// True if, in all views, neither the column nor the depth changes along z.
  bool upright = true;
};

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
