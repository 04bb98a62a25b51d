#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

/// Between the first index and the last.
constexpr double middle_of(Index count) { return static_cast<double>(count - 1) / 2; }

/// Half-open.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Index i) const { return begin <= i && i < end; }
  bool operator==(const Range&) const = default;
};

/// Part of an array, x fastest. For projections, x counts columns, y rows and z views.
struct Box {
  Range x;
  Range y;
  Range z;

  constexpr bool empty() const { return x.empty() || y.empty() || z.empty(); }
  constexpr Index count() const { return x.size() * y.size() * z.size(); }
  /// Where an element lies in a dense array that holds this box alone.
  constexpr Index offset(Index at_x, Index at_y, Index at_z) const {
    return ((at_z - z.begin) * y.size() + at_y - y.begin) * x.size() + at_x - x.begin;
  }
  constexpr Index offset(const Box& inner) const { return offset(inner.x.begin, inner.y.begin, inner.z.begin); }
  bool operator==(const Box&) const = default;
};

constexpr Box whole(const Shape& shape) { return {{0, shape[2]}, {0, shape[1]}, {0, shape[0]}}; }

constexpr Shape shape_of(const Box& box) { return {box.z.size(), box.y.size(), box.x.size()}; }

/// Box{} if they do not meet.
Box intersection(const Box& a, const Box& b);

/// The smallest that holds both. An empty one adds nothing.
Range hull(Range a, Range b);
Box hull(const Box& a, const Box& b);

/// Throws InputError, naming `what`, unless the range holds some of 0 to size - 1 and nothing else.
Range within(IndexRange range, Index size, const std::string& what);

/// Of all together.
Index count_of(const std::vector<Range>& ranges);

/// Consecutive pieces of `step`; the last may be shorter.
std::vector<Range> cut(Range range, Index step);

/// All the chunks of `side` that it touches, from the start of the first to its own end.
inline std::vector<Range> chunks_of(Range range, Index side) {
  return cut({range.begin / side * side, range.end}, side);
}

/// Pieces of at most `max_count` elements that follow each other in the box's own dense order.
std::vector<Box> contiguous_pieces(const Box& box, Index max_count);

/// Copies `region` between two dense arrays that hold `from_box` and `to_box`.
void copy_region(const Box& region, Index element_bytes, const void* from, const Box& from_box, void* to,
                 const Box& to_box);

inline constexpr Index kMaxSide = Index{1} << 20;

/// Throws InputError unless each side is 1 to 2^20, so that float32 holds an index with a fraction, and the count
/// is at most 2^48, so that no byte count overflows.
void check_shape(const Shape& shape, const std::string& what);

}  // namespace ctrecon
