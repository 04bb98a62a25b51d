#include "scan/scan_geometry.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/if_readable.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/scan_paths.hpp"
#include "formats/text/geometry_file.hpp"
#include "geometry/beam.hpp"
#include "geometry/orbits.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"
#include "scan/distance_checks.hpp"
#include "scan/scan_angles.hpp"

namespace ctrecon {
namespace {

/// A scanner's own file describes the images as they are stored. Returns its orbit for the images after the
/// flips.
StoredOrbit reoriented(StoredOrbit orbit, const Shape& shape, const Framing& framing) {
  const auto mirror = [](Stored<double>& stored, double middle) {
    if (stored.value) stored.value = 2 * middle - *stored.value;
  };
  if (framing.flip_rows) mirror(orbit.center_row, middle_of(shape[1]));
  if (framing.flip_columns) mirror(orbit.center_column, middle_of(shape[2]));
  if (framing.flip_rows != framing.flip_columns) mirror(orbit.roll, 0);
  if (framing.flip_columns && orbit.angles.value) {
    for (double& angle : orbit.angles.value->numbers) angle = 0 - angle;
  }
  if (!orbit.shifts.value) return orbit;
  for (Shift& shift : *orbit.shifts.value) {
    if (framing.flip_columns) shift.column = 0 - shift.column;
    if (framing.flip_rows) shift.row = 0 - shift.row;
  }
  return orbit;
}

/// A scan file with shifts also holds vectors, for programs that know nothing of shifts. Returns whether those
/// vectors say no more than the orbit, which is then the better choice, as it can be calibrated and overridden.
bool vectors_repeat_orbit(const StoredScan& scan) {
  const StoredOrbit& stored = scan.orbit;
  if (!stored.shifts.value) return false;
  const auto agree = [](const View& one, const View& other) {
    return (one.source - other.source).norm() + (one.detector_middle - other.detector_middle).norm() +
               (one.column_step - other.column_step).norm() + (one.row_step - other.row_step).norm() <
           1e-6 * one.column_step.norm();
  };
  const auto compare = [&] {
    const Geometry circle({.source_to_axis = stored.source_to_axis.value.value_or(0),
                           .source_to_detector = stored.source_to_detector.value.value_or(0),
                           .rows = scan.frames->shape()[1],
                           .columns = scan.frames->shape()[2],
                           .pixel_width = stored.pixel_width.get(),
                           .pixel_height = stored.pixel_height.get(),
                           .center_column = stored.center_column.value,
                           .center_row = stored.center_row.value,
                           .roll = stored.roll.value.value_or(0),
                           .angles = stored.angles.get().numbers,
                           .beam = scan.beam.value.value_or(Beam::cone)});
    return circle.views().size() == stored.shifts.get().size() &&
           std::ranges::equal(shifted(circle, stored.shifts.get()).views(), scan.vectors.get(), agree);
  };
  return if_readable(compare) == true;
}

/// Takes each value from its option if that is set, so that an option also replaces a broken value in the file.
class GeometryReader {
 public:
  GeometryReader(StoredScan scan, const Shape& shape, const ScanOptions& options, ScanFindings& findings)
      : scan_(std::move(scan)), shape_(shape), options_(options), findings_(findings) {
    if (scan_.is_from_vendor) scan_.orbit = reoriented(scan_.orbit, shape, options.framing);
  }

  ScanGeometry read() {
    if (!options_.geometry.empty()) return {from_geometry_file()};
    const Beam beam = choose_beam(scan_.beam);
    if (!scan_.vectors.is_absent() && !vectors_repeat_orbit(scan_)) {
      findings_.settings.push_back({"vectors", Origin::file, scan_paths::kVectors});
      check_no_orbit_options(scan_.vectors.source, /*lacks_pixels=*/false);
      return {Geometry(shape_[1], shape_[2], scan_.vectors.get(), beam)};
    }
    CircularOrbit orbit = read_orbit(beam);
    for (double& angle : orbit.angles) angle *= options_.reverse_angles ? -1 : 1;
    const Shifts shifts = read_shifts();
    if (has_problems()) return {};
    // The heights of a helix must not change when views are left out.
    if (orbit.feed != 0) orbit.level_angle = level_angle_of(orbit);
    return {shifted(Geometry(orbit), shifts), orbit, shifts};
  }

 private:
  bool has_problems() const { return findings_.problems.size() > earlier_problems_; }

  Beam choose_beam(const Stored<Beam>& stored) {
    if (!options_.beam && !stored.problem.empty())
      throw InputError(stored.problem + with_option_names("; say which with `beam`"));
    const Beam beam = options_.beam.value_or(stored.value.value_or(Beam::cone));
    const Origin origin = options_.beam ? Origin::flag : (stored.value ? Origin::file : Origin::by_default);
    findings_.settings.push_back(
        {"beam", origin, std::string(name_of(beam)), {}, origin == Origin::file ? stored.source : ""});
    return beam;
  }

  CircularOrbit read_orbit(Beam beam) {
    CircularOrbit orbit{.rows = shape_[1], .columns = shape_[2], .beam = beam};
    const StoredOrbit& stored = scan_.orbit;
    if (!is_parallel(beam)) {
      orbit.source_to_axis =
          scalar("source_to_axis", Quantity::length, options_.source_to_axis, stored.source_to_axis);
      orbit.source_to_detector =
          scalar("source_to_detector", Quantity::length, options_.source_to_detector, stored.source_to_detector);
    } else if (options_.source_to_axis || options_.source_to_detector) {
      findings_.problems.emplace_back(
          with_option_names("a parallel beam has no source; leave out `source_to_axis` and `source_to_detector`, "
                            "or give `beam=cone`"));
    }
    read_pixels(stored, orbit);
    orbit.roll = scalar("roll", Quantity::angle, options_.roll, stored.roll, 0.0);
    orbit.angles = read_angles(scan_, shape_[0], options_, findings_);
    // These values enter the record only if they are set, so that a plain circle keeps its identity.
    const auto if_set = [&](const char* name, Quantity quantity, std::optional<double> given) {
      return given ? scalar(name, quantity, given, {}) : 0;
    };
    orbit.feed = if_set("feed", Quantity::length, options_.feed);
    orbit.axis_tilt = if_set("axis_tilt", Quantity::angle, options_.axis_tilt);
    orbit.detector_yaw = if_set("detector_yaw", Quantity::angle, options_.detector_yaw);
    orbit.detector_tilt = if_set("detector_tilt", Quantity::angle, options_.detector_tilt);
    orbit.detector_shape = options_.detector_shape.value_or(DetectorShape::flat);
    if (options_.detector_shape)
      findings_.settings.push_back({"detector_shape", Origin::flag, std::string(name_of(orbit.detector_shape))});
    return orbit;
  }

  /// Returns no shifts if all of them are 0.
  Shifts read_shifts() {
    const Stored<Shifts>& stored = scan_.orbit.shifts;
    if (!stored.problem.empty()) {
      findings_.problems.push_back(
          format_message("{}; copy the scan again, or place every view with `geometry`", stored.problem));
    }
    Shifts shifts = stored.value.value_or(Shifts());
    double largest = 0;
    for (const Shift& shift : shifts) largest = std::max(largest, std::hypot(shift.column, shift.row));
    if (largest == 0) return {};
    findings_.settings.push_back(
        {"largest_shift", Origin::file, largest, standard_units(Quantity::pixel_index), stored.source});
    return shifts;
  }

  void read_pixels(const StoredOrbit& stored, CircularOrbit& orbit) {
    using enum Quantity;
    orbit.pixel_width = scalar("pixel_width", length, options_.pixel_width, stored.pixel_width);
    orbit.pixel_height = scalar("pixel_height", length, options_.pixel_height, stored.pixel_height);
    orbit.center_column =
        scalar("center_column", pixel_index, options_.center_column, stored.center_column, middle_of(shape_[2]));
    orbit.center_row =
        scalar("center_row", pixel_index, options_.center_row, stored.center_row, middle_of(shape_[1]));
  }

  /// Resolves one number of the orbit. `name` is the keyword of its option, and its key in the record.
  double scalar(const char* name, Quantity quantity, std::optional<double> given, const Stored<double>& stored,
                std::optional<double> by_default = {}) {
    const auto use = [&](Origin origin, double value) {
      findings_.settings.push_back(
          {name, origin, value, standard_units(quantity), origin == Origin::file ? stored.source : ""});
      return value;
    };
    if (given) return use(Origin::flag, *given);
    if (by_default && stored.is_absent()) return use(Origin::by_default, *by_default);
    if (stored.value && (quantity != Quantity::length || *stored.value > 0))
      return use(Origin::file, *stored.value);

    std::string cause = stored.is_absent() ? stored.source : stored.problem;
    if (stored.value) cause = fmt::format("{} gives {} mm, which is not positive", stored.source, *stored.value);
    if (cause.empty()) cause = fmt::format("{} holds no {}", scan_.frames->label(), name);
    findings_.settings.push_back({name});
    findings_.problems.push_back(fmt::format(
        "{}; give the value with {}, in {}{}", cause, option_name(name), standard_units(quantity),
        std::string_view(name) == "source_to_axis" ? with_option_names(", or `beam=parallel` if there is no source")
                                                   : ""));
    return 0;
  }

  void check_no_orbit_options(const std::string& label, bool lacks_pixels) const {
    const std::initializer_list<std::pair<const char*, bool>> orbit_options = {
        {"source_to_axis", options_.source_to_axis.has_value()},
        {"source_to_detector", options_.source_to_detector.has_value()},
        {"pixel_width", !lacks_pixels && (options_.pixel_width || options_.pixel_height)},
        {"center_column", !lacks_pixels && options_.center_column},
        {"center_row", !lacks_pixels && options_.center_row},
        {"roll", options_.roll.has_value()},
        {"start_angle", options_.start_angle.has_value()},
        {"angle_step", options_.angle_step.has_value()},
        {"arc", options_.arc.has_value()},
        {"angles", !options_.angles.empty()},
        {"angle_units", !options_.angle_units.empty()},
        {"reverse_angles", options_.reverse_angles}};
    std::vector<std::string> given;
    for (const auto& [keyword, is_given] : orbit_options) {
      if (is_given) given.push_back(option_name(keyword));
    }
    if (!given.empty()) {
      throw InputError(
          fmt::format("{} cannot apply, as {} places every view; leave that out, or change the vectors",
                      fmt::join(given, ", "), label));
    }
  }

  std::optional<Geometry> from_geometry_file() {
    const std::string name = options_.geometry.string();
    findings_.files.push_back(options_.geometry);
    GeometryFile file = parse_geometry_file(read_text_file(options_.geometry), name);
    findings_.warnings.insert(findings_.warnings.end(), file.warnings.begin(), file.warnings.end());
    if (file.beam && options_.beam && file.beam != options_.beam)
      throw InputError(format_message("{} describes another beam than `beam` does; leave that out", name));
    const Beam beam = choose_beam(file.beam ? Stored<Beam>{file.beam, name} : scan_.beam);
    findings_.settings.push_back({"vectors", Origin::flag, name});
    check_no_orbit_options(name, file.lacks_pixels);
    if (std::ssize(file.views) != shape_[0]) {
      throw InputError(fmt::format("{} describes {} views, but there are {} in {}{}; make it one for each", name,
                                   file.views.size(), shape_[0], scan_.frames->label(), file.passed_over));
    }
    if (file.lacks_pixels) place_pixels(file.views);
    if (has_problems()) return std::nullopt;
    try {
      return Geometry(shape_[1], shape_[2], std::move(file.views), beam);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
  }

  /// Completes views from a file that gives no pixel size, as RTK's geometry does. The center column and the center
  /// row say where the origin of the images' coordinates lies.
  void place_pixels(std::vector<View>& views) {
    CircularOrbit pixels;
    if (const std::optional<HeaderPixels>& header = scan_.header_pixels) {
      header->turn_steps(views, findings_.warnings);
      read_pixels(header->for_rtk(), pixels);
    } else {
      read_pixels({.pixel_width = scan_.orbit.pixel_width, .pixel_height = scan_.orbit.pixel_height}, pixels);
    }
    for (View& view : views) {
      view.column_step *= pixels.pixel_width;
      view.row_step *= pixels.pixel_height;
      view.detector_middle += (middle_of(shape_[2]) - *pixels.center_column) * view.column_step +
                              (middle_of(shape_[1]) - *pixels.center_row) * view.row_step;
    }
  }

  StoredScan scan_;
  const Shape& shape_;
  const ScanOptions& options_;
  ScanFindings& findings_;
  const std::size_t earlier_problems_ = findings_.problems.size();
};

}  // namespace

ScanGeometry read_geometry(const StoredScan& scan, const Shape& shape, const ScanOptions& options,
                           ScanFindings& findings) {
  ScanGeometry result;
  findings.noting_problems([&] { result = GeometryReader(scan, shape, options, findings).read(); });
  if (!result.geometry) return result;
  if (const auto doubt = doubt_about_distances(*result.geometry)) findings.warnings.push_back(*doubt);
  return result;
}

}  // namespace ctrecon
