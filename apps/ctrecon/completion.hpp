#pragma once

#include <string>
#include <vector>

namespace ctrecon::cli {

struct FlagWords {
  std::string name;   ///< with its dashes
  std::string value;  ///< as in the help, such as "FILE" or "fov|none"; empty for a switch
};

/// What the parser accepts after the name of the program or of a command.
struct CommandWords {
  std::string name;
  std::vector<FlagWords> flags{};
  std::vector<CommandWords> commands{};
};

/// Returns a completion script for bash to source. Where the script has no words to offer, bash offers file names.
std::string bash_completion(const CommandWords& program);

}  // namespace ctrecon::cli
