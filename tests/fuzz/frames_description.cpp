// The description of TIFF frames must give valid values, marked problems, nothing, or an InputError.

#include "formats/frames_description.hpp"

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto description = ctrecon::parse_frames_description({reinterpret_cast<const char*>(data), size}, "file");
    if (!description) return 0;
    const ctrecon::Index views = description->shape[0];
    const auto& angles = description->orbit.angles.value;
    const auto& vectors = description->vectors.value;
    if (views < 1 || (angles && std::ssize(angles->numbers) != views) || (vectors && std::ssize(*vectors) != views))
      std::abort();
  } catch (const ctrecon::InputError& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
