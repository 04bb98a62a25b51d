#include "formats/frames_description.hpp"

#include <fmt/core.h>

#include "ctrecon/version.hpp"
#include "formats/optional_scalars.hpp"
#include "formats/scan_paths.hpp"
#include "formats/scan_writer.hpp"
#include "formats/text/geometry_file.hpp"
#include "geometry/beam.hpp"
#include "geometry/orbits.hpp"
#include "options/choices.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {
namespace {

constexpr const char* kFramesKind = "ctrecon frames";
/// The vectors of a cylindrical detector stand in an object under this key. A program that would take that detector
/// for a flat one expects a list there, and so refuses the frames.
constexpr const char* kUnrolledKey = "unrolled";

Json json_of_orbit(const CircularOrbit& orbit) {
  Json json = Json::object();
  if (!is_parallel(orbit.beam))
    json = {{"source_to_axis", orbit.source_to_axis}, {"source_to_detector", orbit.source_to_detector}};
  json["pixel_width"] = orbit.pixel_width;
  json["pixel_height"] = orbit.pixel_height;
  json["center_column"] = orbit.center_column.value_or(middle_of(orbit.columns));
  json["center_row"] = orbit.center_row.value_or(middle_of(orbit.rows));
  json["roll"] = orbit.roll;
  json["angles"] = orbit.angles;
  for (const OptionalScalar& scalar : kOptionalScalars) {
    if (orbit.*scalar.value != 0) json[scalar.name] = orbit.*scalar.value;
  }
  if (orbit.feed != 0) json["level_angle"] = level_angle_of(orbit);
  if (orbit.detector_shape != DetectorShape::flat) json["detector_shape"] = name_of(orbit.detector_shape);
  return json;
}

Json json_of_vectors(const Geometry& geometry) {
  const std::vector<double> numbers = numbers_of(geometry);
  Json rows = Json::array();
  for (auto first = numbers.begin(); first != numbers.end(); first += scan_paths::kNumbersPerView)
    rows.push_back(std::vector(first, first + scan_paths::kNumbersPerView));
  if (geometry.detector_radius() == 0) return {{"vectors", std::move(rows)}};
  return {{"detector_radius", geometry.detector_radius()}, {"vectors", {{kUnrolledKey, std::move(rows)}}}};
}

/// Returns the member `key` of a description, as `read` converts it. `wanted` says what the member must be.
template <class Value, class Read>
Stored<Value> described_value(const Json& description, const char* key, const std::string& name,
                              std::string_view wanted, Read read) {
  if (!description.contains(key)) return Stored<Value>::absent(fmt::format("{} has no {}", name, key));
  const std::string source = fmt::format("{} in {}", key, name);
  const std::optional<Value> value = read(description[key]);
  return {value, source, value ? "" : fmt::format("{} must be {}", source, wanted)};
}

bool is_list_of_numbers(const Json& list, Index count) {
  return list.is_array() && std::ssize(list) == count &&
         std::all_of(list.begin(), list.end(), [](const Json& item) { return item.is_number(); });
}

Stored<double> described_number(const Json& description, const char* key, const std::string& name) {
  return described_value<double>(description, key, name, "a number", [](const Json& value) {
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  });
}

/// Reads a member that must be the name of one of two values of an enumeration.
template <class Choice>
Stored<Choice> described_choice(const Json& description, const char* key, const std::string& name, Choice one,
                                Choice other) {
  const auto read = [&](const Json& word) -> std::optional<Choice> {
    if (word == name_of(one)) return one;
    return word == name_of(other) ? std::optional(other) : std::nullopt;
  };
  return described_value<Choice>(description, key, name, fmt::format("{} or {}", name_of(one), name_of(other)),
                                 read);
}

StoredOrbit described_orbit(const Json& description, Index views, const std::string& name) {
  const auto number = [&](const char* key) { return described_number(description, key, name); };
  const auto angles = [&](const Json& list) -> std::optional<StoredAngles> {
    if (!is_list_of_numbers(list, views)) return std::nullopt;
    return StoredAngles{list.get<std::vector<double>>(), "degrees"};
  };
  StoredOrbit orbit{number("source_to_axis"),
                    number("source_to_detector"),
                    number("pixel_width"),
                    number("pixel_height"),
                    number("center_column"),
                    number("center_row"),
                    number("roll"),
                    described_value<StoredAngles>(description, "angles", name, "one number for each view", angles)};
  for (const OptionalScalar& scalar : kOptionalScalars) orbit.*scalar.stored = number(scalar.name);
  orbit.level_angle = number("level_angle");
  orbit.detector_shape =
      described_choice(description, "detector_shape", name, DetectorShape::flat, DetectorShape::cylinder);
  return orbit;
}

Stored<std::vector<View>> described_vectors(const Json& description, Index views, const std::string& name) {
  const auto read = [&](const Json& member) -> std::optional<std::vector<View>> {
    const bool is_unrolled = member.contains(kUnrolledKey) && description.contains("detector_radius");
    const Json& rows = is_unrolled ? member[kUnrolledKey] : member;
    if (!rows.is_array() || std::ssize(rows) != views) return std::nullopt;
    std::vector<double> numbers;
    for (const Json& row : rows) {
      if (!is_list_of_numbers(row, scan_paths::kNumbersPerView)) return std::nullopt;
      for (const Json& number : row) numbers.push_back(number.get<double>());
    }
    return views_from_numbers(numbers);
  };
  return described_value<std::vector<View>>(description, "vectors", name, "12 numbers for each view", read);
}

Shape described_shape(const Json& description, const std::string& name) {
  const Json shape = description.value("shape", Json());
  const auto is_side = [](const Json& side) { return side.is_number_unsigned() && side >= 1 && side <= kMaxSide; };
  if (!is_list_of_numbers(shape, 3) || !std::all_of(shape.begin(), shape.end(), is_side))
    throw InputError(fmt::format("the shape in {} must be the views, rows and columns; restore that file", name));
  return shape.get<Shape>();
}

}  // namespace

Json describe_frames(const Geometry& geometry, const std::optional<CircularOrbit>& orbit, const Json& record) {
  // tifffile takes the shape of its array from a description that has this key.
  Json description = {{"shape", geometry.shape()},
                      {"kind", kFramesKind},
                      {"program_version", version()},
                      {"values", name_of(Values::line_integrals)},
                      {"beam", name_of(geometry.beam())}};
  if (orbit) description.update(json_of_orbit(*orbit));
  if (!orbit || !is_plain_circle(*orbit)) description.update(json_of_vectors(geometry));
  description["settings"] = record;
  return description;
}

std::optional<FramesDescription> parse_frames_description(std::string_view text, const std::string& name) {
  const Json json = parse_stored_json(text, /*allow_exceptions=*/false);
  if (!is_sound_record(json) || json.value("kind", Json()) != kFramesKind) return std::nullopt;
  const Shape shape = described_shape(json, name);
  const Json record = json.value("settings", Json());
  FramesDescription description{shape,
                                described_choice(json, "beam", name, Beam::cone, Beam::parallel),
                                described_orbit(json, shape[0], name),
                                described_vectors(json, shape[0], name),
                                described_number(json, "detector_radius", name),
                                json_text(record)};
  if (!record.contains("warnings")) return description;
  for (const Json& warning : record["warnings"]) {
    if (warning.is_string()) description.warnings.push_back(warning);
  }
  return description;
}

}  // namespace ctrecon
