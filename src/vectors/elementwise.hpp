#pragma once

// Runs the functions of operations.hpp over the chunks of their operands, on the host's threads or on a GPU.

#include "devices/array_streams.hpp"
#include "devices/host.hpp"
#include "vectors/chunks.hpp"
#include "vectors/gpu_vectors.hpp"

namespace ctrecon::vectors {

using Operands = std::initializer_list<Operand>;

inline Operand overwritten(ArrayView array) { return {array, Operand::Use::overwrite}; }
inline Operand updated(ArrayView array) { return {array, Operand::Use::update}; }

/// A CPU thread takes this many values at a time. The fixed size makes a sum independent of the number of threads.
inline constexpr Index kValuesPerRun = Index{1} << 15;

template <class Task>
void for_each_run(Index count, Task task) {
  static const Index threads = host_device().processors;
#pragma omp parallel for num_threads(threads) if (count > kValuesPerRun)
  for (Index first = 0; first < count; first += kValuesPerRun)
    task(Range{first, std::min(first + kValuesPerRun, count)});
}

/// `update_for` takes a chunk, and returns the vectors::Update that works on the chunk's values.
template <class UpdateFor>
void apply(Operands operands, UpdateFor update_for) {
  const ConstArrayView first = operands.begin()->array;
  for (const Operand& operand : operands) {
    // An operand of another shape is refused below, for that reason.
    if (operand.array.data != first.data && operand.array.shape == first.shape) check_apart(first, operand.array);
  }
  vectors::compute_in_chunks(operands, [&](const Chunk& chunk) {
    const auto update = update_for(chunk);
    if (chunk.gpu) {
      cuda::apply(*chunk.gpu, update, chunk.box.count());
    } else {
      for_each_run(chunk.box.count(), [&](Range run) {
        const auto own = update;
        if constexpr (std::is_invocable_v<decltype(own), Range>) {
          own(run);
        } else {
#pragma omp simd
          for (Index i = run.begin; i < run.end; ++i) own(i);
        }
      });
    }
    return 0.0;
  });
}

/// The operands are the x, y and w of the reduction, as far as its kind uses them.
double reduce(Reduction::Kind kind, Operands operands);

/// Returns the neighbours of a chunk's voxels in a volume of this shape.
inline Neighbours neighbours_in(const Shape& shape, const Chunk& chunk) {
  return {{shape[2], shape[1], shape[0]}, whole(shape).offset(chunk.box)};
}

}  // namespace ctrecon::vectors
