// The parser of .vgi files must answer any input with either a valid header or an InputError.

#include <cstdint>
#include <cstdlib>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "volumes/vgi_header.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace ctrecon;
  try {
    const ArrayVolume volume = parse_vgi(decode_text({reinterpret_cast<const char*>(bytes), size}, "file"), "file");
    const ArrayLayout& layout = volume.header.layout;
    const std::optional<VoxelWindow>& window = volume.notes.window;
    const bool is_valid =
        volume.is_own() && layout.files.size() == 1 && (!window || window->low < window->high) &&
        std::ranges::all_of(layout.shape, [](Index side) { return side >= 1 && side <= kMaxSide; });
    if (!is_valid) std::abort();
  } catch (const InputError& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
