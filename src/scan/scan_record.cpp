#include "scan/scan_record.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "formats/location.hpp"
#include "formats/scan_writer.hpp"
#include "options/option_values.hpp"

namespace ctrecon {
namespace {

/// Returns the framing with explicit ends for the ranges that leave something out, and defaults for the others.
Framing canonical_framing(const Selection& selection) {
  const auto explicit_range = [](Range range) { return IndexRange{range.begin, range.end}; };
  const Box all = whole(selection.oriented);
  const Box& kept = selection.kept;
  const bool keeps_all_pixels = kept.x == all.x && kept.y == all.y;
  const bool keeps_all_views = selection.kept_shape()[0] == all.z.end;
  Framing framing = selection.framing;
  framing.crop = keeps_all_pixels ? PixelRegion{} : PixelRegion{explicit_range(kept.x), explicit_range(kept.y)};
  framing.views = keeps_all_views ? IndexRange{} : explicit_range(kept.z);
  if (keeps_all_views) framing.view_step = 1;
  return framing;
}

/// A scan's record holds only text and floating-point numbers.
Setting::Value setting_value(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// Returns the name of a file or folder without the folders above it, followed by any path within an HDF5 file.
std::string last_name_of(const std::filesystem::path& path) {
  const Location location(path);
  std::error_code ignored;
  const std::filesystem::path named =
      std::filesystem::is_directory(path, ignored) ? std::filesystem::canonical(path, ignored) : location.file;
  return named.filename().string() + location.inside;
}

std::string digest_of_views(const ScanContents& scan) {
  Digest digest;
  // An orbit counts by its angles and shifts, because the sines in its vectors may differ between machines.
  if (scan.orbit) {
    for (const double angle : scan.orbit->angles) digest.add(fmt::format("{},", angle));
    for (const Shift& shift : scan.shifts) digest.add(fmt::format("{} {},", shift.column, shift.row));
  } else {
    for (const double number : numbers_of(*scan.geometry)) digest.add(fmt::format("{:.9f},", number));
  }
  return digest.text();
}

}  // namespace

void add_recorded_options(ScanOptions options, const Selection& selection, std::vector<Setting>& settings) {
  options.framing = canonical_framing(selection);
  for (const OptionValue& option : values_of(std::move(options))) {
    if (option.is_recorded()) settings.push_back({option.name, Origin::flag, setting_value(option.value)});
  }
}

Json scan_record(const std::filesystem::path& path, const ScanContents& scan,
                 const std::vector<Setting>& settings) {
  std::error_code ignored;
  Json record = {{"file", json_string(std::filesystem::absolute(path, ignored).string())},
                 {"shape", scan.frame_files->shape()}};
  for (const Setting& setting : settings) record[setting.name] = json_value(setting);
  return record;
}

Json scan_facts(const std::filesystem::path& path, ScanOptions options, const ScanContents& scan,
                const std::vector<Setting>& settings) {
  Json facts = {{"scan_shape", scan.frame_files->shape()}};
  for (const Setting& setting : settings) facts[setting.name] = json_value(setting);
  facts.erase("vectors");  // That setting holds a path, and the digest below stands for the vectors.
  const auto add_file = [&](const std::string& name, const std::filesystem::path& given) {
    facts.erase(name);
    if (!given.empty()) facts[name] = json_string(last_name_of(given));
  };
  add_file("scan", path);
  for (const Option& option : options_of(options)) {
    if (option.is_path())
      add_file(std::string(option.stored_name), *std::get<std::filesystem::path*>(option.field));
  }
  facts["digest_of_views"] = digest_of_views(scan);
  return facts;
}

}  // namespace ctrecon
