#pragma once

// What the vector functions do to one value, for both back ends.

#include <cmath>
#include <variant>

#include "base/float_math.hpp"
#include "ctrecon/array.hpp"

namespace ctrecon::vectors {

struct Fill {
  float* y;
  float value;
  CTRECON_HOST_DEVICE void operator()(Index i) const { y[i] = value; }
};

struct Combine {
  float* z;
  float a;
  const float* x;
  float b;
  const float* y;
  CTRECON_HOST_DEVICE void operator()(Index i) const { z[i] = a * x[i] + b * y[i]; }
};

struct Multiply {
  float* y;
  const float* x;
  CTRECON_HOST_DEVICE void operator()(Index i) const { y[i] *= x[i]; }
};

struct Invert {
  float* y;
  CTRECON_HOST_DEVICE void operator()(Index i) const { y[i] = 1 / y[i]; }
};

/// A NaN in y stays.
struct RaiseTo {
  float* y;
  const float* each_least;  ///< or null
  float least;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    const float bound = each_least != nullptr ? each_least[i] : least;
    y[i] = y[i] < bound ? bound : y[i];
  }
};

/// A field over a volume. Arrays are in the order x, y, z.
struct Differences {
  float* p[3];
  float weights[3];
  Index size[3];

  /// Calls step(axis, stride, has_previous, has_next) for voxel i.
  template <class Step>
  CTRECON_HOST_DEVICE void for_each_axis(Index i, Step step) const {
    const Index line = i / size[0];
    const Index z = line / size[1];
    const Index at[3] = {i - line * size[0], line - z * size[1], z};
    const Index stride[3] = {1, size[0], size[0] * size[1]};
    for (int axis = 0; axis < 3; ++axis) step(axis, stride[axis], at[axis] > 0, at[axis] + 1 < size[axis]);
  }
};

struct AddGradient : Differences {
  const float* x;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    for_each_axis(i, [&](int axis, Index stride, bool /*has_previous*/, bool has_next) {
      if (has_next) p[axis][i] += weights[axis] * (x[i + stride] - x[i]);
    });
  }
};

struct AddDivergence : Differences {
  float* x;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    float sum = 0;
    for_each_axis(i, [&](int axis, Index stride, bool has_previous, bool has_next) {
      sum += weights[axis] * ((has_next ? p[axis][i] : 0) - (has_previous ? p[axis][i - stride] : 0));
    });
    x[i] += sum;
  }
};

struct LimitLengths {
  float* p[3];
  float length;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    // In units of the limit, so that the squares stay within float32 at any scale.
    const float inverse = 1 / length;
    float squared = 0;
    for (const float* component : p) squared += (component[i] * inverse) * (component[i] * inverse);
    const float factor = length > 0 ? 1 / sqrtf(greater(squared, 1)) : 0;
    for (float* component : p) component[i] *= factor;
  }
};

using Update = std::variant<Fill, Combine, Multiply, Invert, RaiseTo, AddGradient, AddDivergence, LimitLengths>;

/// The sum of x y, or without y the largest x.
struct Reduction {
  const float* x;
  const float* y;

  CTRECON_HOST_DEVICE double of_nothing() const { return y != nullptr ? 0 : -HUGE_VAL; }
  CTRECON_HOST_DEVICE double term(Index i) const {
    return y != nullptr ? double{x[i]} * double{y[i]} : double{x[i]};
  }
  CTRECON_HOST_DEVICE double join(double a, double b) const {
    return y != nullptr ? a + b : (a < b || std::isnan(b) ? b : a);
  }
};

}  // namespace ctrecon::vectors
