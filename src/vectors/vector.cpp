#include "ctrecon/vector.hpp"

#include <algorithm>
#include <initializer_list>

#include "devices/array_streams.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"
#include "vectors/gpu_vectors.hpp"

namespace ctrecon {
namespace {

using Operands = std::initializer_list<ConstArrayView>;

/// A CPU thread takes this many values at a time. The fixed size makes a sum independent of the number of threads.
constexpr Index kValuesPerPiece = Index{1} << 15;

/// Checks the array's shape, and returns the GPU that holds it, or nothing for a host array.
std::optional<int> gpu_of(ConstArrayView array, const Shape& expected) {
  check_shape(expected, "a vector");
  check_array(array, expected, "a vector operation");
  return array.memory == Memory::gpu ? std::optional(cuda::gpu_holding(array)) : std::nullopt;
}

/// Like gpu_of(), for all operands. Throws InputError unless they have one shape and are in one place.
std::optional<int> common_gpu(Operands operands) {
  const ConstArrayView first = *operands.begin();
  const std::optional<int> gpu = gpu_of(first, first.shape);
  for (const ConstArrayView* other = operands.begin() + 1; other != operands.end(); ++other) {
    if (gpu_of(*other, first.shape) != gpu) {
      throw InputError("the arrays of a vector operation are in different places; copy one with assign");
    }
  }
  return gpu;
}

template <class Task>
void for_each_piece(Index count, Task task) {
  static const Index threads = host_device().processors;
#pragma omp parallel for num_threads(threads) if (count > kValuesPerPiece)
  for (Index first = 0; first < count; first += kValuesPerPiece)
    task(Range{first, std::min(first + kValuesPerPiece, count)});
}

template <class Update>
void apply(const Update& update, Operands operands) {
  const std::optional<int> gpu = common_gpu(operands);
  const ConstArrayView first = *operands.begin();
  for (const ConstArrayView operand : operands) {
    if (operand.data != first.data) check_apart(first, operand);
  }
  const Index count = first.size();
  if (gpu) return cuda::apply(*gpu, update, count);
  for_each_piece(count, [&](Range piece) {
    const Update own = update;
#pragma omp simd
    for (Index i = piece.begin; i < piece.end; ++i) own(i);
  });
}

double reduce(const vectors::Reduction& reduction, Operands operands) {
  const Index count = operands.begin()->size();
  if (const std::optional<int> gpu = common_gpu(operands)) return cuda::reduce(*gpu, reduction, count);
  std::vector<double> partial_results(ceil_div(count, kValuesPerPiece));
  for_each_piece(count, [&](Range piece) {
    double result = reduction.initial_value();
    for (Index i = piece.begin; i < piece.end; ++i) result = reduction.join(result, reduction.term(i));
    partial_results[piece.begin / kValuesPerPiece] = result;
  });
  double result = reduction.initial_value();
  for (const double partial : partial_results) result = reduction.join(result, partial);
  return result;
}

vectors::Differences differences(const Field& p, const std::array<double, 3>& weights, ConstArrayView x) {
  vectors::Differences result{};
  for (int axis = 0; axis < 3; ++axis) {
    check_apart(p[axis], x);
    check_apart(p[axis], p[(axis + 1) % 3]);
    result.p[axis] = p[axis].data;
    result.weights[axis] = static_cast<float>(weights[axis]);
    result.size[axis] = x.shape[2 - axis];
  }
  return result;
}

std::unique_ptr<float, void (*)(float*)> allocate(const Shape& shape, Place place) {
  check_shape(shape, "a vector");
  const Index count = whole(shape).count();
  if (place.gpu) return {cuda::allocate_floats(*place.gpu, count), cuda::free_floats};
  check_host_holds(count, "a vector");
  return {new float[count], [](float* values) { delete[] values; }};
}

}  // namespace

Vector::Vector(const Shape& shape, Place place)
    : values_(allocate(shape, place)), shape_(shape), memory_(place.gpu ? Memory::gpu : Memory::host) {
  fill(view(), 0);
  if (place.gpu) cuda::wait_for_stream(*place.gpu, nullptr);
}

Vector::Vector(ConstArrayView values, Place place) : Vector(values.shape, place) {
  assign(view(), values);
  if (place.gpu) cuda::wait_for_stream(*place.gpu, nullptr);
}

void assign(ArrayView y, ConstArrayView x) {
  const std::optional<int> to = gpu_of(y, y.shape);
  const std::optional<int> from = gpu_of(x, y.shape);
  if (x.data == y.data) return;
  check_apart(x, y);
  if (!from && !to) {
    return for_each_piece(
        y.size(), [&](Range piece) { std::copy_n(x.data + piece.begin, piece.size(), y.data + piece.begin); });
  }
  if (from && to && from != to) cuda::wait_for_stream(*from, nullptr);
  cuda::copy_floats(to ? *to : *from, x.data, y.data, y.size(), from == to);
}

void fill(ArrayView y, double value) { apply(vectors::Fill{y.data, static_cast<float>(value)}, {y}); }

void combine(ArrayView z, double a, ConstArrayView x, double b, ConstArrayView y) {
  apply(vectors::Combine{z.data, static_cast<float>(a), x.data, static_cast<float>(b), y.data}, {z, x, y});
}

void multiply(ArrayView y, ConstArrayView x) { apply(vectors::Multiply{y.data, x.data}, {y, x}); }
void invert(ArrayView y) { apply(vectors::Invert{y.data}, {y}); }
void raise_to(ArrayView y, double least) {
  apply(vectors::RaiseTo{y.data, nullptr, static_cast<float>(least)}, {y});
}
void raise_to(ArrayView y, ConstArrayView least) { apply(vectors::RaiseTo{y.data, least.data, 0}, {y, least}); }

double dot(ConstArrayView x, ConstArrayView y) { return reduce({x.data, y.data}, {x, y}); }
double norm(ConstArrayView x) { return std::sqrt(dot(x, x)); }
double largest(ConstArrayView x) { return reduce({x.data, nullptr}, {x}); }

void add_gradient(const Field& p, const std::array<double, 3>& weights, ConstArrayView x) {
  apply(vectors::AddGradient{differences(p, weights, x), x.data}, {x, p[0], p[1], p[2]});
}

void add_divergence(ArrayView x, const std::array<double, 3>& weights, const Field& p) {
  apply(vectors::AddDivergence{differences(p, weights, x), x.data}, {x, p[0], p[1], p[2]});
}

void limit_lengths(const Field& p, double length) {
  for (int axis = 0; axis < 3; ++axis) check_apart(p[axis], p[(axis + 1) % 3]);
  apply(vectors::LimitLengths{{p[0].data, p[1].data, p[2].data}, static_cast<float>(length)}, {p[0], p[1], p[2]});
}

}  // namespace ctrecon
