#include "formats/text/number_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kSeparators = " \t;|";

bool is_comment(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('#') || line.starts_with('%') || line.starts_with("//");
}

/// Prepares a line for splitting into fields. Comments are removed. Quotes, square brackets, degree signs, no-break
/// spaces, and each comma or colon that can only be a separator become blanks.
std::string cleaned(std::string_view line) {
  constexpr std::string_view kMinusSign = "\xe2\x88\x92";
  if (is_comment(line)) return {};
  const bool one_colon = std::ranges::count(line, ':') == 1;
  std::string text;
  bool quoted = false;
  for (std::size_t i = 0; i < line.size() && (line[i] != '#' || (i > 0 && line[i - 1] > ' ')); ++i) {
    const std::string_view rest = line.substr(i);
    const char letter = rest.front();
    const char next = rest.size() > 1 ? rest[1] : ' ';
    quoted = quoted != (letter == '"');
    if (rest.starts_with(kMinusSign)) {
      text += '-';
      i += 2;
    } else if (rest.starts_with("\xc2\xb0") || rest.starts_with("\xc2\xa0")) {
      text += ' ';
      ++i;
    } else if (letter == ',' && is_digit(next)) {
      text += quoted ? '.' : ',';
    } else {
      const bool separates = std::string_view("\"'[],").find(letter) != std::string_view::npos ||
                             (letter == ':' && (one_colon || next == ' '));
      text += separates ? ' ' : letter;
    }
  }
  return text;
}

bool is_number(std::string_view text) { return to_number(text).has_value(); }

bool is_monotonic(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
         std::ranges::adjacent_find(values, std::less_equal()) == values.end();
}

/// Collects evidence from all lines on whether a comma between digits is a decimal comma or a separator.
class CommaEvidence {
 public:
  void add(std::string_view line) {
    const std::vector<std::string_view> fields = pieces_of(line, kSeparators);
    for (const std::string_view field : fields) {
      const std::vector<std::string_view> parts = pieces_of(field, ",");
      if (!std::ranges::all_of(parts, is_number)) continue;
      if (field.find(',') == std::string_view::npos) {
        decimal_ = decimal_ || fields.size() == 1;
        continue;
      }
      has_separators_ = has_separators_ || pieces_of(line, ";\t").size() > 1;
      separate_ = separate_ || parts.size() != 2 || field.find('.') != std::string_view::npos;
      if (parts.size() != 2) continue;
      const bool padded = parts[1].size() > 1 && parts[1].starts_with('0');
      decimal_ = decimal_ || fields.size() > 1 || padded;
      widths_.insert(parts[1].size());
      left_.push_back(*to_number(parts[0]));
      right_.push_back(*to_number(parts[1]));
    }
  }

  /// Returns true if the commas are decimal. "3,18" is read as an index and an angle only if the other lines fit
  /// that reading. Throws InputError if both readings remain possible.
  bool are_decimal(const std::string& name, bool has_columns) const {
    if (has_separators_) return true;
    if (separate_ || left_.empty()) return false;
    if (decimal_) return true;
    if (has_columns) return false;
    if (counts_up(right_) && is_monotonic(left_)) return false;
    if (!counts_up(left_) || std::ranges::count(right_, right_.front()) == std::ssize(right_)) return true;
    if (is_monotonic(right_) && widths_.size() > 1) return false;
    throw InputError(
        format_message("in {}, '{},{}' may be one number with a decimal comma, or two; write decimal points, or "
                       "name the column with `angle_column`",
                       name, left_.back(), right_.back()));
  }

 private:
  bool has_separators_ = false;
  bool separate_ = false;
  bool decimal_ = false;
  std::set<std::size_t> widths_;  ///< the numbers of digits that were seen after a comma
  std::vector<double> left_;
  std::vector<double> right_;
};

struct Row {
  Row(std::string_view line, bool decimal_commas) {
    const std::string text = cleaned(line);
    for (const std::string_view field : pieces_of(text, kSeparators)) {
      const std::vector<std::string_view> parts = pieces_of(field, ",");
      if (decimal_commas && std::ranges::all_of(parts, is_number)) {
        std::string with_point(field);
        std::ranges::replace(with_point, ',', '.');
        add(with_point);
      } else {
        for (const std::string_view part : parts) add(part);
      }
    }
  }

  void add(std::string_view field) {
    if (field.size() > 3 && (field.ends_with("deg") || field.ends_with("rad")) &&
        is_digit(field[field.size() - 4])) {
      words.append(" ").append(field.substr(field.size() - 3));
      field.remove_suffix(3);
    }
    const std::optional<double> number = to_number(field);
    form += number ? '0' : 'a';
    if (number) {
      numbers.push_back(*number);
    } else {
      words.append(" ").append(field);
    }
  }

  std::string form;  ///< '0' for each number, and 'a' for each other field
  std::vector<double> numbers;
  std::string words;
};

/// Splits a header into column names at semicolons, tabs, commas or bars, or at blanks if it has none of those.
/// "Angle (deg)" remains one name even then.
std::vector<std::string> names_in(std::string_view header) {
  header.remove_prefix(std::min(header.find_first_not_of("#%/ \t"), header.size()));
  const bool by_blanks = header.find_first_of(";\t,|") == std::string_view::npos;
  std::vector<std::string> names;
  for (const std::string_view name : pieces_of(header, by_blanks ? " " : ";\t,|")) {
    if (by_blanks && !names.empty() && (name.starts_with('(') || name.starts_with('['))) {
      names.back() += name;
    } else {
      names.emplace_back(name);
    }
  }
  return names;
}

/// Returns true for a header such as "angle,exposure", which shows that the commas below it are separators.
bool is_header_with_commas(std::string_view line) {
  const std::vector<std::string_view> names = pieces_of(line, ",");
  return names.size() == 2 && line.find(", ") == std::string_view::npos && names_an_angle(line) &&
         std::ranges::none_of(line, is_digit);
}

bool has_decimal_commas(std::span<const std::string_view> lines, const std::string& name, bool has_columns) {
  CommaEvidence commas;
  for (const std::string_view line : lines) {
    commas.add(cleaned(line));
    has_columns = has_columns || is_header_with_commas(line);
  }
  return commas.are_decimal(name, has_columns);
}

std::string form_of_rows(std::span<const std::string_view> lines, bool decimal_commas) {
  std::map<std::string, Index> numbers;
  for (const std::string_view line : lines) {
    const Row row(line, decimal_commas);
    if (!row.numbers.empty()) numbers[row.form] += std::ssize(row.numbers);
  }
  const auto most =
      std::ranges::max_element(numbers, [](const auto& a, const auto& b) { return a.second < b.second; });
  return most == numbers.end() ? "" : most->first;
}

std::vector<NumberTable::Column> columns_of(std::string_view line, bool decimal_commas, std::string_view header) {
  const std::string form = Row(line, decimal_commas).form;
  std::vector<std::string> names = names_in(header);
  // A cell with blanks, such as a date and a time, makes several fields under one name.
  if (const std::vector<std::string_view> cells = pieces_of(line, ";\t"); cells.size() == names.size()) {
    std::vector<std::string> repeated;
    for (std::size_t i = 0; i < cells.size(); ++i)
      repeated.insert(repeated.end(), Row(cells[i], decimal_commas).form.size(), names[i]);
    names = std::move(repeated);
  }
  std::vector<NumberTable::Column> columns;
  for (Index i = 0; i < std::ssize(form); ++i) {
    if (form[i] == '0') columns.push_back({i + 1, names.size() == form.size() ? names[i] : ""});
  }
  return columns;
}

}  // namespace

std::vector<double> NumberTable::column(Index index) const {
  std::vector<double> result(rows());
  for (Index row = 0; row < rows(); ++row) result[row] = values[row * std::ssize(columns) + index];
  return result;
}

bool counts_up(const std::vector<double>& values) {
  return values.size() > 1 && values.front() == std::floor(values.front()) &&
         std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) == values.end();
}

bool names_an_angle(std::string_view text) {
  return std::ranges::any_of(words_of(text), [](const std::string& word) {
    return word.find("angle") != std::string::npos || word.find("winkel") != std::string::npos ||
           word.starts_with("rot") || word.starts_with("deg") || word == "theta" || word == "omega" ||
           word == "phi";
  });
}

NumberTable parse_table(std::string_view text, const std::string& name, const TableOptions& options) {
  constexpr std::size_t kLongestLine = std::size_t{1} << 22;
  const std::vector<std::string_view> all = lines_of(text, name);
  const Index first = options.lines.begin;
  const Index end = options.lines.end.value_or(std::ssize(all));
  if (first < 0 || first > end || end > std::ssize(all)) {
    throw InputError(format_message("`angle_lines` asks for lines {} to {}, but {} has lines 1 to {}", first + 1,
                                    end, name, all.size()));
  }
  const std::span lines = std::span(all).subspan(first, end - first);
  if (std::ranges::any_of(lines, [&](std::string_view line) { return line.size() > kLongestLine; }))
    throw InputError(fmt::format("{} has a line of over 4 MiB; write one line for each view", name));
  const bool decimal_commas = has_decimal_commas(lines, name, options.has_columns);
  const std::string form = form_of_rows(lines, decimal_commas);
  if (form.empty()) throw InputError(fmt::format("{} holds no numbers; write one line for each view", name));

  NumberTable table;
  std::string_view header;
  Index above = -1;
  Index stray = -1;
  for (Index i = 0; i < end; ++i) {
    const Row row(all[i], decimal_commas);
    if (row.form != form || i < first) {
      if (table.values.empty() && row.form != form && row.numbers.empty() && !words_of(all[i]).empty())
        header = all[i];
      if (table.values.empty() && i >= first && !trimmed(all[i]).empty()) above = i;
      if (!table.values.empty() && !row.form.empty() && stray < 0) stray = i;
      continue;
    }
    // Up to three lines of numbers above a header that names an angle are a preamble, so the table starts again
    // here.
    if (stray >= 0 && table.rows() <= 3 && names_an_angle(all[i - 1])) {
      table = {};
      header = all[i - 1];
      above = i - 1;
      stray = -1;
    }
    if (stray >= 0) {
      throw InputError(fmt::format("{}, line {}: '{}' is not like line {}, '{}'; correct or remove it", name,
                                   stray + 1, excerpt(all[stray]), table.last_line,
                                   excerpt(all[table.last_line - 1])));
    }
    if (table.values.empty()) {
      table.first_line = i + 1;
      table.columns = columns_of(all[i], decimal_commas, header);
      table.remarks = std::string(header) + row.words;
      table.has_unread_numbers = std::ranges::any_of(pieces_of(row.words, " -+"),
                                                     [](std::string_view word) { return is_digit(word.front()); });
    }
    table.last_line = i + 1;
    table.values.insert(table.values.end(), row.numbers.begin(), row.numbers.end());
  }
  for (const Index line : {above, stray}) {
    if (line >= 0)
      table.passed_over += fmt::format("; line {}, '{}', is passed over", line + 1, excerpt(all[line]));
  }
  return table;
}

}  // namespace ctrecon
