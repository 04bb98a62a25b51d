#include "completion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "options/parsers.hpp"

namespace ctrecon::cli {
namespace {

// Bash splits --flag=value into three words.
constexpr const char* kBashScript = R"(_ctrecon() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command='' words=''
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  [[ $current == = ]] && current=''
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "$command $previous" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _ctrecon ctrecon
)";

/// Returns the choices in a value such as "PIXELS|auto|file" that are typed literally. Words with capitals are
/// placeholders, and are left out.
std::string literal_choices(const std::string& value) {
  std::string choices;
  for (const std::string& choice : split(value, '|')) {
    if (std::ranges::none_of(choice, [](unsigned char letter) { return std::isupper(letter) != 0; }))
      choices += " " + choice;
  }
  return choices;
}

std::string flag_names(const CommandWords& command) {
  std::string names;
  for (const FlagWords& flag : command.flags) names += " " + flag.name;
  return names;
}

}  // namespace

std::string bash_completion(const CommandWords& program) {
  std::string cases;
  std::string first_words = flag_names(program);
  for (const CommandWords& command : program.commands) {
    first_words += " " + command.name;
    for (const FlagWords& flag : command.flags) {
      if (flag.value.empty()) continue;
      cases += fmt::format("    '{} {}') words='{}' ;;\n", command.name, flag.name, literal_choices(flag.value));
    }
    cases += fmt::format("    '{} '*) [[ $current == -* ]] && words='{}' ;;\n", command.name, flag_names(command));
  }
  return fmt::format(kBashScript, cases + fmt::format("    ' '*) words='{}' ;;\n", first_words));
}

}  // namespace ctrecon::cli
