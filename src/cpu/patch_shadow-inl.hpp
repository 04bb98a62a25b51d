// A pillar is a line of voxels along z, and a patch is a small rectangle of pillars, one for each SIMD lane. This
// file finds where a patch falls on a detector that is parallel to z. The depth is then constant along a pillar, so
// its shadow is a straight line on which the voxels fall in even steps. All these lines have the same slope.

#if defined(CTRECON_CPU_PATCH_SHADOW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_PATCH_SHADOW_INL
#undef CTRECON_CPU_PATCH_SHADOW_INL
#else
#define CTRECON_CPU_PATCH_SHADOW_INL
#endif

#include "cpu/view_group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// A patch has this many pillars along x and along y. Lane i is the pillar at (i % kPatchWidth, i / kPatchWidth).
constexpr int kPatchWidth = kLanes >= 8 ? 4 : (kLanes + 1) / 2;
constexpr int kPatchDepth = kLanes / kPatchWidth;

struct Patch {
  /// The first and the last lane must be opposite corners of the patch.
  alignas(sizeof(Floats)) float x[kLanes], y[kLanes];
  /// This is 1 for a pillar that is wanted, and 0 for any other.
  alignas(sizeof(Floats)) float present[kLanes];
  /// The height of the first slice, and the number of slices.
  float z;
  int length;
  /// One vector for each slice.
  float* sums;
};

/// The shadows of vertical lines. The lanes are either the views of a group or the pillars of a patch.
struct Shadows {
  HWY_INLINE Floats row_at(Floats z) const { return hn::MulAdd(z, step, row); }
  /// Returns the column at which each shadow meets a row.
  HWY_INLINE Floats column_at(Floats at_row) const { return hn::MulAdd(hn::Sub(at_row, row), slope, column); }

  /// The coordinates at z = 0.
  Floats column, row;
  /// Rows per slice, and columns per row.
  Floats step, slope;
};

/// What the pillars of a patch have in common, in each view of a group. It follows from the patch's corners.
struct PatchOutlines {
  HWY_INLINE PatchOutlines(const ViewGroup& group, const Patch& patch) {
    const FilteredViews& filtered = group.filtered;
    const Floats per_row = hn::Div(all(1.0F), load(group.row.per_z));
    slope.set(hn::Mul(load(group.column.per_z), per_row));
    const Floats edges[]{all(-kInterpolationReach - group.row_shift),
                         all(static_cast<float>(filtered.height() - 1) + kInterpolationReach - group.row_shift)};
    Shadows corners[4];
    // The four bounds below hold the slices and the columns at which the shadows of the patch's corners meet the
    // texture's lower and upper edge.
    Floats lowest = all(INFINITY), highest = all(-INFINITY), leftmost = lowest, rightmost = highest;
    for (Index i = 0; i < 4; ++i) {
      const Pillar pillar(group, all(patch.x[i % 2 * (kLanes - 1)]), all(patch.y[i / 2 * (kLanes - 1)]));
      const Floats inverse = hn::Div(all(1.0F), pillar.depth);
      corners[i] = {hn::Mul(pillar.column, inverse), hn::Mul(pillar.row, inverse),
                    hn::Mul(load(group.row.per_z), inverse), load(slope.values)};
      for (const Floats& edge : edges) {
        const Floats slice = hn::MulSub(hn::MulSub(edge, pillar.depth, pillar.row), per_row, all(patch.z));
        const Floats column = hn::Add(corners[i].column_at(edge), load(group.column_shift));
        lowest = hn::Min(lowest, slice);
        highest = hn::Max(highest, slice);
        leftmost = hn::Min(leftmost, column);
        rightmost = hn::Max(rightmost, column);
      }
    }
    const auto meets =
        hn::And(hn::Gt(rightmost, all(-kInterpolationReach)),
                hn::Lt(leftmost, all(static_cast<float>(filtered.width() - 1) + kInterpolationReach)));
    const auto rounded_up = [&](Floats slice) HWY_ATTR {
      return hn::Ceil(hn::Clamp(slice, all(0.0F), all(Index{patch.length})));
    };
    const Floats first = rounded_up(lowest);
    const Floats past_last = hn::IfThenElseZero(meets, hn::Mul(rounded_up(highest), load(group.present)));
    hn::Store(truncate(first), kInts, begin);
    hn::Store(truncate(past_last), kInts, end);

    const auto mean = [](Floats a, Floats b) HWY_ATTR { return hn::Mul(hn::Add(a, b), all(0.5F)); };
    const Shadows center{mean(corners[0].column, corners[3].column), mean(corners[0].row, corners[3].row),
                         mean(corners[0].step, corners[3].step), load(slope.values)};
    center_row.set(center.row);
    center_step.set(center.step);
    const Floats ends[]{hn::Add(first, all(patch.z)), hn::Add(past_last, all(patch.z - 1))};
    Floats farthest = all(0.0F);
    for (const Shadows& corner : corners) {
      for (const Floats& z : ends)
        farthest = hn::Max(farthest, hn::Abs(hn::Sub(corner.row_at(z), center.row_at(z))));
    }
    spread.set(farthest);
    const Floats column = center.column_at(center.row_at(mean(ends[0], ends[1])));
    hn::Store(group.offset_of(hn::Sub(column, all(kUsualColumns / 2.0F - 1))), kInts, first_column);
  }

  /// A patch usually falls on this many detector columns, of which the first lies at `first_column`.
  static constexpr int kUsualColumns = kPatchWidth + 1;
  alignas(sizeof(Ints)) std::int32_t first_column[kLanes];
  /// Outside these slices, the whole patch gets zeros.
  alignas(sizeof(Ints)) std::int32_t begin[kLanes], end[kLanes];
  /// The members of Shadows, for the patch's center.
  PerView center_row, center_step, slope;
  /// In those slices, each voxel falls within this many rows of the center.
  PerView spread;
};

/// The shadows of a patch's pillars in one view.
struct PatchShadow : Shadows {
  HWY_INLINE PatchShadow(const ViewGroup& group, const PatchOutlines& outlines, int view, const Patch& patch)
      : filtered(group.filtered),
        pixels(filtered.origin() + group.view_offset[view]),
        column_shift(group.column_shift[view]),
        row_shift(group.row_shift),
        center_row(outlines.center_row[view]),
        center_step(outlines.center_step[view]) {
    const auto in_plane = [&](const Forms& forms) HWY_ATTR {
      return hn::MulAdd(all(forms.per_x[view]), load(patch.x),
                        hn::MulAdd(all(forms.per_y[view]), load(patch.y), all(forms.constant[view])));
    };
    const Floats inverse = hn::Div(all(1.0F), in_plane(group.depth));
    column = hn::Mul(in_plane(group.column), inverse);
    row = hn::Mul(in_plane(group.row), inverse);
    step = hn::Mul(all(group.row.per_z[view]), inverse);
    slope = outlines.slope[view];
    weight = hn::Mul(hn::Mul(inverse, inverse), load(patch.present));
  }

  /// Returns the offset of row 0 from `pixels`, for a whole column coordinate.
  HWY_INLINE Ints offset_of(Floats whole_column) const {
    return column_offset(filtered, hn::Add(whole_column, all(column_shift)));
  }

  /// Returns how many rows above the patch's center each voxel of a slice falls.
  HWY_INLINE Floats from_center(float z) const {
    return hn::MulAdd(all(z), from_center_step(), hn::Sub(row, center_row));
  }
  /// Returns how much from_center() grows from one slice to the next.
  HWY_INLINE Floats from_center_step() const { return hn::Sub(step, center_step); }

  const FilteredViews& filtered;
  const float* pixels;
  float column_shift, row_shift;
  Floats center_row, center_step, weight;
};

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
