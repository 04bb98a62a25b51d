#pragma once

#include <set>

#include "viewer/fdk_arguments.hpp"
#include "viewer/viewer.hpp"

namespace ctrecon::viewer {

/// The `fdk` command that the page is tuning. It is kept as the texts of its flags, so the pictures, the job, the
/// command line and the settings file all come from the same words.
class Settings {
 public:
  explicit Settings(const Setup& setup);

  const std::filesystem::path& scan() const { return inputs_.front(); }
  const std::filesystem::path& output() const { return output_; }
  /// Parses the flags. Throws InputError, which names the flag.
  FdkArguments arguments() const;

  /// Applies the page's changes, which map flags to texts, or to null to remove them. Throws InputError for a flag
  /// that the page may not change. A request for an estimate first removes what earlier estimates of the same
  /// things have set, which it would otherwise take as given.
  void change(const Json& changes);
  /// Rewrites the flags whose values in `resolved` differ from arguments(), as estimates make them.
  void adopt(const FdkArguments& resolved);

  /// Returns the text of each flag that is set.
  FlagTexts texts() const;
  /// Returns the command, quoted for a shell.
  std::string command_line() const;
  /// Returns a file for --settings with the flags that decide the volume. Its paths are absolute.
  std::string settings_file() const;

 private:
  /// Returns the output that the command names, which needs one even if the viewer may write none.
  std::filesystem::path named_output() const { return output_.empty() ? "volume.h5" : output_; }
  void set(const FlagRows& flag, const std::optional<std::string>& text);
  void forget_estimates_for(const FlagRows& request, const std::vector<FlagRows>& flags);

  std::vector<std::filesystem::path> inputs_;
  std::filesystem::path output_;
  std::vector<FlagValue> flags_;
  /// The flags that an estimate has set, and that the user has not changed since.
  std::set<std::string> estimated_;
};

}  // namespace ctrecon::viewer
