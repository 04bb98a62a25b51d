#include "formats/text/shift_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/text/number_table.hpp"

namespace ctrecon {
namespace {

bool is_named_as(const NumberTable::Column& column, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(words_of(column.name),
                             [&](const std::string& word) { return std::ranges::count(names, word) > 0; });
}

/// Throws InputError if the header says that the numbers are something other than columns and rows in pixels.
void check_header_of_shifts(const NumberTable& table, const std::string& name) {
  const NumberTable::Column& of_columns = table.columns.end()[-2];
  const NumberTable::Column& of_rows = table.columns.back();
  const std::string units = units_in(of_columns.name + " " + of_rows.name, Quantity::length);
  if (!units.empty())
    throw InputError(fmt::format("by its header, {} is in {}; give the shifts in unbinned pixels", name, units));
  if (is_named_as(of_columns, {"row", "rows", "y", "dy"}) &&
      is_named_as(of_rows, {"column", "columns", "col", "x", "dx"})) {
    throw InputError(fmt::format("{} has '{}' before '{}'; put the shift of the column first", name,
                                 excerpt(of_columns.name), excerpt(of_rows.name)));
  }
}

}  // namespace

Shifts parse_shift_table(std::string_view text, const std::string& name, Index views) {
  const NumberTable table = parse_table(text, name, {}, /*has_columns=*/true);
  const Index width = std::ssize(table.columns);
  if (width != 2 && !(width == 3 && (table.rows == 1 || counts_up(table.columns[0].values)))) {
    throw InputError(
        fmt::format("{} has {} numbers in line {}, but a table of shifts has 2, after an optional index: the "
                    "pixels to add to the center column and to the center row",
                    name, width, table.first_line));
  }
  if (width == 2 && table.rows > 3 && counts_up(table.columns[0].values)) {
    throw InputError(fmt::format(
        "{} has only one shift after the index of each view; give that of the column and that of the row", name));
  }
  check_header_of_shifts(table, name);
  const std::vector<double>& columns = table.filled(width - 2, name);
  const std::vector<double>& rows = table.filled(width - 1, name);
  // pandas writes a header of 0 and 1, which must not be taken for a view.
  const Index first = table.rows == views + 1 && columns.front() == 0 && rows.front() == 1 ? 1 : 0;
  if (table.rows - first != views) {
    throw InputError(fmt::format("{} has the shifts of {} views, but the scan has {}{}; give one line for each",
                                 name, table.rows, views, table.passed_over));
  }
  Shifts shifts(views);
  for (Index view = 0; view < views; ++view) shifts[view] = {columns[first + view], rows[first + view]};
  return shifts;
}

}  // namespace ctrecon
