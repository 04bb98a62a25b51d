#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// The numbers of a text table, as a program or a spreadsheet saved it. Columns of text are left out.
struct NumberTable {
  struct Column {
    Index position = 0;  ///< counts all fields of a line, text included, from 1
    std::string name{};  ///< empty unless the header has a name for each field
  };

  Index rows() const { return std::ssize(values) / std::ssize(columns); }
  std::vector<double> column(Index index) const;

  std::vector<Column> columns;
  std::vector<double> values;  ///< row after row
  /// The header line, followed by any text among the numbers of the first row. Units are looked for here.
  std::string remarks;
  /// The first row has a field that starts with a digit but is not a plain number, such as a time or 1.234,5.
  bool has_unread_numbers = false;
  /// Text to append to a message about too few rows. It quotes the skipped lines above and below the table, which
  /// may be damaged rows.
  std::string passed_over;
  Index first_line = 0;
  Index last_line = 0;
};

struct TableOptions {
  /// The lines to read, counted from 0.
  IndexRange lines{};
  /// The caller knows that the table has several columns, so a doubtful comma is a separator.
  bool has_columns = false;
};

/// Parses a table. A line's form is its sequence of numbers and other fields, and the rows are the lines of the
/// form that holds the most numbers in total. Other lines may stand above and below the rows, but not between them.
/// Throws InputError.
NumberTable parse_table(std::string_view text, const std::string& name, const TableOptions& options = {});

/// Returns true if the values are two or more consecutive integers, as in an index column.
bool counts_up(const std::vector<double>& values);

/// Returns true if the text has a word for an angle, as "Angle(deg)" and "theta" do.
bool names_an_angle(std::string_view text);

}  // namespace ctrecon
