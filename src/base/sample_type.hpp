#pragma once

#include <array>
#include <cstdint>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// The number types that every back end converts itself, in the host's byte order.
enum class SampleType { uint8, uint16, int16, uint32, int32, float32, float64 };

/// Calls `function` with a zero of the named type.
template <class Function>
constexpr auto with_sample_type(SampleType type, Function&& function) {
  switch (type) {
    case SampleType::uint8: return function(std::uint8_t{0});
    case SampleType::uint16: return function(std::uint16_t{0});
    case SampleType::int16: return function(std::int16_t{0});
    case SampleType::uint32: return function(std::uint32_t{0});
    case SampleType::int32: return function(std::int32_t{0});
    case SampleType::float64: return function(0.0);
    case SampleType::float32: break;
  }
  return function(0.0F);
}

constexpr Index size_of(SampleType type) {
  return with_sample_type(type, [](auto sample) { return Index{sizeof sample}; });
}

constexpr const char* name_of(SampleType type) {
  constexpr std::array kNames = {"uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"};
  return kNames[static_cast<int>(type)];
}

inline constexpr Index kFloatBytes = sizeof(float);

}  // namespace ctrecon
