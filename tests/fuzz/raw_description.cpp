// Any description of bare samples must be accepted, or refused with an InputError.

#include <cstdint>

#include "base/if_readable.hpp"
#include "formats/frame_files.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  ctrecon::if_readable([&] { return ctrecon::raw_files({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
