#include "files/hdf5/lzf_filter.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>

#include "files/hdf5/library.hpp"

extern "C" {
#include <lzf.h>
}

namespace ctrecon::hdf5 {
namespace {

/// Replaces `*buffer` by its decompressed bytes and returns their number, or 0 if the chunk is damaged.
std::size_t decompress_lzf(unsigned flags, std::size_t parameter_count, const unsigned* parameters,
                           std::size_t bytes, std::size_t* buffer_bytes, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || bytes == 0) return 0;
  // The third parameter is the size of a chunk. A filter that ran before LZF may have added to it.
  for (std::size_t room = std::max<std::size_t>(parameter_count > 2 ? parameters[2] : 0, bytes); room <= UINT_MAX;
       room *= 2) {
    void* const decoded = H5allocate_memory(room, /*clear=*/true);
    if (decoded == nullptr) return 0;
    const std::size_t size = decode_lzf(*buffer, bytes, decoded, room);
    const bool needs_more_room = size == 0 && errno == E2BIG;
    H5free_memory(size > 0 ? std::exchange(*buffer, decoded) : decoded);
    if (size > 0) *buffer_bytes = room;
    if (!needs_more_room) return size;
  }
  return 0;
}

}  // namespace

std::size_t decode_lzf(const void* from, std::size_t bytes, void* to, std::size_t room) {
  errno = 0;
  if (bytes > UINT_MAX || room > UINT_MAX) return 0;
  return lzf_decompress(from, static_cast<unsigned>(bytes), to, static_cast<unsigned>(room));
}

void register_lzf_filter() {
  const Lock lock;
  // Unlike H5Zfilter_avail(), this call loads no plugins.
  if (unsigned abilities = 0; H5Zget_filter_info(kLzfFilter, &abilities) >= 0) return;
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzfFilter, /*encoder_present=*/0, /*decoder_present=*/1, "lzf",
                            nullptr,          nullptr,    decompress_lzf};
  H5Zregister(&filter);
}

}  // namespace ctrecon::hdf5
