#include "formats/text/angle_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/text/number_table.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns the unit of angle that a header names. Unsupported units, such as gon, are returned too, so that they
/// are refused later and not mistaken for degrees.
std::string angle_units_in(std::string_view text) {
  constexpr std::array kUnsupported = {"gon", "mdeg", "urad", "arcmin", "arcsec", "turns", "rev"};
  for (const std::string& word : words_of(text)) {
    if (std::ranges::count(kUnsupported, word) > 0) return word;
  }
  return units_in(text, Quantity::angle);
}

bool has_word(const std::string& name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(words_of(name), [&](const std::string& word) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
  });
}

using Column = NumberTable::Column;

/// Returns true if the values span about a half to a full turn, in either degrees or radians. With `exactly`, they
/// must span a half or a full turn to within a step.
bool is_an_orbit(const std::vector<double>& values, bool exactly) {
  const auto [least, most] = std::ranges::minmax(values);
  const double span = most - least < 6.4 ? degrees(most - least) : most - least;
  const double miss = std::abs(std::remainder(span, 180)) * static_cast<double>(values.size() - 1) / span;
  return std::max(-least, most) <= 720 && span > 170 && span < 366 && (!exactly || miss < 1.5);
}

/// Returns the columns that may hold the angles. The choice is clear only if there is exactly one.
std::vector<const Column*> likely_columns(const NumberTable& table) {
  const Column& first = table.columns.front();
  if (table.columns.size() == 1 && !table.has_unread_numbers &&
      (!table.names_the_angles || names_an_angle(first.name)))
    return {&first};
  std::vector<const Column*> named;
  std::vector<const Column*> varying;
  for (const Column& column : table.columns) {
    if (std::ranges::count(column.values, column.values.front()) == std::ssize(column.values)) continue;
    varying.push_back(&column);
    if (names_an_angle(column.name)) named.push_back(&column);
  }
  if (!named.empty() || table.names_the_angles) return named;
  const auto index = std::ranges::find_if(varying, [](const Column* own) { return counts_up(own->values); });
  std::vector<const Column*> others = varying;
  if (index != varying.end()) std::erase(others, *index);
  if (others.size() != 1) return others;
  if (has_word(others[0]->name, {"time", "zeit", "elapsed"})) return {};
  // Angles in steps of one degree look like an index too, most of all if they make a half or a full turn.
  const bool is_clear = index == varying.end() || table.rows < 170 ||
                        is_an_orbit(others[0]->values, is_an_orbit((*index)->values, /*exactly=*/true)) ||
                        has_word((*index)->name, {"ind", "idx", "nr", "num", "proj", "frame", "im", "view"});
  return is_clear ? others : varying;
}

const Column& choose_column(const NumberTable& table, const std::string& name, std::optional<Index> given) {
  const auto found = std::ranges::find(table.columns, given.value_or(0), &Column::position);
  if (found != table.columns.end()) return *found;
  if (const std::vector<const Column*> likely = likely_columns(table); !given && likely.size() == 1)
    return *likely[0];
  std::vector<std::string> choices(table.columns.size());
  std::ranges::transform(table.columns, choices.begin(), [](const Column& column) {
    return fmt::format("{} ({}{}{:.6g} to {:.6g})", column.position, excerpt(column.name),
                       column.name.empty() ? "" : ": ", column.values.front(), column.values.back());
  });
  throw InputError(format_message(
      "{} has numbers in the columns {}; name that of the angles with `angle_column`, or make them plain numbers{}",
      name, listed(choices),
      choices.size() >= 12 ? with_option_names(", or give a table of vectors with `geometry`") : ""));
}

}  // namespace

AngleList parse_angles(std::string_view text, const std::string& name, IndexRange lines,
                       std::optional<Index> column) {
  NumberTable table = parse_table(text, name, lines, column.value_or(1) > 1);
  if (table.rows == 1 && !column) {
    StoredAngles angles{{}, angle_units_in(table.remarks)};
    for (const Column& own : table.columns) angles.numbers.push_back(own.values.front());
    return {std::move(angles), fmt::format("line {} of {}", table.first_line, name)};
  }
  const Column& own = choose_column(table, name, column);
  if (std::ssize(own.values) < table.rows) table.passed_over += "; the first or last rows have no angle";
  const bool alone = table.columns.size() == 1;
  if (own.gap > 0)
    throw InputError(fmt::format("{}, line {}: column {} has no angle; fill it in", name, own.gap, own.position));
  return {{own.values, angle_units_in(own.name.empty() || alone ? table.remarks : own.name), table.passed_over},
          fmt::format("{}lines {} to {} of {}", alone ? "" : fmt::format("column {} of ", own.position),
                      table.first_line, table.last_line, name)};
}

}  // namespace ctrecon
