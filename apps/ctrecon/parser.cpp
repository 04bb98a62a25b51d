#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <sstream>

#include "command.hpp"
#include "completion.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "failure.hpp"
#include "settings_file.hpp"

namespace ctrecon::cli {
namespace {

constexpr std::size_t kHelpColumn = 36;
constexpr const char* kUnits =
    "Lengths are mm, angles degrees and attenuation 1/mm; GUPS are 1e9 voxel updates a second.";

CLI::Option* add_option(CLI::App& app, const Flag& flag) {
  if (flag.value.empty()) {
    return app.add_flag_callback(
        flag.names, [&flag] { flag.set({}); }, flag.help);
  }
  const auto set = [&flag](const std::string& text) {
    try {
      flag.set(text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", flag.long_name(), error.what()));
    }
  };
  if (flag.is_list()) {
    const auto set_each = [set](const CLI::results_t& texts) {
      std::ranges::for_each(texts, set);
      return true;
    };
    return app.add_option(flag.names, set_each, flag.help)
        ->type_name(flag.value.substr(0, flag.value.find('.')))
        ->expected(1, -1)
        ->allow_extra_args();
  }
  // If a flag is repeated, its last value counts, so that a script can override its own defaults.
  return app.add_option_function<std::string>(flag.names, set, flag.help)
      ->type_name(flag.value + (flag.required && flag.unless.empty() ? " REQUIRED" : ""))
      ->take_last();
}

void add_flags_and_examples(CLI::App& app, const Command& command) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) add_option(app, flag)->group(group.title);
  }
  if (command.takes_settings) {
    app.add_option("--settings",
                   "Any long flags as keys, such as roll = 0.5; a later file, or a flag, overrides them")
        ->type_name("FILE.toml")
        ->expected(1)
        ->take_all();
  }
  std::string footer = "Examples:";
  for (const std::string& example : command.examples)
    footer += fmt::format("\n  ctrecon {} {}", command.name, example);
  app.footer(footer + "\n\n" + kUnits);
}

/// Adds the flags of the settings files to those of the command line, and checks that no required flag is missing.
void complete(const CLI::App& app, const Command& command, const std::vector<Command>& commands) {
  std::vector<const Flag*> required;
  std::vector<std::string> given;
  std::vector<std::string> paths;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.required) required.push_back(&flag);
      if (app.count(flag.long_name()) == 0) continue;
      given.push_back(flag.long_name());
      const std::vector<std::string>& values = app[flag.long_name()]->results();
      if (flag.is_path) paths.insert(paths.end(), flag.is_list() ? values.begin() : values.end() - 1, values.end());
    }
  }
  if (command.note_own_flags) command.note_own_flags(given);
  std::vector<std::string> files =
      command.takes_settings ? app["--settings"]->results() : std::vector<std::string>{};
  std::ranges::reverse(files);  // a later file overrides an earlier one, so it is applied first
  for (const std::string& file : files) {
    for (const std::string& path : paths) check_is_not_settings(path, file);
    apply_settings(read_settings(file), command, commands, given);
  }
  for (const Flag* flag : required) {
    if (std::ranges::count(given, flag->long_name()) == 0 && std::ranges::count(given, flag->unless) == 0) {
      throw InputError(fmt::format("{} is required; see 'ctrecon {} --help'", flag->long_name(), command.name));
    }
  }
}

CommandWords words_of(const CLI::App& app) {
  CommandWords words{app.get_name()};
  for (const CLI::Option* option : app.get_options()) {
    const std::string value = option->get_expected_min() > 0 ? option->get_type_name() : "";
    for (const std::string& name : option->get_snames()) words.flags.push_back({"-" + name, value});
    for (const std::string& name : option->get_lnames()) words.flags.push_back({"--" + name, value});
  }
  for (const CLI::App* command : app.get_subcommands({})) words.commands.push_back(words_of(*command));
  return words;
}

}  // namespace

std::string parse_and_run(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App program(std::string("Cone-beam CT reconstruction. ") + kUnits, "ctrecon");
  program.set_version_flag("--version", fmt::format("ctrecon {}\n{}", version(), CTRECON_ARCHITECTURES),
                           "Print the version, and the GPU architectures that this build covers");
  program.add_flag("--completion")->description("Print a script with which bash completes commands and flags");
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(kHelpColumn);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  // Adding the flags of all commands would be a third of the time of a short run.
  const auto is_given = [&](std::string_view word) { return std::find(argv, argv + argc, word) != argv + argc; };
  for (const Command& command : commands) {
    CLI::App& app = *program.add_subcommand(command.name, command.summary)->group("Commands");
    if (is_given(command.name) || is_given("--completion")) add_flags_and_examples(app, command);
  }
  program.footer(
      "A first run:\n"
      "  ctrecon simulate -o scan.h5\n"
      "  ctrecon fdk scan.h5 -o volume.h5 --preview volume.png\n\n"
      "'ctrecon COMMAND --help' lists a command's flags.");

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    program.exit(request, text);
    return text.str();
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    const bool shell_expanded = error.get_name() == "ExtrasError" && program.remaining_size(true) > 3;
    throw InputError(fmt::format(
        "{}; see 'ctrecon {}--help'",
        shell_expanded ? "there are too many arguments; put a pattern such as '*.tif' in quotes" : error.what(),
        chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  if (program.count("--completion") > 0) return bash_completion(words_of(program));
  for (const Command& command : commands) {
    if (!program.got_subcommand(command.name)) continue;
    complete(*program.get_subcommand(command.name), command, commands);
    return command.run();
  }
  throw WrongUsage("name a command", program.help());
}

}  // namespace ctrecon::cli
