#include "ctrecon/vector.hpp"

#include <algorithm>

#include "base/tasks.hpp"
#include "devices/array_streams.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"
#include "vectors/elementwise.hpp"

namespace ctrecon {
namespace {

using vectors::apply;
using vectors::Chunk;
using vectors::for_each_run;
using vectors::kValuesPerRun;
using vectors::overwritten;
using vectors::Reduction;
using vectors::updated;

void check_field(const Field& p) {
  for (int axis = 0; axis < 3; ++axis) check_apart(p[axis], p[(axis + 1) % 3]);
}

void check_field(const Field& p, ConstArrayView x) {
  for (const ArrayView component : p) check_apart(component, x);
  check_field(p);
}

/// The chunk's operands 1 to 3 are the field's components.
vectors::Differences differences(const Chunk& chunk, const std::array<double, 3>& weights, const Shape& shape) {
  vectors::Differences result{vectors::neighbours_in(shape, chunk), {}, {}};
  for (int axis = 0; axis < 3; ++axis) {
    result.p[axis] = chunk.values[1 + axis];
    result.weights[axis] = static_cast<float>(weights[axis]);
  }
  return result;
}

OwnedFloats allocate(const Shape& shape, const Place& place) {
  check_shape(shape, "a vector");
  return place.spread ? allocate_spread(shape, place.spread) : allocate_floats_on(place.gpu, whole(shape).count());
}

/// Copies each piece straight to the pieces that overlap it, on several threads.
void assign_pieces(const ArrayPieces& to, const ArrayPieces& from, const Staging& staging) {
  constexpr Index kValuesPerTask = 16 * kMiB / kFloatBytes;
  struct Task {
    Index round;
    Box region;
    const StoredPiece* from;
    const StoredPiece* to;
  };
  std::vector<Task> tasks;
  Index values = 0;
  bool uses_disk = false;
  for (const StoredPiece& receiver : to.pieces()) {
    for (const StoredPiece& sender : from.pieces()) {
      const Box common = intersection(receiver.box, sender.box);
      if (common.empty()) continue;
      values += common.count();
      uses_disk = uses_disk || sender.home.on_disk || receiver.home.on_disk;
      // More threads speed up only a copy in which the host takes part.
      const Index most = sender.home.gpu && receiver.home.gpu ? common.count() : kValuesPerTask;
      Index round = 0;
      for (const Box& region : contiguous_pieces(common, most))
        tasks.push_back({round++, region, &sender, &receiver});
    }
  }
  // The pieces take turns, so that all cards are busy at once.
  std::ranges::stable_sort(tasks, {}, &Task::round);
  const Index threads = std::min({std::ssize(tasks), ceil_div(values, kValuesPerRun),
                                  uses_disk ? staging.disk_threads() : kTransferThreads, kTransferThreads});
  from.wait_for_gpus();
  to.wait_for_gpus();
  run_tasks(std::ssize(tasks), threads, {},
            [&](Index i) { copy_between_pieces(tasks[i].region, *tasks[i].from, *tasks[i].to); });
}

}  // namespace

Vector::Vector(const Shape& shape, const Place& place)
    : values_(allocate(shape, place)),
      shape_(shape),
      memory_(place.spread ? Memory::spread
              : place.gpu  ? Memory::gpu
                           : Memory::host) {
  const ArrayPieces own(view());
  for (const StoredPiece& piece : own.pieces()) {
    if (!piece.home.on_disk)
      fill({piece.values, shape_of(piece.box), piece.home.gpu ? Memory::gpu : Memory::host}, 0);
  }
  own.wait_for_gpus();
}

Vector::Vector(ConstArrayView values, const Place& place) : Vector(values.shape, place) {
  assign(view(), values);
  ArrayPieces(view()).wait_for_gpus();
}

void assign(ArrayView y, ConstArrayView x) {
  const ArrayPieces y_pieces = vectors::pieces_of_operand(y, y.shape);
  const ArrayPieces x_pieces = vectors::pieces_of_operand(x, y.shape);
  if (x.data == y.data) return;
  check_apart(x, y);
  for (const ArrayPieces* array : {&y_pieces, &x_pieces}) {
    if (array->place().spread) return assign_pieces(y_pieces, x_pieces, *array->place().spread->staging);
  }
  const std::optional<int> to = y_pieces.place().gpu;
  const std::optional<int> from = x_pieces.place().gpu;
  if (!from && !to) {
    return for_each_run(y.size(),
                        [&](Range run) { std::copy_n(x.data + run.begin, run.size(), y.data + run.begin); });
  }
  if (from && to && from != to) cuda::wait_for_stream(*from, nullptr);
  cuda::copy_floats(to ? *to : *from, x.data, y.data, y.size(), from == to);
}

void fill(ArrayView y, double value) {
  apply({overwritten(y)}, [&](const Chunk& chunk) {
    return vectors::Fill{chunk.values[0], static_cast<float>(value)};
  });
}

void combine(ArrayView z, double a, ConstArrayView x, double b, ConstArrayView y) {
  apply({overwritten(z), {x}, {y}}, [&](const Chunk& chunk) {
    return vectors::Combine{chunk.values[0], static_cast<float>(a), chunk.values[1], static_cast<float>(b),
                            chunk.values[2]};
  });
}

void multiply(ArrayView y, ConstArrayView x) {
  apply({updated(y), {x}}, [](const Chunk& chunk) { return vectors::Multiply{chunk.values[0], chunk.values[1]}; });
}

void invert(ArrayView y) {
  apply({updated(y)}, [](const Chunk& chunk) { return vectors::Invert{chunk.values[0]}; });
}

void raise_to(ArrayView y, double least) {
  apply({updated(y)}, [&](const Chunk& chunk) {
    return vectors::RaiseTo{chunk.values[0], nullptr, static_cast<float>(least)};
  });
}

void raise_to(ArrayView y, ConstArrayView least) {
  apply({updated(y), {least}}, [](const Chunk& chunk) {
    return vectors::RaiseTo{chunk.values[0], chunk.values[1], 0};
  });
}

double dot(ConstArrayView x, ConstArrayView y) { return vectors::reduce(Reduction::Kind::dot, {{x}, {y}}); }

double norm(ConstArrayView x) { return std::sqrt(dot(x, x)); }

double largest(ConstArrayView x) { return vectors::reduce(Reduction::Kind::largest, {vectors::Operand{x}}); }

void add_gradient(const Field& p, const std::array<double, 3>& weights, ConstArrayView x) {
  check_field(p, x);
  apply({{.array = x, .reads_adjacent_rows = true},
         updated(p[0]),
         updated(p[1]),
         updated(p[2]),
         {.array = x, .slice_shift = 1}},
        [&](const Chunk& chunk) {
          return vectors::AddGradient{differences(chunk, weights, x.shape), chunk.values[0], chunk.values[4]};
        });
}

void add_divergence(ArrayView x, const std::array<double, 3>& weights, const Field& p) {
  check_field(p, x);
  apply({updated(x),
         {p[0]},
         {.array = p[1], .reads_adjacent_rows = true},
         {p[2]},
         {.array = p[2], .slice_shift = -1}},
        [&](const Chunk& chunk) {
          return vectors::AddDivergence{differences(chunk, weights, x.shape), chunk.values[0], chunk.values[4]};
        });
}

void limit_lengths(const Field& p, double length) {
  check_field(p);
  apply({updated(p[0]), updated(p[1]), updated(p[2])}, [&](const Chunk& chunk) {
    return vectors::LimitLengths{{chunk.values[0], chunk.values[1], chunk.values[2]}, static_cast<float>(length)};
  });
}

}  // namespace ctrecon
