#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// The numbers of a text table, as a program or a spreadsheet saved it. Columns of text are left out.
struct NumberTable {
  struct Column {
    Index position = 0;  ///< among all fields of a line, from 1
    std::string name{};  ///< from the header, if that has a name for each field
  };

  Index rows() const { return std::ssize(values) / std::ssize(columns); }
  std::vector<double> column(Index index) const;

  std::vector<Column> columns;
  std::vector<double> values;  ///< row after row
  /// The line above the numbers, and the text among those of the first row.
  std::string remarks;
  /// Some of that text starts with a digit, as a time does, or a number such as 1.234,5.
  bool has_unread_numbers = false;
  /// The end of a message about too few rows. It quotes the lines above and below them, which may be broken rows.
  std::string passed_over;
  Index first_line = 0;
  Index last_line = 0;
};

struct TableOptions {
  /// Counted from 0.
  IndexRange lines{};
  /// The caller knows that there is more than one.
  bool has_columns = false;
};

/// The rows are the lines of the form that holds the most numbers. Other lines may stand above and below them, but
/// not among them. Throws InputError.
NumberTable parse_table(std::string_view text, const std::string& name, const TableOptions& options = {});

/// Whole numbers that each exceed the last by 1.
bool counts_up(const std::vector<double>& values);

/// Such as "Angle(deg)" or "theta".
bool names_an_angle(std::string_view text);

}  // namespace ctrecon
