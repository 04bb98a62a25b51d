#pragma once

#include <optional>
#include <span>
#include <vector>

#include "corrections/stripe_profile.hpp"

namespace ctrecon {

/// Says how much each column's pixel differs from its neighbours at random. Both members hold standard deviations.
struct PixelScatter {
  /// The scatter beyond the profile's errors, from any cause.
  std::vector<float> total;
  /// The part that is fixed-pattern noise. It is 0 where noise and the object can explain the scatter.
  std::vector<float> fixed;
};

PixelScatter measure_pixel_scatter(const StripeProfile& profile);

/// Sets the scatter to 0 where the profile mirrors itself about the axis, as the shadow of fine concentric layers
/// does.
void spare_concentric_layers(const StripeProfile& profile, std::optional<double> axis_column,
                             std::span<float> scatter);

/// Returns each pixel's share of the fixed-pattern noise, whose standard deviation in each column is `scatter`.
/// Where `stripes` is not 0, a stripe of about that height is known to lie, and the result includes it.
std::vector<float> find_fixed_pattern(const StripeProfile& profile, std::span<const float> scatter,
                                      std::span<const float> stripes, std::optional<double> axis_column);

}  // namespace ctrecon
