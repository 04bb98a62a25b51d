// The parsers of OME-Zarr's metadata must answer any input with either a valid result or an InputError.

#include "volumes/zarr_metadata.hpp"

#include <cstdint>
#include <cstdlib>

#include "base/if_readable.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ctrecon;
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (const auto group = if_readable([&] { return parse_zarr_group(text, "file"); })) {
    if (group->levels < 1 || group->stored_bytes < 0 || std::ranges::min(group->voxel_size) <= 0) std::abort();
    json_text(group->settings);
  }
  if (const auto array = if_readable([&] { return parse_zarr_array(text, "file"); })) {
    const Box corner{{0, 1}, {0, 1}, {array->shape[0] - 1, array->shape[0]}};
    array->for_each_chunk(corner, [&](const Box& chunk) {
      if (intersection(chunk, corner) != corner || chunk.count() > array->chunk_bytes()) std::abort();
      if (array->file_name(chunk).is_absolute()) std::abort();
    });
  }
  return 0;
}
