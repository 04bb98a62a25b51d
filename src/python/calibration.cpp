#include <nanobind/stl/string.h>

#include <array>

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

/// Returns the fields of the package's BeadCalibration.
nb::dict calibration_by_beads(nb::handle given_path, nb::handle given_spacing, const nb::dict& given) {
  std::filesystem::path path;
  double spacing = 0;
  read("path", given_path, path);
  read("spacing", given_spacing, spacing);
  Keywords keywords(given);
  const ScanOptions options = scan_options(keywords);
  keywords.refuse_others();
  const BeadCalibration found = without_gil([&] { return calibrate_beads(path, spacing, options); });
  for (const std::string& remark : found.remarks) log_notice(remark);

  nb::dict values;
  nb::dict errors;
  for (const auto& [keyword, fitted] : {std::pair{"source_to_axis", found.source_to_axis},
                                        {"source_to_detector", found.source_to_detector},
                                        {"center_column", found.center_column},
                                        {"center_row", found.center_row},
                                        {"roll", found.roll},
                                        {"detector_yaw", found.detector_yaw}}) {
    values[keyword] = fitted.value;
    errors[keyword] = fitted.error;
  }
  values["reverse_angles"] = found.reverse_angles;
  nb::dict fields;
  fields["options"] = values;
  fields["errors"] = errors;
  fields["residual"] = found.residual;
  fields["beads"] = found.beads;
  fields["views"] = found.views;
  fields["confidence"] = std::array{"low", "medium", "high"}.at(static_cast<std::size_t>(found.confidence));
  return fields;
}

}  // namespace

void bind_calibration(nb::module_& module) { module.def("calibrate_beads", calibration_by_beads); }

}  // namespace ctrecon::python
