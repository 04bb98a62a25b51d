#pragma once

// Shorthand for the files that hold the rows of the table of options.
//
// A job's identity is a hash of its stored options in the order of their rows, so that order and the stored names
// are part of the file format. A new row may go anywhere if its rule is kIfSet, but no row may move.

#include "options/option.hpp"

namespace ctrecon {

inline constexpr Effect kNoEffect = Effect::none;
inline constexpr Effect kResult = Effect::result;
inline constexpr Effect kCorrection = Effect::correction;
inline constexpr Effect kEstimate = Effect::estimate;

inline constexpr Recording kIfSet = Recording::if_set;
inline constexpr Recording kAlways = Recording::always;
inline constexpr Recording kResolved = Recording::resolved;

/// Appends rows to a table, and puts them into one group.
inline void add_rows(OptionList& table, OptionGroup group, OptionList rows) {
  for (Option& row : rows) {
    row.group = group;
    table.push_back(std::move(row));
  }
}

}  // namespace ctrecon
