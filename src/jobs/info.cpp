#include <fmt/format.h>

#include "base/json.hpp"
#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/scan.hpp"
#include "formats/formats.hpp"
#include "geometry/grid_json.hpp"
#include "jobs/convert_volume_job.hpp"
#include "jobs/input_kind.hpp"
#include "output/stored_work.hpp"
#include "scan/resolve_scan.hpp"
#include "scan/scan_checks.hpp"
#include "scan/survey.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {
namespace {

/// Collects the facts about a file both as JSON and as text.
struct Description {
  Json json = Json::object();
  std::string text{};

  void line(std::string_view name, std::string_view value) {
    text += fmt::format("  {:<20}{}\n", printable(name), printable(value));
  }
};

const char* name_of(Origin origin) {
  switch (origin) {
    case Origin::file: return "file";
    case Origin::flag: return "flag";
    case Origin::by_default: return "default";
    case Origin::missing: return "missing";
  }
  return "";
}

std::string value_text(const Setting& setting) {
  if (const auto* number = std::get_if<double>(&setting.value)) {
    return fmt::format("{:.8g} {}", *number, setting.units);
  }
  const auto* text = std::get_if<std::string>(&setting.value);
  return text != nullptr ? *text : "?";
}

void add_grid(Description& description, const char* key, const Grid& grid) {
  description.json[key] = json_value(grid);
  const GridSize& size = grid.size();
  const Eigen::Vector3d& voxel = grid.voxel_size();
  // Rounding hides the last bits of a center that is 0.
  const Eigen::Array3d center = (grid.center().array() * 1e9).round() / 1e9 + 0.0;
  description.line("size", fmt::format("{} x {} x {} voxels (x, y, z)", size.x(), size.y(), size.z()));
  description.line("voxel_size", fmt::format("{:.6g} x {:.6g} x {:.6g} mm", voxel.x(), voxel.y(), voxel.z()));
  description.line("center", fmt::format("{:.6g}, {:.6g}, {:.6g} mm", center.x(), center.y(), center.z()));
  if (!is_rotated(grid)) return;
  const Eigen::Vector3d& rotation = grid.rotation();
  description.line("rotation", fmt::format("{:.6g}, {:.6g}, {:.6g} degrees about x, then y, then z", rotation.x(),
                                           rotation.y(), rotation.z()));
}

void add_settings(Description& description, const std::vector<Setting>& settings, const std::string& file) {
  for (const Setting& setting : settings) {
    Json& entry = description.json["settings"][setting.name];
    entry = {{"value", json_value(setting)}, {"origin", name_of(setting.origin)}};
    if (!setting.units.empty()) entry["units"] = setting.units;
    if (!setting.source.empty()) description.json["sources"][setting.name] = setting.source;
    std::string_view source = setting.source;
    if (const std::string in_file = " in " + file; source.ends_with(in_file)) source.remove_suffix(in_file.size());
    description.line(setting.name, fmt::format("{:<23} ({}){}{}", value_text(setting), name_of(setting.origin),
                                               source.empty() ? "" : "  ", source));
  }
}

void add_list(Description& description, const char* key, const char* title, const std::vector<std::string>& lines) {
  description.json[key] = lines;
  if (!lines.empty()) description.text += fmt::format("{}\n", title);
  for (const std::string& line : lines) description.text += fmt::format("  {}\n", printable(line));
}

Description describe_scan(const std::filesystem::path& path, const ScanOptions& options) {
  const StoredScan stored = read_stored_scan(path, options);
  ScanFindings findings;
  const ScanContents scan = resolve_scan(stored, options, findings);
  const bool is_resolved = findings.problems.empty();
  const Frames::Info& frames = scan.frame_files->info();
  Description description{{{"kind", "scan"},
                           {"format", stored.format},
                           {"frames", frames.label},
                           {"shape", frames.shape},
                           {"type", frames.type},
                           {"storage", frames.storage}},
                          fmt::format("Scan file {}\n", printable(path.string()))};
  description.line("format", stored.format);
  description.line(
      "frames", fmt::format("{} views x {} rows x {} columns", frames.shape[0], frames.shape[1], frames.shape[2]));
  description.line("stored in", frames.label);
  description.line("stored as", fmt::format("{}, {}", frames.type, frames.storage));
  add_settings(description, findings.settings, (stored.files.empty() ? path : stored.files.front()).string());

  if (scan.axis_is_unconfirmed) {
    findings.warnings.emplace_back(
        "the signs of the center column, the roll and the rotation are unconfirmed, so a job calibrates them "
        "first");
  }
  const WarningLog log(drop_notice, /*is_strict=*/false, findings.warnings);
  inherit_warnings(Location(path).file, log);
  findings.noting_problems([&] {
    check_frame_files(scan);
    if (is_resolved) check_before_reading(Survey(scan, options.keep_bad_views, log, {}).applied_to(scan), log);
  });
  findings.noting_problems([&] {
    if (!scan.geometry) return;
    const Grid grid = field_of_view(*scan.geometry);
    description.text += "Default volume\n";
    add_grid(description, "default_volume", grid);
  });
  add_list(description, "warnings", "Warnings", log.warnings());
  add_list(description, "problems", "Problems", findings.problems);
  return description;
}

std::string plain_text_of(const Json& value) {
  if (value.is_null()) return "automatic";
  if (value.is_array() && value.size() > 4)
    return fmt::format("[{}, ..., {}]", value.front().dump(), value.back().dump());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// Adds one line of text for each value of a job's record, whose objects nest only one level deep.
void add_job(Description& description, const char* title, const Json& record) {
  if (!record.is_object() || record.empty()) return;
  description.text += fmt::format("{}\n", title);
  for (const auto& setting : record.items()) {
    const std::string& key = setting.key();
    if (key == "volume" || key == "warnings" || key == kOriginalKey || key == kEarlierConversionsKey) continue;
    if (!setting.value().is_object()) {
      description.line(key, plain_text_of(setting.value()));
      continue;
    }
    for (const auto& inner : setting.value().items()) description.line(inner.key(), plain_text_of(inner.value()));
  }
}

/// Adds the jobs that made a volume, from the last to the first.
void add_record(Description& description, const Json& record) {
  description.json["settings"] = record;
  add_job(description, "Made with", record);
  const Json earlier = record.value(kEarlierConversionsKey, Json::array());
  for (auto job = earlier.rbegin(); job != earlier.rend(); ++job)
    add_job(description, "Converted before with", *job);
  add_job(description, "First made with", record.value(kOriginalKey, Json()));
}

Description description_of_volume(const std::filesystem::path& path, const VolumeFormat& format) {
  const VolumeFacts volume = describe_volume(path);
  // The description of a folder comes from its metadata alone. Opening it refuses one that lacks a file.
  if (format.is_folder) open_volume(path);
  Description description{{{"kind", "volume"},
                           {"format", format.name},
                           {"shape", volume.grid.shape()},
                           {"type", volume.type},
                           {"units", volume.units}},
                          fmt::format("Volume file {}\n", printable(path.string()))};
  description.line("format", format.name);
  add_grid(description, "volume", volume.grid);
  description.line("values", fmt::format("{}, in {}", volume.type, volume.units));
  if (const std::optional<VoxelWindow>& window = volume.window) {
    description.json["window"] = {window->low, window->high};
    description.line("window",
                     fmt::format("0 to {} stand for {:.6g} to {:.6g}",
                                 highest_level(volume.type == "uint8" ? VoxelType::uint8 : VoxelType::uint16),
                                 window->low, window->high));
  }
  add_record(description, volume.settings);
  add_list(description, "warnings", "Warnings", warnings_in(volume.settings));
  return description;
}

}  // namespace

std::string describe_file(const std::filesystem::path& path, const ScanOptions& options, Format format) {
  const Location location(path);
  const VolumeFormat* const volume =
      holds_hdf5_frames(location.file) ? nullptr : volume_format_at(location, options);
  const Description description =
      volume != nullptr ? description_of_volume(path, *volume) : describe_scan(path, options);
  switch (format) {
    case Format::text: return description.text;
    case Format::json: return json_text(description.json) + "\n";
  }
  return {};
}

}  // namespace ctrecon
