#pragma once

// The settings file that `calibrate --save` writes.

#include <filesystem>

#include "command.hpp"
#include "options/settings_text.hpp"

namespace ctrecon::cli {

/// Writes a text file, and replaces any file of that name.
void write_text(const std::filesystem::path& path, const std::string& text);

/// Notes the flags of the scan that are typed or come from --settings, and saves them with a calibration's results.
class GivenScanFlags {
 public:
  /// Makes the command's flags report their texts to this object, which must outlive them. The object leaves out
  /// the flags that only choose a part of the samples, because no result of a calibration refers to that part. It
  /// also leaves out requests for estimates, because their results take their place.
  void listen_to(std::vector<FlagGroup>& groups);

  /// Returns the given flags, other than those that are `replaced`. A relative path then starts at the folder of
  /// the file `settings`, as the reader of that file expects.
  std::vector<FlagValue> for_file(const std::filesystem::path& settings,
                                  const std::vector<std::string>& replaced = {}) const;

 private:
  struct Given {
    FlagValue value;
    bool is_path;
  };

  std::vector<Given> given_;
};

}  // namespace ctrecon::cli
