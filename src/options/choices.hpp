#pragma once

// The word for each value of an enumeration, as flags, Python keywords and stored records spell it. No switch here
// has a default, so a new value does not compile until it has a word.

#include <string_view>
#include <vector>

#include "ctrecon/solvers.hpp"

namespace ctrecon {

constexpr std::string_view name_of(Beam beam) {
  switch (beam) {
    case Beam::cone: return "cone";
    case Beam::parallel: return "parallel";
  }
  return {};
}

constexpr std::string_view name_of(DetectorShape shape) {
  switch (shape) {
    case DetectorShape::flat: return "flat";
    case DetectorShape::cylinder: return "cylinder";
  }
  return {};
}

constexpr std::string_view name_of(Values values) {
  switch (values) {
    case Values::counts: return "counts";
    case Values::transmission: return "transmission";
    case Values::line_integrals: return "line-integrals";
  }
  return {};
}

constexpr std::string_view name_of(Filter filter) {
  switch (filter) {
    case Filter::ram_lak: return "ram-lak";
    case Filter::shepp_logan: return "shepp-logan";
    case Filter::cosine: return "cosine";
    case Filter::hamming: return "hamming";
    case Filter::hann: return "hann";
  }
  return {};
}

constexpr std::string_view name_of(Mask mask) {
  switch (mask) {
    case Mask::fov: return "fov";
    case Mask::none: return "none";
    case Mask::cylinder: return "cylinder";
  }
  return {};
}

constexpr std::string_view name_of(Model model) {
  switch (model) {
    case Model::interpolated: return "interpolated";
    case Model::siddon: return "siddon";
    case Model::footprint: return "footprint";
  }
  return {};
}

constexpr std::string_view name_of(Method method) {
  switch (method) {
    case Method::sirt: return "sirt";
    case Method::os_sart: return "os-sart";
    case Method::cgls: return "cgls";
    case Method::fista_tv: return "fista-tv";
    case Method::pwls: return "pwls";
  }
  return {};
}

constexpr std::string_view name_of(Start start) {
  switch (start) {
    case Start::zero: return "zero";
    case Start::fdk: return "fdk";
    case Start::automatic: return "auto";
  }
  return {};
}

constexpr std::string_view name_of(Precision precision) {
  switch (precision) {
    case Precision::fast: return "fast";
    case Precision::exact: return "exact";
  }
  return {};
}

constexpr std::string_view name_of(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return "float32";
    case VoxelType::uint16: return "uint16";
    case VoxelType::uint8: return "uint8";
  }
  return {};
}

constexpr std::string_view name_of(ZarrVersion version) {
  switch (version) {
    case ZarrVersion::v0_4: return "0.4";
    case ZarrVersion::v0_5: return "0.5";
  }
  return {};
}

constexpr std::string_view name_of(Format format) {
  switch (format) {
    case Format::text: return "text";
    case Format::json: return "json";
  }
  return {};
}

/// Returns the words of all values of an enumeration, in order. The values must count from 0 without a gap.
template <class Enumeration>
std::vector<std::string_view> names_of_all() {
  std::vector<std::string_view> names;
  for (int value = 0; !name_of(static_cast<Enumeration>(value)).empty(); ++value)
    names.push_back(name_of(static_cast<Enumeration>(value)));
  return names;
}

}  // namespace ctrecon
