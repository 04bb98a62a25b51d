// Backprojects one view of a helix on the CPU. The lanes run along z, and each voxel has a weight of its own.

#if defined(CTRECON_CPU_HELIX_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_HELIX_RUNS_INL
#undef CTRECON_CPU_HELIX_RUNS_INL
#else
#define CTRECON_CPU_HELIX_RUNS_INL
#endif

#include <numbers>

#include "cpu/row_pairs-inl.hpp"
#include "fdk/view_batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// Adds one view to pillars of `length` voxels along z from slice `first` on. `length` is at most kMostVoxels.
template <int kMostVoxels>
class HelixView {
 public:
  HelixView(const FilteredViews& filtered, const KernelViews& views, int view, const VoxelWeights& weights,
            int first, int length)
      : filtered_(filtered),
        pixels_(filtered.origin() + view * filtered.view_stride()),
        matrix_(views.matrices[view]),
        column_shift_(views.column_shift[view]),
        row_shift_(views.row_shift),
        weights_(weights),
        turn_(views.turns[view]),
        first_(first),
        length_(length),
        past_node_(weights.helix.past_node(first, weights.helix.node_spacing)) {}

  /// It may also write up to one vector past the end of `sums`.
  HWY_INLINE void add_to(float x, float y, float* sums) const {
    const auto in_plane = [&](const float(&form)[4]) { return form[0] * x + form[1] * y + form[3]; };
    const float column = in_plane(matrix_.column);
    const float row = in_plane(matrix_.row);
    const float depth = in_plane(matrix_.depth);
    const auto row_at = [&](int k) {
      const auto z = static_cast<float>(first_ + k);
      return (row + matrix_.row[2] * z) / (depth + matrix_.depth[2] * z) + row_shift_;
    };
    const auto [lowest, highest] = std::minmax({row_at(0), row_at(length_ - 1)});
    if (highest < -1 || lowest > static_cast<float>(filtered_.height())) return;

    alignas(64) float nodes[kMostVoxels + 4 * kRunLength];
    weigh_nodes(x, y, nodes);
    const float per_slice = 1 / static_cast<float>(weights_.helix.node_spacing);
    for (int k = 0; k < length_; k += lanes()) {
      // The voxels of one vector lie between at most as many nodes as it has lanes, and the next one.
      const int first_node = (past_node_ + k) / weights_.helix.node_spacing;
      const Floats position = hn::MulSub(hn::Iota(kFloats, static_cast<float>(past_node_ + k)), all(per_slice),
                                         all(static_cast<float>(first_node)));
      const auto node = hn::IndicesFromVec(kFloats, truncate(position));
      const Floats weight =
          blend(hn::TableLookupLanes(load(nodes + first_node), node),
                hn::TableLookupLanes(load(nodes + first_node + 1), node), hn::Sub(position, hn::Floor(position)));
      if (hn::AllTrue(kFloats, hn::Eq(weight, hn::Zero(kFloats)))) continue;
      const Floats z = hn::Iota(kFloats, static_cast<float>(first_ + k));
      const Floats inverse =
          hn::Div(all(1.0F), hn::Max(hn::MulAdd(all(matrix_.depth[2]), z, all(depth)), all(1e-4F)));
      const Floats value = sample(hn::Mul(hn::MulAdd(all(matrix_.column[2]), z, all(column)), inverse),
                                  hn::Mul(hn::MulAdd(all(matrix_.row[2]), z, all(row)), inverse));
      store(hn::MulAdd(hn::Mul(value, weight), hn::Mul(inverse, inverse), load(sums + k)), sums + k);
    }
  }

 private:
  /// This is HelixWeights::Side for a vector of voxels, as compilers do not vectorize that by themselves.
  struct Sides {
    HWY_INLINE Floats taper(const HelixWeights& helix, Floats later) const {
      const auto to_unit = [](Floats value) HWY_ATTR { return hn::Clamp(value, all(0.0F), all(1.0F)); };
      const Floats within =
          to_unit(hn::NegMulAdd(hn::Abs(hn::Sub(above_middle, later)), steepness, all(1 / HelixWeights::kTaper)));
      const Floats to_end = hn::Sub(all(helix.half_length), hn::Abs(hn::Add(turn, later)));
      return hn::Mul(hn::Mul(hn::Mul(within, within), hn::NegMulAdd(all(2.0F), within, all(3.0F))),
                     to_unit(hn::Mul(to_end, all(1 / HelixWeights::kFadeTurns))));
    }
    HWY_INLINE Floats sum(const HelixWeights& helix) const {
      const Floats first = hn::Ceil(hn::Sub(above_middle, reach));
      Floats sum = all(0.0F);
      for (int i = 0; i < helix.terms; ++i)
        sum = hn::Add(sum, taper(helix, hn::Add(first, all(static_cast<float>(i)))));
      return sum;
    }

    Floats turn;
    Floats above_middle;
    Floats reach;
    Floats steepness;
  };

  HWY_INLINE Sides sides_at(Floats turn, Floats depth, Floats height) const {
    const Floats reach = hn::Mul(all(weights_.helix.window_reach), depth);
    return {turn, hn::Sub(height, hn::MulAdd(all(weights_.helix.window_middle), depth, turn)), reach,
            hn::Div(all(1 / HelixWeights::kTaper), reach)};
  }

  /// Computes the exact weights, from the last node at or before the first voxel. It follows
  /// HelixWeights::line_through() and Line::weight().
  HWY_INLINE void weigh_nodes(float x, float y, float* HWY_RESTRICT nodes) const {
    const HelixWeights& helix = weights_.helix;
    const int count = static_cast<int>(round_up((past_node_ + length_ - 1) / helix.node_spacing + 2, lanes()));
    for (int i = 0; i < count; i += lanes()) {
      const Floats z =
          hn::MulAdd(hn::Iota(kFloats, static_cast<float>(i)), all(static_cast<float>(helix.node_spacing)),
                     all(static_cast<float>(first_ - past_node_)));
      const auto place = [&](const float(&form)[4]) HWY_ATTR {
        return hn::MulAdd(all(form[2]), z, all(form[0] * x + form[1] * y + form[3]));
      };
      const Floats at_x = place(weights_.places.forms[0]);
      const Floats at_y = place(weights_.places.forms[1]);
      const Floats height = place(weights_.places.forms[2]);
      const Floats depth =
          hn::Max(hn::MulAdd(at_y, all(turn_.cosine), hn::NegMulAdd(at_x, all(turn_.sine), all(1.0F))), all(1e-3F));
      const Floats tangent = hn::Div(hn::MulAdd(at_x, all(turn_.cosine), hn::Mul(at_y, all(turn_.sine))), depth);
      const Floats square = hn::Mul(tangent, tangent);
      const Floats fan_angle = hn::Div(hn::Mul(tangent, hn::MulAdd(all(55.0F), square, all(105.0F))),
                                       hn::MulAdd(square, hn::MulAdd(all(9.0F), square, all(90.0F)), all(105.0F)));
      const Sides own = sides_at(all(turn_.turn), depth, height);
      const Sides opposite =
          sides_at(hn::NegMulAdd(fan_angle, all(std::numbers::inv_pi_v<float>), all(turn_.turn + 0.5F)),
                   hn::Max(hn::Sub(hn::Div(all(2.0F), hn::Add(all(1.0F), square)), depth), all(1e-3F)), height);
      const Floats total = hn::Max(hn::Add(own.sum(helix), opposite.sum(helix)), all(1e-20F));
      store(hn::Div(hn::Mul(hn::Add(depth, depth), own.taper(helix, all(0.0F))), total), nodes + i);
    }
    store(hn::Zero(kFloats), nodes + count);
  }

  /// Interpolates bilinearly. A position far outside the view is clamped to the zeros at its border.
  HWY_INLINE Floats sample(Floats column, Floats row) const {
    const Floats whole_column = hn::Floor(column);
    return gather_bilinear(filtered_, pixels_, column_offset(filtered_, hn::Add(whole_column, all(column_shift_))),
                           hn::Sub(column, whole_column), row, row_shift_);
  }

  const FilteredViews& filtered_;
  const float* pixels_;
  ViewMatrix<float> matrix_;
  float column_shift_;
  float row_shift_;
  const VoxelWeights& weights_;
  HelixWeights::Turn turn_;
  int first_;
  int length_;
  int past_node_;
};

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
