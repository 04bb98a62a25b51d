#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

/// Returns the point halfway between index 0 and index count - 1.
constexpr double middle_of(Index count) { return static_cast<double>(count - 1) / 2; }

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Index i) const { return begin <= i && i < end; }
  bool operator==(const Range&) const = default;
};

/// A rectangular part of a 3D array in which x varies fastest. For projections, x counts columns, y rows and z
/// views.
struct Box {
  Range x;
  Range y;
  Range z;

  constexpr bool empty() const { return x.empty() || y.empty() || z.empty(); }
  constexpr Index count() const { return x.size() * y.size() * z.size(); }
  /// Returns the offset of an element in a dense array that holds only this box.
  constexpr Index offset(Index at_x, Index at_y, Index at_z) const {
    return ((at_z - z.begin) * y.size() + at_y - y.begin) * x.size() + at_x - x.begin;
  }
  /// Returns the offset of the first element of `inner`, which must lie within this box.
  constexpr Index offset(const Box& inner) const { return offset(inner.x.begin, inner.y.begin, inner.z.begin); }
  bool operator==(const Box&) const = default;
};

constexpr Box whole(const Shape& shape) { return {{0, shape[2]}, {0, shape[1]}, {0, shape[0]}}; }

constexpr Shape shape_of(const Box& box) { return {box.z.size(), box.y.size(), box.x.size()}; }

/// Takes a box whose indices count from the first element of `outer`, and returns it in the indices of `outer`.
constexpr Box shifted(const Box& box, const Box& outer) {
  const auto move = [](Range range, Range by) { return Range{range.begin + by.begin, range.end + by.begin}; };
  return {move(box.x, outer.x), move(box.y, outer.y), move(box.z, outer.z)};
}

/// Returns Box{} if the boxes do not overlap.
Box intersection(const Box& a, const Box& b);

/// Returns the smallest range or box that contains both arguments. An empty argument is ignored.
Range hull(Range a, Range b);
Box hull(const Box& a, const Box& b);

/// Resolves a caller's range against an axis of `size` elements. Throws InputError if the range is empty or reaches
/// outside the axis; `what` names the range in the message.
Range within(IndexRange range, Index size, const std::string& what);

/// Returns the sum of the ranges' sizes.
Index count_of(const std::vector<Range>& ranges);

/// Cuts the range into consecutive pieces of `step` indices. The last piece may be shorter.
std::vector<Range> cut(Range range, Index step);

/// Returns the chunks that the range touches, on an axis that is cut into chunks of `side` indices. The first chunk
/// is whole, so it may begin before the range. The last chunk ends where the range ends.
inline std::vector<Range> chunks_of(Range range, Index side) {
  return cut({range.begin / side * side, range.end}, side);
}

/// Cuts the box into pieces of at most `max_count` elements. Each piece is contiguous in a dense array that holds
/// the box, and the pieces come in memory order.
std::vector<Box> contiguous_pieces(const Box& box, Index max_count);

/// Copies `region` from a dense array that holds `from_box` to one that holds `to_box`. Both boxes must contain it.
void copy_region(const Box& region, Index element_bytes, const void* from, const Box& from_box, void* to,
                 const Box& to_box);

inline constexpr Index kMaxSide = Index{1} << 20;

/// Throws InputError unless each side is 1 to 2^20 and the number of elements is at most 2^48. The first limit lets
/// a float32 hold an index with a fraction, and the second keeps byte counts from overflowing.
void check_shape(const Shape& shape, const std::string& what);

}  // namespace ctrecon
