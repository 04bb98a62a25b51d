#include "base/box.hpp"

#include <fmt/core.h>

#include <cstddef>
#include <cstring>

#include "ctrecon/errors.hpp"

namespace ctrecon {

Box intersection(const Box& a, const Box& b) {
  const auto both = [](Range p, Range q) { return Range{std::max(p.begin, q.begin), std::min(p.end, q.end)}; };
  const Box box{both(a.x, b.x), both(a.y, b.y), both(a.z, b.z)};
  return box.empty() ? Box{} : box;
}

Range hull(Range a, Range b) {
  if (a.empty() || b.empty()) return b.empty() ? a : b;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

Box hull(const Box& a, const Box& b) {
  if (a.empty() || b.empty()) return b.empty() ? a : b;
  return {hull(a.x, b.x), hull(a.y, b.y), hull(a.z, b.z)};
}

Range within(IndexRange range, Index size, const std::string& what) {
  const Range resolved{range.begin, range.end.value_or(size)};
  if (resolved.begin < 0 || resolved.empty() || resolved.end > size) {
    throw InputError(fmt::format("{} asks for {}:{}, but must be A:B with 0 <= A < B <= {}; B is not included",
                                 what, resolved.begin, resolved.end, size));
  }
  return resolved;
}

Index count_of(const std::vector<Range>& ranges) {
  Index count = 0;
  for (const Range range : ranges) count += range.size();
  return count;
}

std::vector<Range> cut(Range range, Index step) {
  std::vector<Range> pieces;
  for (Index begin = range.begin; begin < range.end; begin += step) {
    pieces.push_back({begin, std::min(begin + step, range.end)});
  }
  return pieces;
}

std::vector<Box> contiguous_pieces(const Box& box, Index max_count) {
  std::vector<Box> pieces;
  if (box.count() == 0) return pieces;
  const Index planes = std::max<Index>(max_count / (box.x.size() * box.y.size()), 1);
  const Index lines = std::max<Index>(max_count / box.x.size(), 1);
  for (const Range z : cut(box.z, planes)) {
    for (const Range y : cut(box.y, lines)) {
      for (const Range x : cut(box.x, max_count)) pieces.push_back({x, y, z});
    }
  }
  return pieces;
}

void copy_region(const Box& region, Index element_bytes, const void* from, const Box& from_box, void* to,
                 const Box& to_box) {
  const Index lines_per_copy = region.x == from_box.x && region.x == to_box.x ? region.y.size() : 1;
  for (Index z = region.z.begin; z < region.z.end; ++z) {
    for (Index y = region.y.begin; y < region.y.end; y += lines_per_copy) {
      std::memcpy(static_cast<std::byte*>(to) + to_box.offset(region.x.begin, y, z) * element_bytes,
                  static_cast<const std::byte*>(from) + from_box.offset(region.x.begin, y, z) * element_bytes,
                  region.x.size() * lines_per_copy * element_bytes);
    }
  }
}

void check_shape(const Shape& shape, const std::string& what) {
  constexpr Index kMaxCount = Index{1} << 48;
  const bool sides_fit = std::ranges::all_of(shape, [](Index side) { return side >= 1 && side <= kMaxSide; });
  if (!sides_fit || whole(shape).count() > kMaxCount) {
    throw InputError(fmt::format("{} is {} x {} x {}, but each side must be 1 to {} and their product at most 2^48",
                                 what, shape[0], shape[1], shape[2], kMaxSide));
  }
}

}  // namespace ctrecon
