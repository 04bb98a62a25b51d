#pragma once

// The values of options, in the form that records and job identities hold them.

#include <string>
#include <vector>

#include "base/json.hpp"
#include "options/table.hpp"

namespace ctrecon {

/// The value of one option, or of several rows that share a stored name.
struct OptionValue {
  /// Returns whether the record holds this value, by the row's rule.
  bool is_recorded() const {
    switch (recording) {
      case Recording::if_set: return is_set && effect != Effect::none;
      case Recording::always: return true;
      case Recording::resolved: return false;
    }
    return false;
  }

  std::string name;
  /// Ranges, regions and lists are text in the syntax of their flags. An option without a value is null.
  Json value;
  /// True if the value differs from the default.
  bool is_set;
  Effect effect;
  Recording recording;
  OptionGroup group;
};

/// Both lists must be the rows of the same struct.
std::vector<OptionValue> values_of(const OptionList& options, const OptionList& defaults);

/// Returns the values of all options in a struct such as FdkOptions, in the table's order.
template <class Options>
std::vector<OptionValue> values_of(Options options) {
  Options defaults;
  return values_of(options_of(options), options_of(defaults));
}

/// Returns a text that differs between two structs whenever one of the options that `counts` accepts does.
template <class Options, class Predicate>
std::string options_as_key(const Options& options, Predicate counts) {
  std::string key;
  for (const OptionValue& option : values_of(options)) {
    if (counts(option)) key += json_ascii_line(option.value) + ";";
  }
  return key;
}

}  // namespace ctrecon
