#include "formats/text/angle_list.hpp"

#include <fmt/core.h>

#include <algorithm>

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

/// Returns true if the values span about a half to a full turn, in either degrees or radians.
bool is_an_orbit(const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  const double span = most - least;
  return std::max(-least, most) <= 720 && ((span > 170 && span < 365) || (span > 3 && span < 6.4));
}

/// Returns the columns that may hold the angles. The choice is clear only if there is exactly one.
std::vector<Index> likely_columns(const NumberTable& table) {
  std::vector<Index> named;
  std::vector<Index> varying;
  for (Index i = 0; i < std::ssize(table.columns); ++i) {
    const std::vector<double> values = table.column(i);
    if (std::ranges::count(values, values.front()) == table.rows()) continue;
    varying.push_back(i);
    if (names_an_angle(table.columns[i].name)) named.push_back(i);
  }
  if (!named.empty()) return named;
  if (varying.size() < 2) {
    // A single varying column may be just the index, if the angles are all 0 or could not be read as numbers.
    const bool is_alone = table.columns.size() == 1 && !table.has_unread_numbers;
    if (is_alone) return {0};
    return varying.empty() || counts_up(table.column(varying.front())) ? std::vector<Index>() : varying;
  }
  const auto index = std::ranges::find_if(varying, [&](Index i) { return counts_up(table.column(i)); });
  if (index == varying.end()) return varying;
  std::vector<Index> others = varying;
  std::erase(others, *index);
  if (has_word(table.columns[others.front()].name, {"time", "zeit"})) return varying;
  // Angles in steps of one degree look like an index too.
  const bool is_index =
      table.rows() < 170 || is_an_orbit(table.column(others.front())) ||
      has_word(table.columns[*index].name, {"ind", "idx", "nr", "num", "proj", "frame", "im", "view"});
  return is_index ? others : varying;
}

Index choose_column(const NumberTable& table, const std::string& name, std::optional<Index> given) {
  const auto found = std::ranges::find_if(table.columns, [&](const auto& own) { return own.position == given; });
  if (found != table.columns.end()) return found - table.columns.begin();
  const std::vector<Index> likely = likely_columns(table);
  if (!given && likely.size() == 1) return likely.front();

  std::vector<std::string> choices;
  for (Index i = 0; i < std::ssize(table.columns); ++i) {
    const NumberTable::Column& column = table.columns[i];
    const std::vector<double> values = table.column(i);
    choices.push_back(fmt::format("{} ({}{}{:.6g} to {:.6g})", column.position, excerpt(column.name),
                                  column.name.empty() ? "" : ": ", values.front(), values.back()));
  }
  throw InputError(format_message(
      "{} has numbers in the columns {}; name that of the angles with `angle_column`, or make them plain numbers{}",
      name, listed(choices),
      choices.size() >= 12 ? with_option_names(", or give a table of vectors with `geometry`") : ""));
}

}  // namespace

AngleList parse_angles(std::string_view text, const std::string& name, IndexRange lines,
                       std::optional<Index> column) {
  NumberTable table = parse_table(text, name, {lines, column.value_or(1) > 1});
  if (table.rows() == 1 && !column) {
    return {{std::move(table.values), angle_units_in(table.remarks)},
            fmt::format("line {} of {}", table.first_line, name)};
  }
  const Index chosen = choose_column(table, name, column);
  const NumberTable::Column& own = table.columns[chosen];
  const bool alone = table.columns.size() == 1;
  return {{table.column(chosen), angle_units_in(own.name.empty() || alone ? table.remarks : own.name),
           table.passed_over},
          fmt::format("{}lines {} to {} of {}", alone ? "" : fmt::format("column {} of ", own.position),
                      table.first_line, table.last_line, name)};
}

}  // namespace ctrecon
