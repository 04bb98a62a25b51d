#pragma once

// The units of a volume: attenuation in 1/mm, or Hounsfield units, in which air is -1000 and water 0.

#include <optional>
#include <string_view>

#include "base/rescaling.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {

inline constexpr const char* kHounsfieldUnits = "HU";
inline constexpr float kHounsfieldOfAir = -1000;

/// The units of a reconstructed volume, which holds linear attenuation coefficients.
inline constexpr const char* kAttenuationUnits = "1/mm";

/// Returns the units of a reconstruction whose option `hounsfield` has this value.
constexpr const char* reconstruction_units(std::optional<double> hounsfield) {
  return hounsfield ? kHounsfieldUnits : kAttenuationUnits;
}

/// Returns the value that air and masked voxels have in a volume with these units.
constexpr float value_of_air(std::string_view units) { return units == kHounsfieldUnits ? kHounsfieldOfAir : 0; }

/// Returns the conversion from 1/mm, or none if the option `hounsfield` is not set. Throws InputError unless its
/// value, the attenuation of water, is positive and finite.
inline std::optional<Rescaling> hounsfield_rescaling(std::optional<double> water) {
  if (!water) return std::nullopt;
  // Beyond these bounds, float32 could not hold the converted values.
  if (!(*water > 1e-20 && *water < 1e20)) {
    throw InputError(format_message(
        "`hounsfield` is {}, but must be the attenuation of water in 1/mm, a positive number such as 0.02",
        *water));
  }
  return Rescaling{static_cast<float>(-kHounsfieldOfAir / *water), kHounsfieldOfAir};
}

}  // namespace ctrecon
