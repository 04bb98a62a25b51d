#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// The views of an ASTRA vector table or an RTK geometry, in ctrecon's frame.
struct GeometryFile {
  std::vector<View> views{};
  /// None if the file does not say.
  std::optional<Beam> beam{};
  /// The steps are 1 mm long, and the detector's middle is the origin of the images' coordinates.
  bool lacks_pixels = false;
  std::vector<std::string> warnings{};
  /// As in NumberTable.
  std::string passed_over{};
};

/// Tells the two apart by their first letter. Throws InputError.
GeometryFile parse_geometry_file(std::string_view text, const std::string& name);

GeometryFile parse_rtk_geometry(std::string_view text, const std::string& name);

/// From twelve numbers each: source, detector middle, column step, row step.
std::vector<View> views_from_numbers(const std::vector<double>& numbers);

}  // namespace ctrecon
