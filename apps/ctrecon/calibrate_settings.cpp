#include "calibrate_settings.hpp"

#include <algorithm>

#include "files/pending_file.hpp"
#include "formats/location.hpp"
#include "options/table.hpp"

namespace ctrecon::cli {
namespace {

/// A calibration is often run on fewer samples to save time, and its settings must still serve the whole scan.
bool selects_samples(const std::string& flag) { return flag == "--crop" || flag == "--bin" || flag == "--views"; }

bool asks_for_an_estimate(const OptionList& rows, const FlagValue& given) {
  return given.text.value_or("auto") == "auto" && std::ranges::any_of(rows, [&](const Option& row) {
           return row.flag == given.flag && row.effect == Effect::estimate;
         });
}

/// Returns a path, which starts at the current folder, as it must be written in the file `settings`. The name of a
/// link, a pattern and a path within an HDF5 file stay as they are.
std::string path_from_folder_of(const std::filesystem::path& settings, const std::string& text) {
  const std::filesystem::path file = Location(text).file;
  if (file.is_absolute()) return text;
  const auto real_folder_of = [](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  };
  const std::filesystem::path folder = real_folder_of(file).lexically_relative(real_folder_of(settings));
  return (folder / file.filename()).lexically_normal().string() + text.substr(file.string().size());
}

}  // namespace

void write_text(const std::filesystem::path& path, const std::string& text) {
  PendingFile file({.path = path, .overwrite = true});
  file.file().write(0, std::ssize(text), text.data());
  file.commit();
}

void GivenScanFlags::listen_to(std::vector<FlagGroup>& groups) {
  ScanOptions options;
  const OptionList rows = options_of(options);
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      const std::string name = flag.long_name();
      if (std::ranges::count(rows, name, &Option::flag) == 0 || selects_samples(name)) continue;
      flag.listen([this, name, is_switch = flag.value.empty(), is_path = flag.is_path](const std::string& text) {
        given_.push_back({{name, is_switch ? std::nullopt : std::optional(text)}, is_path});
      });
    }
  }
}

std::vector<FlagValue> GivenScanFlags::for_file(const std::filesystem::path& settings,
                                                const std::vector<std::string>& replaced) const {
  ScanOptions options;
  const OptionList rows = options_of(options);
  std::vector<FlagValue> flags;
  for (const auto& [value, is_path] : given_) {
    if (value.text == "" || std::ranges::count(replaced, value.flag) > 0 || asks_for_an_estimate(rows, value))
      continue;
    flags.push_back({value.flag, is_path ? path_from_folder_of(settings, *value.text) : value.text});
  }
  // The table's order keeps related flags together, wherever they came from.
  std::ranges::stable_sort(flags, {}, [&](const FlagValue& value) {
    return std::ranges::find(rows, value.flag, &Option::flag) - rows.begin();
  });
  return flags;
}

}  // namespace ctrecon::cli
