#include "flags.hpp"

#include "options/flag_rows.hpp"

namespace ctrecon::cli {

std::vector<Flag> flags_of(const OptionList& options) {
  std::vector<Flag> flags;
  for (const FlagRows& rows : rows_by_flag(options)) {
    flags.push_back({.names = std::string(rows.first().flag),
                     .value = rows.value_name(),
                     .help = std::string(rows.first().help),
                     .set = [rows](const std::string& text) { rows.set(text); },
                     .is_path = rows.first().is_path()});
  }
  return flags;
}

}  // namespace ctrecon::cli
