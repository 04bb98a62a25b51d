#include "files/arrays/array_layout.hpp"

#include <fmt/core.h>

namespace ctrecon {

SampleType ElementType::sample_type() const {
  if (bytes == 8) return SampleType::float64;
  switch (kind) {
    case Kind::unsigned_integer:
      return bytes == 1 ? SampleType::uint8 : (bytes == 2 ? SampleType::uint16 : SampleType::uint32);
    case Kind::signed_integer: return bytes <= 2 ? SampleType::int16 : SampleType::int32;
    case Kind::floating_point: return SampleType::float32;
  }
  __builtin_unreachable();
}

std::string ElementType::name() const {
  return fmt::format("{}{}{}", is_big_endian && bytes > 1 ? "big-endian " : "",
                     kind == Kind::floating_point ? "float" : (kind == Kind::signed_integer ? "int" : "uint"),
                     8 * bytes);
}

std::optional<ElementType> element_type_named(std::string_view name) {
  using enum ElementType::Kind;
  for (const ElementType::Kind kind : {unsigned_integer, signed_integer, floating_point}) {
    for (Index bytes = kind == floating_point ? 2 : 1; bytes <= 8; bytes *= 2) {
      if (const ElementType type{kind, bytes}; type.name() == name) return type;
    }
  }
  return std::nullopt;
}

}  // namespace ctrecon
