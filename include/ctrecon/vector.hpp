#pragma once

// This header has arrays that lie on the host, on a GPU or spread over several places, and the arithmetic that
// solvers need on them.

#include <array>
#include <memory>
#include <optional>

#include "ctrecon/array.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// Says where a Vector lies.
struct Place {
  struct Spread;

  /// The index of the GPU. It is empty for host memory, and if the place is spread.
  std::optional<int> gpu{};
  /// Projector::spread sets this if vectors are cut into pieces, which lie on GPUs, on the host or on the disk.
  std::shared_ptr<const Spread> spread{};
};

/// Says where the volumes and the scans of one problem lie.
struct Places {
  Place volumes{};
  Place scans{};
};

/// Owns float32 values. They are ready for use when the constructor returns.
class Vector {
 public:
  /// Makes a vector of zeros. Throws DevicesBusy if a GPU has no room, and InputError if the scratch folder has
  /// none.
  Vector(const Shape& shape, const Place& place);
  /// Copies the values to the place.
  Vector(ConstArrayView values, const Place& place);

  const Shape& shape() const { return shape_; }
  Index size() const { return view().size(); }
  /// See ConstArrayView::slab.
  ArrayView slab(Index first, Index count = 1) & { return view().slab(first, count); }
  ConstArrayView slab(Index first, Index count = 1) const& { return view().slab(first, count); }

  ArrayView view() & { return {values_.get(), shape_, memory_}; }
  ConstArrayView view() const& { return {values_.get(), shape_, memory_}; }
  operator ArrayView() & { return view(); }
  operator ConstArrayView() const& { return view(); }

 private:
  std::unique_ptr<float, void (*)(float*)> values_;
  Shape shape_;
  Memory memory_;
};

// The first argument takes the result, and may also be an operand. All arrays of a call must have one shape and,
// except for assign, be in one place unless one is spread; otherwise it throws InputError. On a GPU the work is
// part of the default stream, so leave CallOptions::stream at its default when you combine these functions with a
// Projector.

/// y = x
void assign(ArrayView y, ConstArrayView x);
/// y = value
void fill(ArrayView y, double value);
/// z = a x + b y
void combine(ArrayView z, double a, ConstArrayView x, double b, ConstArrayView y);
/// y += a x
inline void add(ArrayView y, double a, ConstArrayView x) { combine(y, 1, y, a, x); }
/// y *= x, value by value
void multiply(ArrayView y, ConstArrayView x);
/// y = 1 / y
void invert(ArrayView y);
/// y = max(y, least)
void raise_to(ArrayView y, double least);
void raise_to(ArrayView y, ConstArrayView least);

/// The sums are taken in double precision. Each of these three functions returns NaN if any value is NaN.
double dot(ConstArrayView x, ConstArrayView y);
double norm(ConstArrayView x);
double largest(ConstArrayView x);

/// A vector field has one volume for each component, in the order x, y, z. No component may overlap another array
/// of the call.
using Field = std::array<ArrayView, 3>;

/// p[i] += weights[i] * (the next voxel along axis i - this one). The last voxel has no difference.
void add_gradient(const Field& p, const std::array<double, 3>& weights, ConstArrayView x);
/// x += div p, where div is minus the adjoint of that gradient.
void add_divergence(ArrayView x, const std::array<double, 3>& weights, const Field& p);
/// Shortens each voxel's vector to at most `length`.
void limit_lengths(const Field& p, double length);

}  // namespace ctrecon
#pragma GCC visibility pop
