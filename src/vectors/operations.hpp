#pragma once

// The vector operations, each as a function of one element's index. Both back ends compile them.

#include <cfloat>
#include <cmath>
#include <cstring>
#include <variant>

#include "base/box.hpp"
#include "base/float_math.hpp"

namespace ctrecon::vectors {

/// Returns 1 / sqrt(value), to within two units in the last place.
CTRECON_HOST_DEVICE float reciprocal_root(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / sqrtf(value);
#endif
}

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

/// y = max(y, bound). A NaN in y is kept.
struct RaiseTo {
  float* y;
  const float* bounds;  ///< a bound for each element, or null to use `least` for all
  float least;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    const float bound = bounds != nullptr ? bounds[i] : least;
    y[i] = y[i] < bound ? bound : y[i];
  }
};

/// Finds the six neighbours of a voxel.
struct Neighbours {
  /// The size of the volume along x, y and z.
  Index size[3];
  /// The arrays may hold only a part of the volume. This is the index, in the whole volume, of their element 0.
  Index first;

  struct Place {
    Index x;
    Index y;
    Index z;
  };

  CTRECON_HOST_DEVICE Place place_of(Index i) const {
    const Index line = (first + i) / size[0];
    const Index z = line / size[1];
    return {first + i - line * size[0], line - z * size[1], z};
  }

  /// Calls step(axis, stride, has_previous, has_next) for each axis. The flags say which neighbours voxel i has.
  template <class Step>
  CTRECON_HOST_DEVICE void for_each_axis(Index i, Step step) const {
    const Place place = place_of(i);
    const Index at[3] = {place.x, place.y, place.z};
    const Index stride[3] = {1, size[0], size[0] * size[1]};
    for (int axis = 0; axis < 3; ++axis) step(axis, stride[axis], at[axis] > 0, at[axis] + 1 < size[axis]);
  }
};

/// The common part of the gradient and the divergence: a vector field p over a volume, and a weight for the
/// differences along each axis. Each member is in the order x, y, z.
struct Differences : Neighbours {
  float* p[3];
  float weights[3];
};

/// p += grad x, with weighted forward differences. The difference past the last voxel of an axis is 0.
struct AddGradient : Differences {
  const float* x;
  /// The values of x one slice further on, which may lie in another piece of a spread array.
  const float* next_slice;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    for_each_axis(i, [&](int axis, Index stride, bool /*has_previous*/, bool has_next) {
      if (has_next) p[axis][i] += weights[axis] * ((axis == 2 ? next_slice[i] : x[i + stride]) - x[i]);
    });
  }
};

/// x += div p, with weighted backward differences. This divergence is the negative transpose of the gradient above.
struct AddDivergence : Differences {
  float* x;
  /// The values of the field's z component one slice earlier, which may lie in another piece of a spread array.
  const float* previous_slice;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    float sum = 0;
    for_each_axis(i, [&](int axis, Index stride, bool has_previous, bool has_next) {
      const float previous = !has_previous ? 0 : axis == 2 ? previous_slice[i] : p[axis][i - stride];
      sum += weights[axis] * ((has_next ? p[axis][i] : 0) - previous);
    });
    x[i] += sum;
  }
};

/// Shortens each vector of the field p that is longer than `length` to that length.
struct LimitLengths {
  float* p[3];
  float length;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    // The components are divided by the limit first, so that their squares stay within float32's range at any
    // scale.
    const float inverse = 1 / length;
    float squared = 0;
    for (const float* component : p) squared += (component[i] * inverse) * (component[i] * inverse);
    const float factor = length > 0 ? 1 / sqrtf(greater(squared, 1)) : 0;
    for (float* component : p) component[i] *= factor;
  }
};

/// Limits a voxel to its bounds, or sets it to 0 outside the support. A NaN is kept.
struct Limits {
  /// Without a support, this is any other operand, so that the loop needs no branch.
  const float* support;
  bool has_support;
  float lower;
  float upper;
  CTRECON_HOST_DEVICE float applied_to(float value, Index i) const {
    const float bounded = value < lower ? lower : (value > upper ? upper : value);
    return (has_support & (support[i] == 0)) ? 0 : bounded;
  }
};

struct Confine {
  float* x;
  Limits limits;
  CTRECON_HOST_DEVICE void operator()(Index i) const { x[i] = limits.applied_to(x[i], i); }
};

/// Multiplies the counts y of the open beam by the transmission exp(-p), but by at most 1. A sample that is
/// brighter than noise and drift can make it is a stray hit, and gets 0.
struct Attenuate {
  float* y;
  const float* p;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    const float least_p = -0.2F - 4 * reciprocal_root(greater(y[i], 32));
    y[i] *= p[i] < least_p ? 0 : exponential(-greater(p[i], 0));
  }
};

/// Turns projections into the weighted misfit, and keeps the plain misfit of the samples that have a weight.
struct WeighMisfit {
  float* projections;
  float* misfit;
  const float* b;
  const float* weights;
  CTRECON_HOST_DEVICE void operator()(Index i) const {
    const float difference = projections[i] - b[i];
    misfit[i] = weights[i] > 0 ? difference : 0;
    projections[i] = weights[i] * difference;
  }
};

/// The numbers of one step of relaxed OS-LALM; see solvers/relaxed_lalm.hpp.
struct LalmCoefficients {
  /// The factor that scales the gradient of a subset to that of all views.
  float gradient_scale;
  /// The new gradient's shares in g and in h.
  float share_in_g;
  float share_in_h;
  float rho;
  /// The strength of the penalty along x, y and z, and the inverse of the difference at which it changes from
  /// square to linear.
  float strengths[3];
  float inverse_thresholds[3];
};

/// One step of relaxed OS-LALM with Huber's penalty. It replaces the gradient by the next x.
struct LalmStep {
  float* gradient;
  float* g;
  float* h;
  const float* majorizer;
  const float* x;
  /// The values of x one slice earlier and later, which may lie in other pieces of a spread array.
  const float* previous_slice;
  const float* next_slice;
  Limits limits;
  Neighbours neighbours;
  LalmCoefficients numbers;

  /// The distances from a voxel to its neighbours along y and z. Each is 0 at the volume's border, where a voxel
  /// then takes itself for its neighbour.
  struct Line {
    Index to_previous_row;
    Index to_next_row;
    const float* previous_slice;
    const float* next_slice;
  };

  CTRECON_HOST_DEVICE Line line_at(Index y, Index z) const {
    const Index* const size = neighbours.size;
    return {y > 0 ? -size[0] : 0, y + 1 < size[1] ? size[0] : 0, z > 0 ? previous_slice : x,
            z + 1 < size[2] ? next_slice : x};
  }

  CTRECON_HOST_DEVICE void operator()(Index i) const {
    const Neighbours::Place at = neighbours.place_of(i);
    update(i, line_at(at.y, at.z), at.x > 0 ? -1 : 0, at.x + 1 < neighbours.size[0] ? 1 : 0);
  }

  /// Updates a run of voxels on the host, in vectorized loops over the inner voxels of each line.
  void operator()(Range run) const {
    for (Index i = run.begin; i < run.end; ++i) {
      const Neighbours::Place at = neighbours.place_of(i);
      const Index end = std::min(i + neighbours.size[0] - 1 - at.x, run.end - 1);
      const Line line = line_at(at.y, at.z);
      (*this)(i);
      CTRECON_VECTORIZE
      for (Index inner = i + 1; inner < end; ++inner) update(inner, line, -1, 1);
      if (end > i) (*this)(end);
      i = end;
    }
  }

  /// Returns the curvature of the flattest parabola that touches Huber's function at this gradient, and lies above
  /// it.
  CTRECON_HOST_DEVICE float weight_for(float along_x, float along_y, float along_z) const {
    const float* const scales = numbers.inverse_thresholds;
    const float scaled[3] = {along_x * scales[0], along_y * scales[1], along_z * scales[2]};
    return reciprocal_root(greater(scaled[0] * scaled[0] + scaled[1] * scaled[1] + scaled[2] * scaled[2], 1));
  }

  CTRECON_HOST_DEVICE void update(Index i, const Line& line, Index to_left, Index to_right) const {
    const float own = x[i];
    const float zeta = numbers.gradient_scale * gradient[i];
    const float new_g = g[i] + numbers.share_in_g * (zeta - g[i]);
    const float new_h = h[i] + numbers.share_in_h * (majorizer[i] * own - zeta - h[i]);
    float slope = numbers.rho * (majorizer[i] * own - new_h) + (1 - numbers.rho) * new_g;
    float curvature = numbers.rho * majorizer[i];
    // The voxel takes part in its own gradient, and in those of the three voxels before it.
    const Index left = i + to_left;
    const Index back = i + line.to_previous_row;
    const float* const below = line.previous_slice;
    const float to_next[3] = {x[i + to_right] - own, x[i + line.to_next_row] - own, line.next_slice[i] - own};
    const float from_previous[3] = {own - x[left], own - x[back], own - below[i]};
    const float own_weight = weight_for(to_next[0], to_next[1], to_next[2]);
    const float weights[3] = {
        weight_for(from_previous[0], x[left + line.to_next_row] - x[left], line.next_slice[left] - x[left]),
        weight_for(x[back + to_right] - x[back], from_previous[1], line.next_slice[back] - x[back]),
        weight_for(below[i + to_right] - below[i], below[i + line.to_next_row] - below[i], from_previous[2])};
    CTRECON_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      slope += numbers.strengths[axis] * (weights[axis] * from_previous[axis] - own_weight * to_next[axis]);
      curvature += 2 * numbers.strengths[axis] * (weights[axis] + own_weight);
    }
    g[i] = new_g;
    h[i] = new_h;
    gradient[i] = limits.applied_to(own - slope / greater(curvature, FLT_MIN), i);
  }
};

using Update = std::variant<Fill, Combine, Multiply, Invert, RaiseTo, AddGradient, AddDivergence, LimitLengths,
                            Confine, Attenuate, WeighMisfit, LalmStep>;

/// Computes one number from up to three arrays, in double precision.
struct Reduction {
  enum class Kind {
    dot,             ///< the sum of x y
    weighted_dot,    ///< the sum of x y w
    masked_squares,  ///< the sum of x^2 where y is positive
    magnitudes,      ///< the sum of |x|
    distance,        ///< the sum of |x - y|
    fingerprint,     ///< a sum that almost any change of x changes
    largest,         ///< the largest x
    largest_negated  ///< the largest -x
  };

  Kind kind;
  const float* x = nullptr;
  const float* y = nullptr;
  const float* w = nullptr;

  CTRECON_HOST_DEVICE bool is_sum() const { return kind != Kind::largest && kind != Kind::largest_negated; }
  /// Returns the result for no elements, with which a reduction starts.
  CTRECON_HOST_DEVICE double initial_value() const { return is_sum() ? 0 : -HUGE_VAL; }
  CTRECON_HOST_DEVICE double term(Index i) const {
    const double value = x[i];
    switch (kind) {
      case Kind::dot: return value * y[i];
      case Kind::weighted_dot: return value * y[i] * w[i];
      case Kind::masked_squares: return y[i] > 0 ? value * value : 0;
      case Kind::magnitudes: return fabs(value);
      case Kind::distance: return fabs(value - y[i]);
      case Kind::fingerprint: return hash_of(i);
      case Kind::largest: return value;
      case Kind::largest_negated: return -value;
    }
    return 0;
  }
  CTRECON_HOST_DEVICE double join(double a, double b) const {
    return is_sum() ? a + b : (a < b || std::isnan(b) ? b : a);
  }

  /// Returns 20 bits that depend on a value and its index. A double adds up 2^33 of them without rounding.
  CTRECON_HOST_DEVICE double hash_of(Index i) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    std::uint32_t bits = 0;
    std::memcpy(&bits, x + i, sizeof bits);
    const std::uint64_t mixed = (static_cast<std::uint64_t>(i) << 32 ^ bits) * kGoldenRatio;
    return static_cast<double>((mixed ^ mixed >> 29) * kGoldenRatio >> 44);
  }
};

}  // namespace ctrecon::vectors
