#include "array_headers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  ctrecon::fuzz::check_array_header(ctrecon::parse_nrrd_header, bytes, size);
  return 0;
}
