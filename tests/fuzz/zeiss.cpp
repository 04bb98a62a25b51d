// Reads any bytes as a Zeiss scan, which covers the compound file around it. The result must be a scan whose pixels
// can be read, or an InputError. No read may leave the file.

#include "formats/zeiss.hpp"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace ctrecon {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

void read_pixels(const Frames& frames) {
  const Box all = whole(frames.shape());
  std::vector<std::byte> samples(all.count() * size_of(frames.storage().type));
  frames.read(all, samples.data());
  frames.read({{all.x.end / 2, all.x.end}, {all.y.end / 2, all.y.end}, all.z}, samples.data());
}

void read_scan(const std::uint8_t* file, Index size) {
  const auto read = [=](Index offset, Index bytes, void* to) {
    require(offset >= 0 && bytes >= 0 && offset + bytes <= size);
    if (bytes > 0) std::memcpy(to, file + offset, bytes);
  };
  const StoredScan scan = read_zeiss_scan(ZeissFile(std::make_shared<CompoundFile>("file", size, read)), {});
  const StoredOrbit& orbit = scan.orbit;
  for (const Stored<double>* stored :
       {&orbit.source_to_axis, &orbit.source_to_detector, &orbit.pixel_width, &orbit.center_column})
    require(std::isfinite(stored->value.value_or(0)));
  require(!orbit.shifts.value || std::ssize(*orbit.shifts.value) == scan.frames->shape()[0]);
  read_pixels(*scan.frames);
  if (scan.flats) read_pixels(*scan.flats());
}

}  // namespace
}  // namespace ctrecon

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    ctrecon::read_scan(bytes, static_cast<ctrecon::Index>(size));
  } catch (const ctrecon::InputError& error) {
    ctrecon::require(*error.what() != '\0');
  }
  return 0;
}
