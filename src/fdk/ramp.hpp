#pragma once

#include <vector>

#include "ctrecon/fdk.hpp"

namespace ctrecon {

/// The shortest fast FFT length at which filtering `columns` values does not wrap around.
Index fft_length_for(Index columns);

/// The spectrum of the filter's impulse response, sampled at whole pixels, divided by `length`.
/// Sampling |f| itself would get the zero frequency wrong, and shift every voxel.
std::vector<float> ramp_spectrum(Filter filter, double cutoff, Index length);

}  // namespace ctrecon
