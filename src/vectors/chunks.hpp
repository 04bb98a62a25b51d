#pragma once

// Runs a vector operation on arrays wherever their pieces lie.

#include <functional>
#include <initializer_list>

#include "devices/spread_array.hpp"

namespace ctrecon::vectors {

/// An array of an operation, and what the operation does with it.
struct Operand {
  enum class Use { read, overwrite, update };

  ConstArrayView array;
  Use use = Use::read;
  /// Element i of the operation uses the value that lies this many slices further on.
  Index slice_shift = 0;
  /// The operation also reads the row before and the row after each element's own.
  bool reads_adjacent_rows = false;
};

/// A box of whole rows, with all its operands in the memory of one GPU or of the host.
struct Chunk {
  static constexpr std::size_t kMostOperands = 8;

  /// If an operand reads adjacent rows, the box consists of whole slices or lies within one slice.
  Box box;
  std::optional<int> gpu;
  /// For each operand, a dense array of the box. It is null where the operand's shift leads out of the array.
  std::array<float*, kMostOperands> values{};
};

/// Checks the shape of an operation's array, and returns its pieces.
ArrayPieces pieces_of_operand(ConstArrayView array, const Shape& expected);

/// Cuts the operands into chunks, calls `compute` for each, and returns the results in an order that depends only
/// on the layouts. On a GPU, `compute` must use the default stream, and need not wait for it.
///
/// The first spread operand decides where each chunk is computed; the host computes what lies on the disk. Operands
/// that lie there too are used in place, and the others pass through the staging buffers. Each card has its own
/// thread. Throws InputError if the shapes differ, or if the operands are all dense and lie in different places.
std::vector<double> compute_in_chunks(std::initializer_list<Operand> operands,
                                      const std::function<double(const Chunk&)>& compute);

}  // namespace ctrecon::vectors
