#pragma once

#include <cstdint>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// The types of detector sample that every back end can convert to float32. They are in the host's byte order.
enum class SampleType { uint8, uint16, int16, uint32, int32, float32, float64 };

/// Calls `function` with a zero of the C++ type that `type` stands for, and returns its result.
template <class Function>
constexpr auto with_sample_type(SampleType type, Function&& function) {
  switch (type) {
    case SampleType::uint8: return function(std::uint8_t{0});
    case SampleType::uint16: return function(std::uint16_t{0});
    case SampleType::int16: return function(std::int16_t{0});
    case SampleType::uint32: return function(std::uint32_t{0});
    case SampleType::int32: return function(std::int32_t{0});
    case SampleType::float32: return function(0.0F);
    case SampleType::float64: return function(0.0);
  }
  __builtin_unreachable();
}

constexpr Index size_of(SampleType type) {
  return with_sample_type(type, [](auto sample) { return Index{sizeof sample}; });
}

constexpr const char* name_of(SampleType type) {
  switch (type) {
    case SampleType::uint8: return "uint8";
    case SampleType::uint16: return "uint16";
    case SampleType::int16: return "int16";
    case SampleType::uint32: return "uint32";
    case SampleType::int32: return "int32";
    case SampleType::float32: return "float32";
    case SampleType::float64: return "float64";
  }
  return "";
}

inline constexpr Index kFloatBytes = sizeof(float);

}  // namespace ctrecon
