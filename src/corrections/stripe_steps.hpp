#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "corrections/stripe_profile.hpp"

namespace ctrecon {

struct StepSearch {
  std::optional<double> axis_column;
  /// The widest stripe, in columns.
  Index widest = 1;
  /// A higher stripe is taken to be a part of the object.
  float highest = std::numeric_limits<float>::infinity();
  /// If this is true, a step is removed even if it has no opposite step within the widest stripe.
  bool lone_steps = false;
};

struct Stripe {
  Index first_column;
  std::vector<float> heights;
};

/// Returns the stripes that have sharp edges and stand out from their surroundings. They may overlap. `scatter` is
/// the standard deviation by which ordinary pixels differ from their neighbours.
std::vector<Stripe> find_sharp_stripes(const StripeProfile& profile, std::span<const float> scatter,
                                       const StepSearch& search);

}  // namespace ctrecon
