#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#pragma GCC visibility push(default)
namespace ctrecon {

/// The library uses this type for every size, index and byte count.
using Index = std::int64_t;

/// A shape lists an array's sizes with the fastest index last. Projections are [view, row, column], and volumes are
/// [z, y, x].
using Shape = std::array<Index, 3>;

/// A range holds the indices from `begin` up to but not including `end`. Without an end, it includes the last
/// index.
struct IndexRange {
  Index begin = 0;
  std::optional<Index> end{};
};

/// Says where the values of an array lie.
enum class Memory { host, gpu, spread };

/// A view refers to dense float32 values that the caller owns. With Memory::gpu, `data` is a CUDA device pointer.
/// With Memory::spread, the view is of a Vector that lies in several places, and `data` only identifies its values
/// and cannot be read or written.
struct ConstArrayView {
  const float* data = nullptr;
  Shape shape{};
  Memory memory = Memory::host;

  Index size() const { return shape[0] * shape[1] * shape[2]; }
  /// Returns `count` views of a scan or slices of a volume, from `first` on. Throws InputError if the array does
  /// not have them all.
  ConstArrayView slab(Index first, Index count = 1) const;
};

/// This is a ConstArrayView whose values may be written.
struct ArrayView {
  float* data = nullptr;
  Shape shape{};
  Memory memory = Memory::host;

  Index size() const { return shape[0] * shape[1] * shape[2]; }
  ArrayView slab(Index first, Index count = 1) const;
  operator ConstArrayView() const { return {data, shape, memory}; }
};

/// Owns dense float32 values in host memory. A new array holds zeros.
class Array {
 public:
  explicit Array(const Shape& shape);

  const Shape& shape() const { return shape_; }
  Index size() const { return static_cast<Index>(values_.size()); }
  float* data() { return values_.data(); }
  const float* data() const { return values_.data(); }
  float& operator()(Index i, Index j, Index k) { return values_[offset(i, j, k)]; }
  float operator()(Index i, Index j, Index k) const { return values_[offset(i, j, k)]; }
  /// See ConstArrayView::slab.
  ArrayView slab(Index first, Index count = 1) & { return ArrayView(*this).slab(first, count); }
  ConstArrayView slab(Index first, Index count = 1) const& { return ConstArrayView(*this).slab(first, count); }

  operator ArrayView() & { return {data(), shape_}; }
  operator ConstArrayView() const { return {data(), shape_}; }

 private:
  Index offset(Index i, Index j, Index k) const { return (i * shape_[1] + j) * shape_[2] + k; }

  Shape shape_;
  std::vector<float> values_;
};

}  // namespace ctrecon
#pragma GCC visibility pop
