#include "scan/scan_geometry.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "ctrecon/orbit_fit.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/optional_scalars.hpp"
#include "formats/scan_paths.hpp"
#include "formats/text/geometry_file.hpp"
#include "formats/text/shift_table.hpp"
#include "geometry/axis_column.hpp"
#include "geometry/beam.hpp"
#include "geometry/orbits.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"
#include "scan/distance_checks.hpp"
#include "scan/scan_angles.hpp"
#include "scan/scan_in_memory.hpp"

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

/// Returns the orbit as the file gives it. Throws InputError if the file lacks its pixel size or its angles.
CircularOrbit orbit_as_stored(const StoredScan& scan) {
  const StoredOrbit& stored = scan.orbit;
  CircularOrbit orbit{.source_to_axis = stored.source_to_axis.value.value_or(0),
                      .source_to_detector = stored.source_to_detector.value.value_or(0),
                      .rows = scan.frames->shape()[1],
                      .columns = scan.frames->shape()[2],
                      .pixel_width = stored.pixel_width.get(),
                      .pixel_height = stored.pixel_height.get(),
                      .center_column = stored.center_column.value,
                      .center_row = stored.center_row.value,
                      .roll = stored.roll.value.value_or(0),
                      .angles = stored.angles.get().numbers,
                      .beam = scan.beam.value.value_or(Beam::cone),
                      .detector_shape = stored.detector_shape.value.value_or(DetectorShape::flat),
                      .level_angle = stored.level_angle.value};
  for (const OptionalScalar& own : kOptionalScalars) orbit.*own.value = (stored.*own.stored).value.value_or(0);
  return orbit;
}

/// A scan file whose orbit is more than a plain circle also holds vectors, for programs that know only plain
/// circles. Returns whether those vectors say no more than the orbit, which is then the better choice, as it can be
/// overridden.
bool vectors_repeat_orbit(const StoredScan& scan) {
  const Shifts shifts = scan.orbit.shifts.value.value_or(Shifts());
  const auto agree = [](const View& one, const View& other) {
    return (one.source - other.source).norm() + (one.detector_middle - other.detector_middle).norm() +
               (one.column_step - other.column_step).norm() + (one.row_step - other.row_step).norm() <
           1e-6 * one.column_step.norm();
  };
  const auto compare = [&] {
    const CircularOrbit orbit = orbit_as_stored(scan);
    if (shifts.empty() ? is_plain_circle(orbit) : shifts.size() != orbit.angles.size()) return false;
    const Geometry geometry = shifted(Geometry(orbit), shifts);
    return geometry.detector_radius() == scan.detector_radius.value.value_or(geometry.detector_radius()) &&
           std::ranges::equal(geometry.views(), scan.vectors.get(), agree);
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
    if (!options_.geometry.empty())
      return {.geometry = from_geometry_file(), .center_of_vectors = center_of_vectors_};
    const Beam beam = choose("beam", options_.beam, scan_.beam, Beam::cone);
    if (!scan_.vectors.is_absent() && !vectors_repeat_orbit(scan_)) {
      findings_.settings.push_back({"vectors", Origin::file, scan_paths::kVectors});
      check_no_orbit_options(scan_.vectors.source, /*lacks_pixels=*/false);
      const Geometry vectors = centered({shape_[1], shape_[2], scan_.vectors.get(), beam, radius_beside_vectors()});
      return {.geometry = with_given_shifts(vectors), .center_of_vectors = center_of_vectors_};
    }
    CircularOrbit orbit = read_orbit(beam);
    const Shifts shifts = sum_of(read_shifts(), given_shifts());
    if (has_problems()) return {};
    // The heights of a helix must not change when views are left out, so its level angle is settled here.
    if (orbit.feed != 0) orbit.level_angle = read_level_angle(orbit);
    return {shifted(Geometry(orbit), shifts), orbit, shifts};
  }

 private:
  bool has_problems() const { return findings_.problems.size() > earlier_problems_; }

  /// Resolves a value of an enumeration. `name` is the keyword of its option, and its key in the record.
  template <class Choice>
  Choice choose(const char* name, std::optional<Choice> given, const Stored<Choice>& stored, Choice by_default) {
    if (!given && !stored.problem.empty())
      throw InputError(fmt::format("{}; say which with {}", stored.problem, option_name(name)));
    const Choice choice = given.value_or(stored.value.value_or(by_default));
    const Origin origin = given ? Origin::flag : (stored.value ? Origin::file : Origin::by_default);
    findings_.settings.push_back(
        {name, origin, std::string(name_of(choice)), {}, origin == Origin::file ? stored.source : ""});
    return choice;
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
    for (double& angle : orbit.angles) angle *= options_.reverse_angles ? -1 : 1;
    read_optional_values(orbit);
    return orbit;
  }

  /// Reads the values that a plain circle lacks. They enter the record only if they are set, so that a job on a
  /// plain circle has the identity that it always had.
  void read_optional_values(CircularOrbit& orbit) {
    StoredOrbit& stored = scan_.orbit;
    // The file's feed goes with the file's angles, so each view keeps its height when those are negated.
    if (stored.feed.value && options_.reverse_angles) stored.feed.value = 0 - *stored.feed.value;
    for (const OptionalScalar& own : kOptionalScalars) {
      if (options_.*own.option || !(stored.*own.stored).is_absent())
        orbit.*own.value = scalar(own.name, own.quantity, options_.*own.option, stored.*own.stored, 0.0);
    }
    if (options_.detector_shape || !stored.detector_shape.is_absent()) {
      orbit.detector_shape =
          choose("detector_shape", options_.detector_shape, stored.detector_shape, DetectorShape::flat);
    } else if (scan_.detector_radius.value.value_or(0) != 0) {
      findings_.problems.push_back(
          format_message("{} goes only with vectors; say what the detector is with `detector_shape`",
                         scan_.detector_radius.source));
    }
  }

  /// Returns the angle at which a helix passes z = 0. If options replace the file's angles, the file's level angle
  /// keeps its place among the views.
  double read_level_angle(const CircularOrbit& orbit) {
    const Stored<double>& stored = scan_.orbit.level_angle;
    if (!stored.problem.empty()) throw InputError(stored.problem + "; correct it, or remove it");
    std::optional<double> level;
    if (stored.value) {
      ScanFindings ignored;
      const std::vector<double> own = read_angles(
          scan_, shape_[0], {.framing = options_.framing, .angle_units = options_.angle_units, .feed = orbit.feed},
          ignored);
      if (own == orbit.angles) {
        level = stored.value;
      } else if (!own.empty() && own.back() != own.front()) {
        level = std::lerp(orbit.angles.front(), orbit.angles.back(),
                          (*stored.value - own.front()) / (own.back() - own.front()));
      }
    }
    return scalar("level_angle", Quantity::angle, {}, {level, stored.source}, level_angle_of(orbit));
  }

  Shifts given_shifts() {
    if (options_.shifts.empty()) return {};
    findings_.files.push_back(options_.shifts);
    return parse_shift_table(read_text_file(options_.shifts), options_.shifts.string(), shape_[0]);
  }

  /// Returns the radius of the detector that vectors describe, or 0 if it is flat.
  double radius_beside_vectors() {
    const bool is_cylinder = scan_.orbit.detector_shape.value == DetectorShape::cylinder;
    if (!is_cylinder && scan_.detector_radius.is_absent()) return 0;
    const Stored<double>& radius =
        scan_.detector_radius.is_absent() ? scan_.orbit.source_to_detector : scan_.detector_radius;
    findings_.settings.push_back(
        {"detector_radius", Origin::file, radius.get(), standard_units(Quantity::length), radius.source});
    return radius.get();
  }

  /// Moves the detectors of vectors in their planes, all by one amount, to the given center column and center row.
  Geometry centered(const Geometry& vectors) {
    center_of_vectors_ =
        options_.center_column ? options_.center_column : if_readable([&] { return axis_column(vectors); });
    if (!options_.center_column && !options_.center_row) return vectors;
    const auto distance_to = [&](const char* name, std::optional<double> given,
                                 double (*present)(const Geometry&)) {
      if (given && !std::isfinite(*given)) throw InputError(fmt::format("{} must be finite", option_name(name)));
      return given ? scalar(name, Quantity::pixel_index, given, {}) - present(vectors) : 0;
    };
    const Shift shift{distance_to("center_column", options_.center_column, axis_column),
                      distance_to("center_row", options_.center_row, axis_row)};
    return shifted(vectors, Shifts(shape_[0], shift));
  }

  Geometry with_given_shifts(const Geometry& vectors) { return shifted(vectors, given_shifts()); }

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
    // A length that has no default is a distance or a size, and must be positive.
    if (stored.value && (by_default || *stored.value > 0)) return use(Origin::file, *stored.value);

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
        {"roll", options_.roll.value_or(0) != 0},  // The result of a calibration names a roll of 0.
        {"start_angle", options_.start_angle.has_value()},
        {"angle_step", options_.angle_step.has_value()},
        {"arc", options_.arc.has_value()},
        {"angles", !options_.angles.empty()},
        {"angle_units", !options_.angle_units.empty()},
        {"reverse_angles", options_.reverse_angles},
        {"detector_shape", options_.detector_shape.has_value()}};
    std::vector<std::string> given;
    for (const auto& [keyword, is_given] : orbit_options) {
      if (is_given) given.push_back(option_name(keyword));
    }
    for (const OptionalScalar& own : kOptionalScalars) {
      if (options_.*own.option) given.push_back(option_name(own.name));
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
    const Beam beam =
        choose("beam", options_.beam, file.beam ? Stored<Beam>{file.beam, name} : scan_.beam, Beam::cone);
    findings_.settings.push_back({"vectors", Origin::flag, name});
    check_no_orbit_options(name, file.lacks_pixels);
    if (std::ssize(file.views) != shape_[0]) {
      throw InputError(fmt::format("{} describes {} views, but there are {} in {}{}; make it one for each", name,
                                   file.views.size(), shape_[0], scan_.frames->label(), file.passed_over));
    }
    if (file.lacks_pixels) place_pixels(file.views);
    if (has_problems()) return std::nullopt;
    if (file.detector_radius.value_or(0) != 0) scan_.detector_radius = {file.detector_radius, name};
    const double radius = file.detector_radius == 0 ? 0 : radius_beside_vectors();
    const Geometry vectors = [&] {
      try {
        return Geometry(shape_[1], shape_[2], std::move(file.views), beam, radius);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", name, error.what()));
      }
    }();
    return with_given_shifts(file.lacks_pixels ? vectors : centered(vectors));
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
    center_of_vectors_ = pixels.center_column;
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
  std::optional<double> center_of_vectors_;
  const std::size_t earlier_problems_ = findings_.problems.size();
};

}  // namespace

ScanGeometry read_geometry(const StoredScan& scan, const Shape& shape, const ScanOptions& options,
                           ScanFindings& findings) {
  ScanGeometry result;
  findings.noting_problems([&] { result = GeometryReader(scan, shape, options, findings).read(); });
  if (!result.geometry) return result;
  if (const auto doubt = doubt_about_distances(*result.geometry)) findings.warnings.push_back(*doubt);
  // Angles from a file have had a check of their own, which names the option for their units.
  if (options.arc || options.angle_step || (scan.format == kArraysFormat && options.angles.empty())) {
    if (const auto doubt = doubt_about_angles(*result.geometry)) findings.warnings.push_back(*doubt);
  }
  return result;
}

Geometry read_geometry(const std::filesystem::path& path, Index rows, Index columns, const ScanOptions& options) {
  const Shape shape{std::ssize(parse_geometry_file(read_text_file(path), path.string()).views), rows, columns};
  ScanOptions with_file = options;
  with_file.geometry = path;
  ScanFindings findings;
  const ScanGeometry read = read_geometry({.frames = missing_frames(shape, "the detector", "there are no frames")},
                                          shape, with_file, findings);
  if (!read.geometry) throw InputError(fmt::to_string(fmt::join(findings.problems, "; ")));
  for (const std::string& warning : findings.warnings) warn(options.on_notice, warning);
  return *read.geometry;
}

}  // namespace ctrecon
