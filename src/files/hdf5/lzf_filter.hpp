#pragma once

#include <cstddef>

namespace ctrecon::hdf5 {

/// The id of the filter that h5py writes with compression='lzf'. HDF5 itself does not have it.
inline constexpr int kLzfFilter = 32000;

/// Decodes one chunk, and returns the number of bytes. It returns 0 if they are damaged, or do not fit in `room`.
std::size_t decode_lzf(const void* from, std::size_t bytes, void* to, std::size_t room);

/// Lets HDF5 read LZF chunks. It does nothing if the process has that filter already, as it may with h5py.
void register_lzf_filter();

}  // namespace ctrecon::hdf5
