#include <fmt/format.h>

#include "ctrecon/errors.hpp"
#include "ctrecon/scan.hpp"
#include "io/json.hpp"
#include "io/scan_file.hpp"
#include "io/scan_paths.hpp"
#include "io/volume_file.hpp"

namespace ctrecon {
namespace {

/// The same facts in both forms.
struct Description {
  Json json = Json::object();
  std::string text{};

  void line(std::string_view name, std::string_view value) { text += fmt::format("  {:<20}{}\n", name, value); }
};

const char* name_of(Origin origin) {
  switch (origin) {
    case Origin::file: return "file";
    case Origin::flag: return "flag";
    case Origin::by_default: return "default";
    case Origin::missing: break;
  }
  return "missing";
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
}

Description describe_scan(const hdf5::Reader& file, const ScanOptions& options) {
  const ScanFile scan(file, options);
  const FrameLayout& layout = scan.frames->layout();
  const std::string type = scan.frames->dataset().type_text();
  Description description{{{"kind", "scan"}, {"shape", layout.shape}, {"type", type}, {"storage", layout.text()}},
                          fmt::format("Scan file {}\n", file.path().string())};
  description.line(
      "frames", fmt::format("{} views x {} rows x {} columns", layout.shape[0], layout.shape[1], layout.shape[2]));
  description.line("stored as", fmt::format("{}, {}", type, layout.text()));
  for (const Setting& setting : scan.findings.settings) {
    Json& entry = description.json["settings"][setting.name];
    entry = {{"value", json_value(setting)}, {"origin", name_of(setting.origin)}};
    if (!setting.units.empty()) entry["units"] = setting.units;
    description.line(setting.name, fmt::format("{:<23} ({})", value_text(setting), name_of(setting.origin)));
  }

  std::vector<std::string> problems = scan.findings.problems;
  const auto noting_problems = [&](const auto& step) {
    try {
      step();
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  };
  noting_problems([&] { scan.check_images(); });
  noting_problems([&] {
    if (!scan.geometry) return;
    const Grid grid = field_of_view(*scan.geometry);
    description.text += "Default volume\n";
    add_grid(description, "default_volume", grid);
  });
  description.json["problems"] = problems;
  if (!problems.empty()) description.text += fmt::format("Problems\n  {}\n", fmt::join(problems, "\n  "));
  return description;
}

/// One line a value, and one level of objects, which is all that a record has.
void add_record(Description& description, const Json& record) {
  const auto plain = [](const Json& value) {
    if (value.is_null()) return std::string("automatic");
    if (value.is_array() && value.size() > 4)
      return fmt::format("[{}, ..., {}]", value.front().dump(), value.back().dump());
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  description.json["settings"] = record;
  description.text += "Made with\n";
  for (const auto& setting : record.items()) {
    if (setting.key() == "volume") continue;
    if (!setting.value().is_object()) {
      description.line(setting.key(), plain(setting.value()));
      continue;
    }
    for (const auto& inner : setting.value().items()) description.line(inner.key(), plain(inner.value()));
  }
}

Description describe_volume(const hdf5::Reader& file) {
  const Grid grid = read_grid(file);
  const hdf5::Dataset data = file.open(kVolumeData);
  const std::string units = data.text_attribute("units").value_or("1/mm");
  Description description{
      {{"kind", "volume"}, {"shape", grid.shape()}, {"type", data.type_text()}, {"units", units}},
      fmt::format("Volume file {}\n", file.path().string())};
  add_grid(description, "volume", grid);
  description.line("values", fmt::format("{}, in {}", data.type_text(), units));
  if (file.has(kVolumeSettings)) {
    const Json record = Json::parse(file.open(kVolumeSettings).text(), nullptr, /*allow_exceptions=*/false);
    if (record.is_object()) add_record(description, record);
  }
  return description;
}

}  // namespace

std::string describe_file(const std::filesystem::path& path, const ScanOptions& options, Format format) {
  const hdf5::Reader file(path);
  const bool is_scan = file.has(scan_paths::kFrames);
  if (!is_scan && !file.has(kVolumeData)) {
    throw InputError(fmt::format("{} is neither a scan file nor a volume file: it has no {} and no {}",
                                 path.string(), scan_paths::kFrames, kVolumeData));
  }
  const Description description = is_scan ? describe_scan(file, options) : describe_volume(file);
  return format == Format::json ? json_text(description.json) + "\n" : description.text;
}

}  // namespace ctrecon
