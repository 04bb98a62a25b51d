#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

const char* word_for_confidence(Confidence confidence) {
  return std::array{"low", "medium", "high"}.at(static_cast<std::size_t>(confidence));
}

/// Returns the fields of the package's Calibration. Its options are only those that the calibration has changed.
nb::dict calibration_of_scan(nb::handle given_source, const nb::dict& given) {
  const ScanSource source = source_of(given_source);
  Keywords keywords(given);
  ScanOptions options = scan_options(keywords);
  keywords.refuse_others();
  ScanCalibration found = without_gil([&] { return calibrate_scan(source, options); });
  const Calibration& axis = found.axis;
  std::vector<std::string> remarks = axis.remarks;
  remarks.insert(remarks.end(), found.remarks.begin(), found.remarks.end());

  nb::dict fields;
  fields["center_column"] = axis.center_column;
  fields["roll"] = axis.roll;
  fields["center_column_error"] = axis.center_column_error;
  fields["roll_error"] = axis.roll_error;
  fields["mismatch"] = axis.mismatch;
  fields["confidence"] = word_for_confidence(axis.confidence);
  fields["reversed_fits_better"] = axis.reversed_fits_better;
  fields["shifts"] = std::vector<double>(found.shifts.data(), found.shifts.data() + found.shifts.size());
  fields["options"] = keywords_of(options_of(found.options), options_of(options));
  fields["remarks"] = list_of_messages(remarks);
  return fields;
}

nb::object swept_slices(nb::handle given_source, nb::handle given_grid, const Sweep& sweep, nb::handle path,
                        const nb::dict& of_scan, const nb::dict& given) {
  const ScanSource source = source_of(given_source);
  const Grid grid = grid_of(given_grid);
  Keywords scan_keywords(of_scan);
  ScanOptions opening = scan_options(scan_keywords);
  opening.on_notice = [](std::string_view /*the notices were given when the scan was first opened*/) {};
  Keywords keywords(given);
  const FdkOptions options = fdk_options(keywords);
  Output sheet = any_output(path, keywords);
  const WindowField greys{&sheet.preview_window};
  keywords.take("preview_window", greys).refuse_others();
  return to_numpy(without_gil([&] { return sweep_option(source, grid, sweep, sheet, opening, options); }));
}

/// Returns the fields of the package's BeadCalibration.
nb::dict calibration_by_beads(nb::handle given_source, nb::handle given_spacing, const nb::dict& given) {
  const ScanSource source = source_of(given_source);
  double spacing = 0;
  read("spacing", given_spacing, spacing);
  Keywords keywords(given);
  const ScanOptions options = scan_options(keywords);
  keywords.refuse_others();
  const BeadCalibration found = without_gil([&] {
    return std::visit([&](const auto& scan) { return calibrate_beads(scan, spacing, options); }, source);
  });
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
  fields["confidence"] = word_for_confidence(found.confidence);
  return fields;
}

}  // namespace

void bind_calibration(nb::module_& module) {
  using Numbers = std::vector<double>;
  nb::class_<Sweep>(module, "Sweep").def(nb::init<std::string, Numbers, Numbers, Numbers>());
  module.def("calibrate", calibration_of_scan);
  module.def("calibrate_beads", calibration_by_beads);
  module.def("sweep", swept_slices);
}

}  // namespace ctrecon::python
