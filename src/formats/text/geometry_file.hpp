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
  /// The kind of beam, if the file states it.
  std::optional<Beam> beam{};
  /// See Geometry::detector_radius(). It is set if the file says whether the detector is curved.
  std::optional<double> detector_radius{};
  /// The file gives no pixel size, as in RTK's format. The column and row steps are then 1 mm long, and
  /// `detector_middle` is the origin of the image coordinates.
  bool lacks_pixels = false;
  std::vector<std::string> warnings{};
  /// See NumberTable::passed_over.
  std::string passed_over{};
};

/// Parses an RTK geometry if the text starts with '<', and a table of vectors otherwise. Throws InputError.
GeometryFile parse_geometry_file(std::string_view text, const std::string& name);

GeometryFile parse_rtk_geometry(std::string_view text, const std::string& name);

/// Makes one view from every twelve numbers: source, detector middle, column step and row step.
std::vector<View> views_from_numbers(const std::vector<double>& numbers);

}  // namespace ctrecon
