#include "io/scan_geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ctrecon/errors.hpp"
#include "io/scan_paths.hpp"
#include "io/unit_names.hpp"

namespace ctrecon {
namespace {

using scan_paths::kNumbersAView;

/// All of a dataset, in standard units.
std::vector<double> read_finite(const hdf5::Dataset& dataset, Index count, Quantity quantity) {
  const double factor = units_factor(dataset.text_attribute("units").value_or(""), quantity, dataset.label());
  std::vector<double> values = dataset.numbers(count);
  for (double& value : values) {
    if (!std::isfinite(value)) throw InputError(fmt::format("{} holds {}", dataset.label(), value));
    value *= factor;
  }
  return values;
}

void check_file_angles(const std::vector<double>& angles, const std::string& label) {
  if (angles.size() < 3) return;
  const auto [lowest, highest] = std::minmax_element(angles.begin(), angles.end());
  const double span = *highest - *lowest;
  if (span == 0) throw InputError(fmt::format("every angle of {} is {}", label, *lowest));
  if (span > 0.5 * std::numbers::pi && span < 2.1 * std::numbers::pi) {
    throw InputError(
        fmt::format("the angles of {} span only {:.3g} degrees, so they look like radians: set its "
                    "attribute 'units' to 'rad'",
                    label, span));
  }
}

/// Takes each value from its flag if there is one, so that a flag also stands in for a broken value in the file.
class OrbitReader {
 public:
  OrbitReader(const hdf5::Reader& file, ScanFindings& findings) : file_(file), findings_(findings) {}

  CircularOrbit read(const Shape& shape, const ScanOptions& options, Beam beam) {
    const bool cone = beam == Beam::cone;
    if (!cone && (options.source_to_axis || options.source_to_detector)) {
      findings_.problems.emplace_back(
          "a parallel beam has no source; leave out --sod and --sdd, or give --beam cone");
    }
    const auto middle = [](Index pixels) { return static_cast<double>(pixels - 1) / 2; };
    using enum Quantity;
    return {
        .source_to_axis = cone ? scalar("source_to_axis", length, "--sod", options.source_to_axis) : 0,
        .source_to_detector = cone ? scalar("source_to_detector", length, "--sdd", options.source_to_detector) : 0,
        .rows = shape[1],
        .columns = shape[2],
        .pixel_width = scalar("pixel_width", length, "--pixel-size", options.pixel_width),
        .pixel_height = scalar("pixel_height", length, "--pixel-size", options.pixel_height),
        .center_column =
            scalar("center_column", pixel_index, "--center-column", options.center_column, middle(shape[2])),
        .center_row = scalar("center_row", pixel_index, "--center-row", options.center_row, middle(shape[1])),
        .roll = scalar("roll", angle, "--roll", options.roll, 0.0),
        .angles = angles(shape[0], options),
        .beam = beam,
    };
  }

 private:
  double scalar(const char* name, Quantity quantity, const char* flag, std::optional<double> given,
                std::optional<double> by_default = {}) {
    const auto use = [&](Origin origin, double value) {
      findings_.settings.push_back({name, origin, value, standard_units(quantity)});
      return value;
    };
    if (given) return use(Origin::flag, *given);
    const std::string path = std::string(scan_paths::kScalars) + name;
    try {
      if (by_default && !file_.has(path)) return use(Origin::by_default, *by_default);
      return use(Origin::file, read_finite(file_.open(path), 1, quantity).front());
    } catch (const InputError& error) {
      findings_.settings.push_back({name});
      findings_.problems.push_back(
          fmt::format("{}; give the value with {}, in {}{}", error.what(), flag, standard_units(quantity),
                      std::string_view(flag) == "--sod" ? ", or --beam parallel if there is no source" : ""));
      return 0;
    }
  }

  std::vector<double> angles(Index views, const ScanOptions& options) {
    const auto record = [&](const char* name, Origin origin, double value) {
      findings_.settings.push_back({name, origin, value, standard_units(Quantity::angle)});
    };
    const auto count = static_cast<double>(views);
    if (options.angle_step || options.arc) {
      const double arc = options.arc ? *options.arc : *options.angle_step * count;
      record("start_angle", options.start_angle ? Origin::flag : Origin::by_default,
             options.start_angle.value_or(0));
      record("angle_step", Origin::flag, arc / count);
      record("arc", Origin::flag, arc);
      if (options.angle_step && options.arc)
        findings_.problems.emplace_back("give --angle-step or --arc, not both");
      if (arc == 0) findings_.problems.emplace_back("--angle-step or --arc is 0; give the rotation in degrees");
      return even_angles(views, arc, options.start_angle.value_or(0));
    }
    try {
      const hdf5::Dataset dataset = file_.open(scan_paths::kAngles);
      std::vector<double> angles = read_finite(dataset, views, Quantity::angle);
      check_file_angles(angles, dataset.label());
      const double shift = options.start_angle.value_or(angles.front()) - angles.front();
      for (double& angle : angles) angle += shift;
      // Each step goes the short way round, as files may wrap their angles at 360.
      double turned = 0;
      for (Index i = 1; i < views; ++i) turned += std::remainder(angles[i] - angles[i - 1], 360);
      const double step = turned / std::max(count - 1, 1.0);
      record("start_angle", options.start_angle ? Origin::flag : Origin::file, angles.front());
      record("angle_step", Origin::file, step);
      record("arc", Origin::file, step * count);
      return angles;
    } catch (const InputError& error) {
      findings_.settings.push_back({"angle_step"});
      findings_.problems.push_back(
          fmt::format("{}; give even angles for the {} views with --arc or --angle-step", error.what(), views));
      return {};
    }
  }

  const hdf5::Reader& file_;
  ScanFindings& findings_;
};

void check_no_orbit_flags(const ScanOptions& options, const std::string& label) {
  const std::initializer_list<std::pair<const char*, bool>> flags = {
      {"--sod", options.source_to_axis.has_value()},
      {"--sdd", options.source_to_detector.has_value()},
      {"--pixel-size", options.pixel_width || options.pixel_height},
      {"--center-column", options.center_column.has_value()},
      {"--center-row", options.center_row.has_value()},
      {"--roll", options.roll.has_value()},
      {"--start-angle", options.start_angle.has_value()},
      {"--angle-step", options.angle_step.has_value()},
      {"--arc", options.arc.has_value()},
      {"--reverse-angles", options.reverse_angles}};
  std::vector<const char*> given;
  for (const auto& [flag, is_given] : flags) {
    if (is_given) given.push_back(flag);
  }
  if (!given.empty()) {
    throw InputError(fmt::format("{} cannot apply, as {} places every view; leave that out, or change the vectors",
                                 fmt::join(given, ", "), label));
  }
}

std::vector<View> read_views(const hdf5::Dataset& vectors, Index views) {
  if (vectors.extents() != std::vector{views, kNumbersAView}) {
    throw InputError(
        fmt::format("{} is {}, but must be {} x {}: for each view the source, the detector's middle, "
                    "the column step and the row step",
                    vectors.label(), vectors.extents_text(), views, kNumbersAView));
  }
  const std::vector<double> numbers = read_finite(vectors, views * kNumbersAView, Quantity::length);
  std::vector<View> result;
  for (Index view = 0; view < views; ++view) {
    const auto vector = [&](Index i) { return Eigen::Vector3d(&numbers[view * kNumbersAView + 3 * i]); };
    result.push_back({vector(0), vector(1), vector(2), vector(3)});
  }
  return result;
}

Beam read_beam(const hdf5::Reader& file, const ScanOptions& options, ScanFindings& findings) {
  const auto use = [&](Origin origin, Beam beam) {
    findings.settings.push_back({"beam", origin, beam == Beam::cone ? "cone" : "parallel"});
    return beam;
  };
  if (options.beam) return use(Origin::flag, *options.beam);
  if (!file.has(scan_paths::kBeam)) return use(Origin::by_default, Beam::cone);
  const hdf5::Dataset dataset = file.open(scan_paths::kBeam);
  const std::string beam = plain_word(dataset.text());
  if (beam != "cone" && beam != "parallel") {
    throw InputError(
        fmt::format("{} is '{}', but must be 'cone' or 'parallel'; say which with --beam", dataset.label(), beam));
  }
  return use(Origin::file, beam == "cone" ? Beam::cone : Beam::parallel);
}

}  // namespace

std::optional<Geometry> read_geometry(const hdf5::Reader& file, const Shape& shape, const ScanOptions& options,
                                      ScanFindings& findings) {
  try {
    const Beam beam = read_beam(file, options, findings);
    if (file.has(scan_paths::kVectors)) {
      const hdf5::Dataset vectors = file.open(scan_paths::kVectors);
      findings.settings.push_back({"vectors", Origin::file, scan_paths::kVectors});
      check_no_orbit_flags(options, vectors.label());
      return Geometry(shape[1], shape[2], read_views(vectors, shape[0]), beam);
    }
    const std::size_t earlier_problems = findings.problems.size();
    CircularOrbit& orbit = findings.orbit.emplace(OrbitReader(file, findings).read(shape, options, beam));
    for (double& angle : orbit.angles) angle *= options.reverse_angles ? -1 : 1;
    if (findings.problems.size() == earlier_problems) return Geometry(orbit);
  } catch (const InputError& error) {
    findings.problems.emplace_back(error.what());
  }
  return std::nullopt;
}

}  // namespace ctrecon
