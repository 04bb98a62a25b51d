#pragma once

#include "base/float_math.hpp"
#include "geometry/block.hpp"

namespace ctrecon {

/// The columns from `begin` up to `end` of one row of one view. A row function takes such a span. A CPU passes a
/// whole row, so that the loop over it is vectorized, and a GPU passes one column to each thread.
struct RowSpan {
  int begin;
  int end;
  int row;
  int view;
};

/// Returns the first element of a row of a block. `row` and `view` count from the start of the whole array.
template <class Value>
CTRECON_HOST_DEVICE Value* row_of(const Block<Value>& block, int row, int view = 0) {
  return &block.at(0, row - block.first[1], view - block.first[2]);
}

template <class Value>
CTRECON_HOST_DEVICE Value* row_of(const Block<Value>& block, const RowSpan& span) {
  return row_of(block, span.row, span.view);
}

CTRECON_HOST_DEVICE int clamped(int index, int size) { return index < 0 ? 0 : (index < size ? index : size - 1); }

}  // namespace ctrecon
