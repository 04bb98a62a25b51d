#pragma once

#include <functional>
#include <string>
#include <vector>

namespace ctrecon {
struct JobOutline;
}

namespace ctrecon::cli {

struct Flag {
  /// The flag's names, such as "-o,--output". A name without dashes is a positional argument.
  std::string names;
  /// What the help calls the value. It is empty for a switch.
  std::string value;
  std::string help;
  /// Takes the value's text. It throws InputError with the cause, and the parser adds the flag's name.
  std::function<void(const std::string&)> set;
  bool required = false;
  /// True if the value is a path, which a settings file gives relative to its own folder.
  bool is_path = false;
  /// The long name of another flag, with which a command line may do without this required one.
  std::string unless{};

  /// Returns whether this is a positional argument that takes any number of values. `set` is called for each.
  bool is_list() const { return !names.starts_with('-') && value.ends_with("..."); }
  std::string long_name() const { return names.substr(names.rfind(',') + 1); }
  /// Makes the flag also tell `listener` its text, after it has set its field.
  void listen(std::function<void(const std::string&)> listener) {
    set = [first = std::move(set), listener = std::move(listener)](const std::string& text) {
      first(text);
      listener(text);
    };
  }
};

struct FlagGroup {
  void add(const std::vector<Flag>& more) { flags.insert(flags.end(), more.begin(), more.end()); }

  std::string title;
  std::vector<Flag> flags;
};

/// A command as plain data, so that only the parser has to compile CLI11.
struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<FlagGroup> groups;
  /// Runs the command after its flags have been set, and returns the text for standard output. It owns the fields
  /// that the flags set.
  std::function<std::string()> run;
  bool takes_settings = true;
  /// Works out what `run` would do, without doing it. Only commands that a batch can run have this function.
  std::function<void(JobOutline&)> outline{};
  /// Is told the long names of the flags that were meant for this very run, unlike those of a settings file, which
  /// several commands may share. Only a command whose flags depend on its input has this function.
  std::function<void(const std::vector<std::string>&)> note_own_flags{};

  /// Returns the flag with a long name, or null if there is none.
  const Flag* find(const std::string& flag_name) const {
    for (const FlagGroup& group : groups) {
      for (const Flag& flag : group.flags) {
        if (flag.long_name() == flag_name) return &flag;
      }
    }
    return nullptr;
  }
};

Command fdk_command();
Command iterate_command();
Command project_command();
Command backproject_command();
Command calibrate_command();
Command plan_command();
Command simulate_command();
Command convert_command();
Command info_command();
Command devices_command();
Command batch_command();
Command view_command();

/// Returns a fresh object for each command, with no flag set.
inline std::vector<Command> all_commands() {
  return {fdk_command(),         view_command(),    iterate_command(),   project_command(),
          backproject_command(), batch_command(),   calibrate_command(), plan_command(),
          simulate_command(),    convert_command(), info_command(),      devices_command()};
}

/// Sets the chosen command's flags and runs it, or gives the help or the version. Returns the text for standard
/// output. Throws InputError for wrong usage.
std::string parse_and_run(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace ctrecon::cli
