#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// The numbers of a text table, as a program or a spreadsheet saved it. Columns of text are left out.
struct NumberTable {
  struct Column {
    Index position = 0;  ///< counts all cells of a line, empty ones and text included, from 1
    std::string name{};  ///< empty unless the header has a name for each cell
    std::vector<double> values{};
    Index gap = 0;  ///< a line without a number that lies between two with one, or 0
    Index last_line = 0;
  };

  /// Returns the values of one of `columns`. Throws InputError, which calls the file `name`, if a row has none.
  const std::vector<double>& filled(Index column, const std::string& name) const;

  Index rows = 0;
  Index first_line = 0;
  Index last_line = 0;
  std::string remarks{};  ///< the header, and any text in the first row; units are looked for here
  std::vector<Column> columns{};
  bool has_unread_numbers = false;  ///< a cell starts with a digit but is no number, such as a time or 1.234,5
  bool names_the_angles = false;    ///< the header names an angle over a cell that is not plain text
  /// Text for a message about too few rows. It quotes the lines next to the table, which may be damaged rows.
  std::string passed_over{};
};

/// Parses a table from the given lines, which count from 0. One separator is chosen for the whole file. Titles may
/// stand above and below the rows, but not between them. With `has_columns` the caller knows that there are several
/// columns, so a doubtful comma is a separator. Throws InputError.
NumberTable parse_table(std::string_view text, const std::string& name, IndexRange lines, bool has_columns);

/// Returns true if the values are two or more consecutive integers, as in an index column.
bool counts_up(const std::vector<double>& values);

}  // namespace ctrecon
