#pragma once

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <sstream>

#include "base/if_readable.hpp"
#include "files/arrays/array_header.hpp"
#include "formats/header_pixels.hpp"

namespace ctrecon::fuzz {

/// Aborts unless the parser answers the bytes with a valid header or an InputError.
template <class Parse>
void check_array_header(Parse parse, const std::uint8_t* bytes, std::size_t size) {
  std::istringstream stream(std::string(reinterpret_cast<const char*>(bytes), size));
  const std::optional<ArrayHeader> header = if_readable([&] { return parse(stream, "folder/file"); });
  if (!header) return;
  const ArrayLayout& layout = header->layout;
  check_shape(layout.shape, "file");
  bool is_valid = !layout.files.empty() && layout.shape[0] % std::ssize(layout.files) == 0 &&
                  layout.header_bytes >= 0 && layout.skipped_lines >= 0 &&
                  layout.skipped_bytes >= (layout.is_compressed ? 0 : ArrayLayout::kAtEnd) &&
                  size_of(layout.element.sample_type()) >= layout.element.bytes;
  for (int axis = 0; axis < 3; ++axis) {
    const auto& [x, y, z] = header->directions[axis];
    const double spacing = header->spacing[axis].value_or(1);
    is_valid = is_valid && std::isfinite(spacing) && spacing > 0 && std::abs(std::hypot(x, y, z) - 1) < 1e-6 &&
               std::isfinite(header->origin.value_or(ArrayHeader::Triple{})[axis]);
  }
  const HeaderPixels pixels(*header, "file", {});
  pixels.doubt_without_rtk();
  if (!is_valid || !std::isfinite(pixels.for_rtk().center_column.value.value_or(0))) std::abort();
}

}  // namespace ctrecon::fuzz
