#include "vectors/solver_steps.hpp"

#include "vectors/elementwise.hpp"

namespace ctrecon::vectors {
namespace {

/// `support` is the chunk's part of the support, and is ignored if the constraints have none.
Limits limits_of(const Constraints& constraints, const float* support) {
  return {support, constraints.support.has_value(), static_cast<float>(constraints.lower),
          static_cast<float>(constraints.upper)};
}

}  // namespace

void confine(ArrayView x, const Constraints& constraints) {
  if (constraints.constrain_nothing()) return;
  apply({updated(x), {constraints.support.value_or(x)}}, [&](const Chunk& chunk) {
    return Confine{chunk.values[0], limits_of(constraints, chunk.values[1])};
  });
}

void attenuate(ArrayView y, ConstArrayView p) {
  apply({updated(y), {p}}, [](const Chunk& chunk) { return Attenuate{chunk.values[0], chunk.values[1]}; });
}

void weigh_misfit(ArrayView projections, ArrayView misfit, ConstArrayView b, ConstArrayView weights) {
  apply({updated(projections), overwritten(misfit), {b}, {weights}}, [](const Chunk& chunk) {
    return WeighMisfit{chunk.values[0], chunk.values[1], chunk.values[2], chunk.values[3]};
  });
}

void take_lalm_step(const LalmVolumes& volumes, const Constraints& constraints, const LalmCoefficients& numbers) {
  apply({updated(volumes.gradient),
         updated(volumes.g),
         updated(volumes.h),
         {volumes.majorizer},
         {.array = volumes.x, .reads_adjacent_rows = true},
         {.array = volumes.x, .slice_shift = -1, .reads_adjacent_rows = true},
         {.array = volumes.x, .slice_shift = 1, .reads_adjacent_rows = true},
         {constraints.support.value_or(volumes.majorizer)}},
        [&](const Chunk& chunk) {
          const auto& at = chunk.values;
          return LalmStep{at[0],
                          at[1],
                          at[2],
                          at[3],
                          at[4],
                          at[5],
                          at[6],
                          limits_of(constraints, at[7]),
                          neighbours_in(volumes.x.shape, chunk),
                          numbers};
        });
}

double weighted_dot(ConstArrayView x, ConstArrayView y, std::optional<ConstArrayView> weights) {
  return weights ? reduce(Reduction::Kind::weighted_dot, {{x}, {y}, {*weights}}) : dot(x, y);
}

double norm_where_weighted(ConstArrayView x, std::optional<ConstArrayView> weights) {
  return weights ? std::sqrt(reduce(Reduction::Kind::masked_squares, {{x}, {*weights}})) : norm(x);
}

double sum_of_magnitudes(ConstArrayView x) { return reduce(Reduction::Kind::magnitudes, {Operand{x}}); }

double distance(ConstArrayView x, ConstArrayView y) { return reduce(Reduction::Kind::distance, {{x}, {y}}); }

double least(ConstArrayView x) { return -reduce(Reduction::Kind::largest_negated, {Operand{x}}); }

double fingerprint(ConstArrayView x) { return reduce(Reduction::Kind::fingerprint, {Operand{x}}); }

void copy_box(ArrayView to, ConstArrayView from, const Box& box) {
  const ArrayPieces receiver = pieces_of_operand(to, shape_of(box));
  const ArrayPieces sender(from);
  receiver.wait_for_gpus();
  sender.wait_for_gpus();
  for (StoredPiece piece : receiver.pieces()) {
    piece.box = shifted(piece.box, box);
    sender.copy_to(piece);
  }
}

void clear_box(ArrayView array, const Box& box) {
  if (box.empty()) return;
  const ArrayPieces pieces(array);
  pieces.wait_for_gpus();
  const std::vector<float> zeros(box.x.size() * box.y.size());
  for (const Range z : cut(box.z, 1)) pieces.copy_from(piece_on_host({box.x, box.y, z}, zeros.data()));
}

}  // namespace ctrecon::vectors
