#pragma once

#include <vector>

#include "ctrecon/fdk.hpp"

namespace ctrecon {

/// Throws InputError unless the cutoff is above 0 and at most 1.
void check_cutoff(double cutoff);

/// Returns the shortest fast FFT length at which filtering a row of `columns` values does not wrap around.
Index fft_length_for(Index columns);

/// Returns the spectrum of the ramp filter, divided by `length`. The impulse response is sampled at whole pixels
/// and then transformed. Sampling |f| itself would get the zero frequency wrong, and add an offset to every voxel.
std::vector<float> ramp_spectrum(Filter filter, double cutoff, Index length);

}  // namespace ctrecon
