// Each arc of views gives one sample of a column's second difference. A stripe adds the same to all samples, or an
// amount that is linear in the line integral. The object's edges spoil some samples, and they move, so a sample is
// weighted by how little its surroundings change from arc to arc. The fits are iteratively reweighted least squares
// for Student's t distribution, and their errors are Huber's sandwich estimates.

#include "corrections/stripe_profile.hpp"

#include <algorithm>
#include <cmath>

#include "corrections/sorting_network.hpp"

namespace ctrecon {
namespace {

constexpr float kDegreesOfFreedom = 3;
/// Line integrals that differ by less than this are taken to differ only by rounding.
constexpr float kRounding = 1e-5F;
/// A sample's weight depends on the second differences of this many columns on each side.
constexpr Index kWeightReach = 2;

/// One arc's sample of kLanes columns.
struct ArcSample {
  Lanes curvature;
  /// The mean line integral of the three pixels. Its noise is uncorrelated with that of the curvature.
  Lanes level;
  /// The inverse of the curvature's expected variance.
  Lanes weight;
};

struct LaneFit {
  Lanes value;
  Lanes variance;
};

/// Returns the sample's weight, lowered if its residual is an outlier. `scale` is the typical ratio of a squared
/// residual to its expected value.
Lanes robust_weight(const ArcSample& sample, const Lanes& residual, const Lanes& scale) {
  return sample.weight * kDegreesOfFreedom * scale /
         (kDegreesOfFreedom * scale + sample.weight * residual.square());
}

/// Sums the squared influences of consecutive arcs on a fit, and allows for the correlation between them.
class InfluenceSum {
 public:
  void add(const Lanes& influence) {
    squares_ += influence.square();
    products_ += influence * last_;
    last_ = influence;
  }
  /// The variance is raised for few arcs, because it is then itself uncertain.
  Lanes variance(std::size_t arcs) const {
    const Lanes correlation = (products_ / (squares_ + 1e-30F)).max(0.0F).min(0.9F);
    return (2 + 12 / static_cast<float>(arcs)) * squares_ * (1 + correlation) / (1 - correlation);
  }

 private:
  Lanes squares_ = Lanes::Zero();
  Lanes products_ = Lanes::Zero();
  Lanes last_ = Lanes::Zero();
};

LaneFit fit_offset(std::span<const ArcSample> samples) {
  Lanes prior_weights = Lanes::Zero(), offset = Lanes::Zero(), scale = Lanes::Ones();
  for (const ArcSample& sample : samples) {
    prior_weights += sample.weight;
    offset += sample.weight * sample.curvature;
  }
  offset /= prior_weights;
  Lanes weights = prior_weights;
  for (int round = 0; round < 2; ++round) {
    Lanes sum = weights = Lanes::Zero(), squares = Lanes::Zero();
    for (const ArcSample& sample : samples) {
      const Lanes residual = sample.curvature - offset;
      const Lanes weight = robust_weight(sample, residual, scale);
      weights += weight;
      sum += weight * residual;
      squares += weight * residual.square();
    }
    offset += sum / weights;
    scale = (squares * (1.5F / static_cast<float>(samples.size()))).max(0.5F);
  }
  InfluenceSum influences;
  for (const ArcSample& sample : samples) {
    const Lanes residual = sample.curvature - offset;
    influences.add(robust_weight(sample, residual, scale) * residual / weights);
  }
  return {offset, influences.variance(samples.size()).max(0.6F / prior_weights)};
}

LaneFit fit_gain(std::span<const ArcSample> samples) {
  Lanes pivot = samples[0].level, offset = samples[0].curvature, gain = Lanes::Zero();
  Lanes scale = Lanes::Constant(1e12F), leverage = scale, weights = scale;
  for (int round = 0; round < 3; ++round) {
    // The normal equations need the weighted sums of the level x, of the residual r and of their products.
    Lanes w = Lanes::Zero(), wx = w, wr = w, wxx = w, wxr = w, wrr = w;
    for (const ArcSample& sample : samples) {
      const Lanes x = sample.level - pivot;
      const Lanes r = sample.curvature - offset - gain * x;
      const Lanes weight = round == 0 ? sample.weight : robust_weight(sample, r, scale);
      w += weight;
      wx += weight * x;
      wr += weight * r;
      wxx += weight * x * x;
      wxr += weight * x * r;
      wrr += weight * r * r;
    }
    weights = w;
    leverage = (wxx - wx * (wx / w)).max(1e-4F * wxx) + w * kRounding * kRounding;
    const Lanes change = (wxr - wx * (wr / w)) / leverage;
    pivot += wx / w;
    offset += (wr + gain * wx) / w;
    gain += change;
    scale = round == 0 ? Lanes::Ones() : Lanes((wrr * (1.5F / static_cast<float>(samples.size()))).max(0.5F));
  }
  InfluenceSum influences;
  for (const ArcSample& sample : samples) {
    const Lanes x = sample.level - pivot;
    const Lanes r = sample.curvature - offset - gain * x;
    influences.add(robust_weight(sample, r, scale) * r * x / leverage);
  }
  // If the level hardly changes, the slightest motion of the object would pass for a gain.
  const Lanes least_variance = (0.4F + (2e-4F * pivot).square() * weights) / leverage;
  // A fit of two numbers leaves smaller residuals than a fit of one.
  return {gain, 1.3F * influences.variance(samples.size()).max(least_variance)};
}

/// Holds a row's second differences, and the squares of their changes from each arc to the next.
class ArcCurvatures {
 public:
  ArcCurvatures(std::span<const float> arcs, Index columns)
      : count_(std::ssize(arcs) / columns),
        stride_(columns + kLanes + 2 * kWeightReach),
        curvatures_(count_ * stride_),
        levels_(count_ * stride_),
        changes_(count_ * stride_) {
    for (Index arc = 0; arc < count_; ++arc) {
      const float* const pixels = &arcs[arc * columns];
      float* const curvature = &curvatures_[at(arc, 0)];
      float* const level = &levels_[at(arc, 0)];
#pragma omp simd
      for (Index i = 1; i < columns - 1; ++i) {
        curvature[i] = pixels[i - 1] - 2 * pixels[i] + pixels[i + 1];
        level[i] = (pixels[i - 1] + pixels[i] + pixels[i + 1]) * (1.0F / 3);
      }
      std::fill(curvature - kWeightReach, curvature + 1, curvature[1]);
      std::fill(curvature + columns - 1, curvature - kWeightReach + stride_, curvature[columns - 2]);
    }
#pragma omp simd
    for (Index i = 0; i < (count_ - 1) * stride_; ++i)
      changes_[i] = (curvatures_[i + stride_] - curvatures_[i]) * (curvatures_[i + stride_] - curvatures_[i]);
  }

  /// Gathers one sample for each arc, of the columns from `first` on.
  void gather(Index first, std::span<ArcSample> samples) const {
    Lanes before = change_about(0, first), inverses = Lanes::Zero();
    for (Index arc = 0; arc < count_; ++arc) {
      const Lanes after = arc + 1 < count_ ? change_about(arc, first) : before;
      const Lanes variance = (before + after) * 0.25F + kRounding * kRounding;
      samples[arc] = {load_lanes(&curvatures_[at(arc, first)]), load_lanes(&levels_[at(arc, first)]), variance};
      inverses += variance.inverse();
      before = after;
    }
    // No variance counts as less than their harmonic mean, so that an arc that is calm by chance cannot dominate.
    const Lanes least = static_cast<float>(count_) / inverses;
    for (ArcSample& sample : samples) sample.weight = sample.weight.max(least).inverse();
  }

 private:
  Index at(Index arc, Index column) const { return arc * stride_ + kWeightReach + column; }

  Lanes change_about(Index arc, Index first) const {
    Lanes sum = Lanes::Zero();
    for (Index k = -kWeightReach; k <= kWeightReach; ++k) sum += load_lanes(&changes_[at(arc, first + k)]);
    return sum * (1.0F / (2 * kWeightReach + 1));
  }

  Index count_;
  Index stride_;
  std::vector<float> curvatures_;
  std::vector<float> levels_;
  std::vector<float> changes_;
};

StripeProfile fit_profile(std::span<const float> arcs, Index columns, LaneFit (*fit)(std::span<const ArcSample>)) {
  const ArcCurvatures curvatures(arcs, columns);
  std::vector<ArcSample> samples(std::ssize(arcs) / columns);
  StripeProfile profile(columns);
  for (Index first = 1; first < columns - 1; first += kLanes) {
    curvatures.gather(first, samples);
    const LaneFit found = fit(samples);
    store_lanes(found.value, profile.curvature, first);
    store_lanes(found.variance.sqrt(), profile.error, first);
  }
  profile.curvature.back() = 0;
  profile.error.front() = profile.error[1];
  profile.error.back() = profile.error[columns - 2];
  return profile;
}

}  // namespace

void StripeProfile::subtract(std::span<const float> heights) {
  for (Index i = 1; i < columns() - 1; ++i) curvature[i] -= heights[i - 1] - 2 * heights[i] + heights[i + 1];
}

StripeProfile offset_profile(std::span<const float> arcs, Index columns) {
  return fit_profile(arcs, columns, fit_offset);
}

StripeProfile gain_profile(std::span<const float> arcs, Index columns) {
  return fit_profile(arcs, columns, fit_gain);
}

void doubt_near_axis(std::span<const float> arcs, double axis_column, StripeProfile& profile) {
  constexpr double kNear = 7;
  const Index columns = profile.columns(), count = std::ssize(arcs) / columns;
  for (Index i = 1; i < columns - 1; ++i) {
    if (std::abs(static_cast<double>(i) - axis_column) > kNear) continue;
    Eigen::Array4f quarters = Eigen::Array4f::Zero(), counts = quarters;
    for (Index arc = 0; arc < count; ++arc) {
      const float* const pixel = &arcs[arc * columns + i];
      quarters[4 * arc / count] += pixel[-1] - 2 * pixel[0] + pixel[1];
      counts[4 * arc / count] += 1;
    }
    // From noise alone, a quarter's variance is four times the square of the error.
    const float variance = (quarters / counts - profile.curvature[i]).square().mean();
    const float known = profile.error[i] * profile.error[i];
    profile.error[i] = std::sqrt(std::max(known, variance - 6 * known));
  }
}

}  // namespace ctrecon
