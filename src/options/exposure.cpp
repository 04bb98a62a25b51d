#include "options/exposure.hpp"

#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {

std::optional<Exposure> exposure_of(const SimulationOptions& options) {
  if (options.photons)
    return Exposure{*options.photons, options.noise, static_cast<std::uint64_t>(options.seed.value_or(0))};
  if (options.seed || !options.noise)
    throw InputError(with_option_names("`seed` and `noise` are for counts; add `photons=N|N`"));
  return std::nullopt;
}

}  // namespace ctrecon
