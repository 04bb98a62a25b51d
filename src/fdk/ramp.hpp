#pragma once

#include <vector>

#include "ctrecon/fdk.hpp"

namespace ctrecon {

/// Throws InputError unless the cutoff is above 0 and at most 1, and any gains are two finite numbers or more.
void check_filter(const FdkOptions& options);

/// Returns the shortest fast FFT length at which filtering a row of `columns` values does not wrap around.
Index fft_length_for(Index columns);

/// Returns the spectrum of the ramp filter with its windows, divided by `length`. The impulse response is sampled
/// at whole pixels and then transformed. Sampling |f| itself would get the zero frequency wrong, and add an offset
/// to every voxel.
std::vector<float> ramp_spectrum(const FdkOptions& options, Index length);

/// Returns the impulse response with which such a spectrum convolves a row, at the lags 0, 1, 2 and so on.
std::vector<float> impulse_response_of(const std::vector<float>& spectrum);

}  // namespace ctrecon
