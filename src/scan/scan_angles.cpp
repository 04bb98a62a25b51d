#include "scan/scan_angles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/units.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/hdf5_values.hpp"
#include "formats/scan_paths.hpp"
#include "formats/text/angle_list.hpp"
#include "geometry/radians.hpp"
#include "options/messages.hpp"
#include "scan/scan_in_memory.hpp"

namespace ctrecon {
namespace {

Stored<StoredAngles> read_angle_file(const ScanOptions& options, ScanFindings& findings) {
  const Location location(options.angles);
  findings.files.push_back(location.file);
  if (!location.inside.empty() || hdf5::is_hdf5_file(location.file)) {
    const hdf5::Reader file(location.file);
    Stored<StoredAngles> angles =
        stored_angles(file, location.inside.empty() ? scan_paths::kAngles : location.inside);
    std::ranges::copy(file.files(), std::back_inserter(findings.files));
    return angles;
  }
  AngleList list = parse_angles(read_text_file(location.file), location.file.string(), options.angle_lines,
                                options.angle_column);
  return {std::move(list.angles), std::move(list.source)};
}

/// Throws InputError if the numbers look as if they were in other units than those assumed.
void check_units(const std::vector<double>& numbers, double factor, bool is_helix, const std::string& source,
                 ScanFindings& findings) {
  if (numbers.size() < 3) return;
  const auto [least, most] = std::ranges::minmax(numbers);
  const double span = most - least;
  if (factor == 1 && span > 0.5 * std::numbers::pi && span < 2.1 * std::numbers::pi) {
    throw InputError(
        format_message("the angles of {} span only {:.3g} degrees, so they look like radians: say which they are "
                       "with `angle_units=rad` or `angle_units=deg`",
                       source, span));
  }
  if (factor == 1 && span < 20 * std::numbers::pi && !span_a_round_arc(numbers)) {
    findings.warnings.push_back(format_message(
        "the angles of {} span only {:.3g} degrees; if they are radians, add `angle_units=rad`", source, span));
  }
  if (is_helix) return;  // A long helix does span hundreds of radians.
  const double step = span / static_cast<double>(numbers.size() - 1);
  const auto spans = [&](double arc) { return std::abs(span + step / 2 - arc) < step / 2 + 0.01 * arc; };
  if (factor == degrees(1) && (spans(180) || spans(360) || (span > 150 && span < 360 && step > 0.1))) {
    throw InputError(
        format_message("the angles of {} span {:.4g} radians, so they look like degrees: say which they are with "
                       "`angle_units=deg` or `angle_units=rad`",
                       source, span));
  }
}

/// Throws InputError unless the views before `end` have real angles. An angle that was never written reads as 0, so
/// a long run of zeros at the end shows a scan that was cut short.
void check_written(const std::vector<double>& angles, Index end, const std::string& source) {
  Index run = 0;
  Index longest_before = 1;
  for (Index i = 0; i < end; ++i) {
    if (!std::isfinite(angles[i])) throw InputError(fmt::format("{} holds {} for view {}", source, angles[i], i));
    if (i > 0 && angles[i] != angles[i - 1]) longest_before = std::max(longest_before, std::exchange(run, 0));
    ++run;
  }
  if (end > 2 && run == end) throw InputError(fmt::format("every angle of {} is {}", source, angles.front()));
  if (angles[end - 1] == 0 && run > 3 * longest_before) {
    throw InputError(
        format_message("the last {0} angles of {1} are 0, as if they were never written; `views=:{2}|slice({2})` "
                       "leaves those views out",
                       run, source, end - run));
  }
}

/// The height of a view in a helix follows from its angle, but many scanners store that angle modulo 360 degrees.
/// Restores the whole turns to such angles. Throws InputError if the first `end` views do not show how many there
/// are.
void unwrap_turns(std::vector<double>& angles, Index end, const std::string& source) {
  constexpr double kJitter = 5;  // degrees
  if (const auto [least, most] = std::ranges::minmax(angles); most - least > 360 + kJitter) return;
  bool has_wrapped = false;
  double back = 0;
  double forth = 0;
  for (Index i = 1; i < std::ssize(angles); ++i) {
    const double turns = std::round((angles[i - 1] - angles[i]) / 360);
    angles[i] += 360 * turns;
    if (i >= end) continue;
    has_wrapped = has_wrapped || turns != 0;
    back = std::max(back, angles[i - 1] - angles[i]);
    forth = std::max(forth, angles[i] - angles[i - 1]);
  }
  if (has_wrapped && std::min(back, forth) > kJitter) {
    throw InputError(fmt::format(
        "the angles of {} stay within one turn and go both ways, so they do not tell the height of a view in a "
        "helix, for which they must count on past 360 degrees",
        source));
  }
}

std::vector<double> in_degrees(const Stored<StoredAngles>& stored, const StoredScan& scan, Index views,
                               const ScanOptions& options, ScanFindings& findings) {
  std::vector<double> angles = of_views(stored.get().numbers, scan);
  const bool units_are_given = !options.angle_units.empty();
  const double factor = units_are_given
                            ? units_factor(options.angle_units, Quantity::angle, option_name("angle_units"))
                            : units_factor(stored.get().units, Quantity::angle, stored.source);
  // A scanner's list includes the view that closes the circle.
  if (scan.is_from_vendor && std::ssize(angles) == views + 1 &&
      std::abs(std::remainder(factor * (angles.back() - angles.front()), 360)) < 0.1)
    angles.pop_back();
  if (std::ssize(angles) != views) {
    const bool too_many = std::ssize(angles) > views && !options.angles.empty();
    throw InputError(fmt::format(
        "there are {} angles in {}, but {} views in {}{}", angles.size(), stored.source, views,
        scan.frames->label(),
        too_many ? with_option_names("; `angle_lines=FIRST:LAST|slice(A, B)` takes some of a text's lines")
                 : stored.get().passed_over + "; give one for each"));
  }
  const Index end = options.framing.views.end.value_or(views);
  check_written(angles, end, stored.source);
  std::ranges::replace_if(
      angles, [](double angle) { return !std::isfinite(angle); },
      angles[end - 1]);  // Those views are not selected.
  const bool is_helix = options.feed.value_or(scan.orbit.feed.value.value_or(0)) != 0;
  // The angles of a Geometry are degrees by definition, so read_geometry() only warns of them.
  if (!units_are_given && (scan.format != kArraysFormat || !options.angles.empty()))
    check_units(angles, factor, is_helix, stored.source, findings);
  for (double& angle : angles) angle *= factor;
  if (is_helix) unwrap_turns(angles, end, stored.source);
  return angles;
}

}  // namespace

std::vector<double> read_angles(const StoredScan& scan, Index views, const ScanOptions& options,
                                ScanFindings& findings) {
  const auto record = [&](const char* name, Origin origin, double value, std::string source = {}) {
    findings.settings.push_back({name, origin, value, standard_units(Quantity::angle), std::move(source)});
  };
  const bool has_file = !options.angles.empty();
  if (!has_file && (options.angle_column || options.angle_lines.begin != 0 || options.angle_lines.end))
    findings.problems.emplace_back(
        with_option_names("`angle_lines` and `angle_column` are for a text file; name it with `angles`"));
  const auto count = static_cast<double>(views);
  if (options.angle_step || options.arc) {
    const double arc = options.arc ? *options.arc : *options.angle_step * count;
    record("start_angle", options.start_angle ? Origin::flag : Origin::by_default, options.start_angle.value_or(0));
    record("angle_step", Origin::flag, arc / count);
    record("arc", Origin::flag, arc);
    if (options.angle_step && options.arc)
      findings.problems.emplace_back(with_option_names("give `angle_step` or `arc`, not both"));
    if (has_file)
      findings.problems.emplace_back(with_option_names("give `angles`, or else `angle_step` or `arc`, not both"));
    if (!options.angle_units.empty())
      findings.problems.emplace_back(
          with_option_names("`angle_step` and `arc` are always degrees; leave out `angle_units`"));
    if (arc == 0)
      findings.problems.emplace_back(with_option_names("`angle_step` or `arc` is 0; give the rotation in degrees"));
    return even_angles(views, arc, options.start_angle.value_or(0));
  }
  try {
    const Stored<StoredAngles> stored = has_file ? read_angle_file(options, findings) : scan.orbit.angles;
    if (stored.is_absent() && stored.source.empty()) throw InputError(scan.frames->label() + " holds no angles");
    std::vector<double> angles = in_degrees(stored, scan, views, options, findings);
    const double shift = options.start_angle.value_or(angles.front()) - angles.front();
    for (double& angle : angles) angle += shift;
    // Each step goes the short way round, as files may wrap their angles at 360.
    double turned = 0;
    for (Index i = 1; i < views; ++i) turned += std::remainder(angles[i] - angles[i - 1], 360);
    const double step = turned / std::max(count - 1, 1.0);
    if (has_file) findings.settings.push_back({"angles", Origin::flag, stored.source});
    record("start_angle", options.start_angle ? Origin::flag : Origin::file, angles.front());
    record("angle_step", Origin::file, step, stored.source);
    record("arc", Origin::file, step * count);
    return angles;
  } catch (const InputError& error) {
    findings.settings.push_back({"angle_step"});
    findings.problems.push_back(
        has_file ? error.what()
                 : format_message("{}; give the angles of the {} views with `arc`, `angle_step` or `angles=FILE`",
                                  error.what(), views));
    return {};
  }
}

}  // namespace ctrecon
