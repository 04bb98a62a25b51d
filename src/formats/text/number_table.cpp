#include "formats/text/number_table.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

using Lines = std::span<const std::string_view>;

/// A table without a separator of its own is split at every run of these.
constexpr std::string_view kBlanks = " \t;|";

bool has_any(std::string_view text, const char* letters) { return text.find_first_of(letters) < text.size(); }

/// Removes comments, a leading bar, quotes around the whole line, brackets, degree signs and typeset characters.
std::string cleaned(std::string_view line) {
  const std::string_view start = trimmed(line);
  if (start.starts_with('#') || start.starts_with('%') || start.starts_with("//")) return {};
  if (start.starts_with('"') && start.find('"', 1) == start.size() - 1 &&
      (has_any(start, ".;") || !has_any(start, ",")))
    return cleaned(start.substr(1, start.size() - 2));
  std::string text;
  for (std::size_t i = line.starts_with('|') ? 1 : 0; i < line.size(); ++i) {
    const std::string_view rest = line.substr(i);
    if (rest[0] == '#' && trimmed(line.substr(i - 1, 1)).empty() && (rest.size() < 2 || !is_digit(rest[1]))) break;
    const bool is_minus = rest.starts_with("\u2212");
    const bool is_blank = rest.starts_with("\u00b0") || rest.starts_with("\u00a0");
    text += is_minus ? '-' : (is_blank || rest[0] == '[' || rest[0] == ']' || rest[0] == '\'' ? ' ' : rest[0]);
    i += is_minus ? 2 : (is_blank ? 1 : 0);
  }
  return text;
}

/// Splits a line at the separators that are not within a quoted cell, and keeps the empty cells.
std::vector<std::string_view> split(std::string_view line, std::string_view separators) {
  std::vector<std::string_view> cells;
  for (std::size_t start = 0; start <= line.size(); start += cells.back().size() + 1) {
    std::size_t end = separators[0] == ' ' ? start : line.find_first_not_of(' ', start);
    while (end < line.size() && line[end] == '"') end = std::min(line.find('"', end + 1), line.size()) + 1;
    cells.push_back(line.substr(start, line.find_first_of(separators, end) - start));
  }
  return cells;
}

struct Cell {
  explicit Cell(std::string_view text) {
    Index numbers = 0;
    bool has_words = false;
    for (std::string_view word : pieces_of(text, " \t\"")) {
      word = word.substr(0, word.find_last_not_of(":;,|") + 1);
      const std::size_t unit = word.ends_with("deg") || word.ends_with("rad") ? 3 : 0;
      std::string digits(word.substr(0, word.size() - unit));
      std::ranges::replace(digits, ',', '.');
      const std::optional<double> number = to_number(digits);
      numbers += number ? 1 : 0;
      value = number.value_or(value);
      has_words = has_words || (!number && !word.empty());
      words.append(" ").append(number ? word.substr(digits.size()) : word);
    }
    kind = numbers == 1 ? (has_words ? 'w' : '0') : (has_words ? 'a' : '-');
    if (numbers > 1 && (!has_words || has_any(text, ".:"))) kind = 'm';  // A date such as 1 May 2024 is text.
  }

  char kind;  ///< '0' for a number, 'w' for one among words, 'm' for several, 'a' for text, '-' for nothing
  double value = 0;
  std::string words;
};

/// A file as it reads with one separator. A line's form is the kinds of its cells. The usual form is the one whose
/// lines hold the most digits, and the rows are the lines that fit it.
struct Reading {
  Reading(Lines all, Index first, std::string_view separated_by) : lines(all), separators(separated_by) {
    std::vector<std::string> forms(lines.size());
    std::map<std::string, Index> digits{{"", 0}};
    for (Index i = 0; i < std::ssize(lines); ++i) {
      for (const Cell& cell : cells(i)) forms[i] += cell.kind;
      if (forms[i].find_first_not_of('-') == std::string::npos) forms[i].clear();
      if (i >= first && !forms[i].empty() && (!by_blanks() || has_any(forms[i], "0w")))
        digits[forms[i]] += std::ranges::count_if(lines[i], is_digit);
    }
    form = std::ranges::max_element(digits, {}, [](const auto& entry) { return entry.second; })->first;
    for (Index i = first; i < std::ssize(lines); ++i) {
      if (forms[i].empty()) continue;
      // Up to three lines of numbers above a header that names an angle are a preamble.
      const bool is_below_other = !rows.empty() && !others.empty() && others.back() > rows.back();
      if (is_below_other && rows.size() <= 3 && fits(forms[i]) && names_an_angle(lines[others.back()]))
        rows.clear();
      (fits(forms[i]) ? rows : others).push_back(i);
    }
    for (Index i = 0; !rows.empty() && i < rows.front(); ++i) {
      if (!has_any(forms[i], "0m") && !fits(forms[i]) && !words_of(lines[i]).empty()) header = lines[i];
    }
    header.remove_prefix(std::min(header.find_first_not_of("#%/| "), header.size()));
  }

  bool by_blanks() const { return separators[0] == ' '; }
  std::size_t width() const { return form.find_last_not_of('-') + 1; }

  std::vector<Cell> cells(Index line) const {
    std::string text = cleaned(lines[line]);
    if (by_blanks() && std::ranges::count(text, ':') == 1) std::ranges::replace(text, ':', ' ');
    std::vector<Cell> all;
    for (const std::string_view cell : split(text, separators)) all.emplace_back(cell);
    if (by_blanks()) std::erase_if(all, [](const Cell& cell) { return cell.kind == '-'; });
    return all;
  }

  /// Between separators any cell may be empty, and a column of text may hold anything.
  bool fits(const std::string& own) const {
    if (by_blanks() || own.size() < width() || own.find_last_not_of('-') >= form.size()) return own == form;
    bool has_number = false;
    for (std::size_t i = 0; i < width(); ++i) {
      if (form[i] == '0' && own[i] != '0' && own[i] != '-') return false;
      has_number = has_number || (own[i] == form[i] && own[i] != 'a' && own[i] != '-');
    }
    return has_number;
  }

  bool header_has_same_cells() const {
    std::vector<std::string_view> names = split(header, separators);
    while (!names.empty() && trimmed(names.back()).empty()) names.pop_back();
    return !by_blanks() && names.size() >= std::max<std::size_t>(width(), 2) && names.size() <= form.size();
  }

  /// Returns the header's name for each cell, or none. A header may also be spaced or separated unlike the rows.
  std::vector<std::string> names() const {
    std::vector<std::string> names;
    const bool has_separator = has_any(header, ";\t,|");
    const bool is_alike = header_has_same_cells();
    for (const std::string_view name :
         is_alike ? split(header, separators) : pieces_of(header, has_separator ? ";\t,|" : " ")) {
      const bool is_unit = !has_separator && !names.empty() && has_any(name.substr(0, 1), "([");
      while (!is_alike && !is_unit && names.size() < width() && form[names.size()] == '-') names.emplace_back();
      (is_unit ? names.back() : names.emplace_back()) += name;
    }
    return is_alike || names.size() == width() ? names : std::vector<std::string>();
  }

  Lines lines;
  std::string_view separators;
  std::string form;
  std::vector<Index> rows;
  std::vector<Index> others;  ///< the lines that are neither rows, blank nor comments
  std::string_view header;
};

bool is_monotonic(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
         std::ranges::adjacent_find(values, std::less_equal()) == values.end();
}

/// Tells separating commas from decimal ones. "3,18" is an index and an angle only if the other lines fit that
/// reading. Throws InputError if both readings remain possible.
bool commas_separate(const Reading& commas, const Reading& blanks, const std::string& name, bool has_columns) {
  std::vector<double> left;
  std::vector<double> right;
  bool has_blanks = false;
  bool is_padded = false;
  for (const Index row : commas.rows) {
    const std::string text = cleaned(commas.lines[row]);
    const std::vector<std::string_view> words =
        pieces_of(text, std::ranges::count(text, ':') == 1 ? " \t;|:" : kBlanks);
    for (std::string_view word : words) {
      word = word.substr(0, word.find_last_not_of(',') + 1);
      const std::vector<std::string_view> parts = split(word, ",");
      if (parts.size() == 1) continue;
      if (parts.size() > 2 || !to_number(parts[0]) || !to_number(parts[1]) || Cell(word).kind != '0') return true;
      has_blanks = has_blanks || words.size() > 1;
      is_padded = is_padded || (parts[1].size() > 1 && parts[1][0] == '0');
      left.push_back(*to_number(parts[0]));
      right.push_back(*to_number(parts[1]));
    }
  }
  if (left.empty() || is_padded) return left.empty();
  // "angle,exposure" is a header of two columns, but "Angle, degrees" may be that of one.
  const std::string_view header = commas.header;
  if (commas.header_has_same_cells() && names_an_angle(header) && header.find(", ") > header.size()) return true;
  if (has_blanks || blanks.rows.size() > commas.rows.size()) return false;
  if (has_columns || (counts_up(right) && is_monotonic(left))) return true;
  if (!counts_up(left) || std::ranges::count(right, right.front()) == std::ssize(right)) return false;
  if (is_monotonic(right) && fmt::format("{}", right[0]).size() != fmt::format("{}", right.back()).size())
    return true;
  throw InputError(
      format_message("in {}, '{},{}' may be one number with a decimal comma, or two; write decimal points, or name "
                     "the column with `angle_column`",
                     name, left.back(), right.back()));
}

/// Takes the separator that the header shares with the rows, or else the first that splits the rows cleanly.
Reading choose_reading(Lines lines, Index first, const std::string& name, bool has_columns) {
  Reading blanks(lines, first, kBlanks);
  std::optional<Reading> chosen;
  for (const std::string_view separator : {";", "\t", "|", ","}) {
    Reading own(lines, first, separator);
    if (own.width() < 2 || own.rows.empty()) continue;
    const bool is_comma = separator == ",";
    if (is_comma && (chosen ? !own.header_has_same_cells() : !commas_separate(own, blanks, name, has_columns)))
      continue;
    if (own.header_has_same_cells() && (separator != "\t" || own.rows.size() + 3 >= blanks.rows.size())) return own;
    // Tabs that indent or align the rows are blanks, and so is a separator that takes turns with blanks.
    const bool aligns = separator == "\t" && (own.form[0] == '-' || own.rows.size() < blanks.rows.size());
    if (chosen || aligns) continue;
    chosen = has_any(own.form, "m") ? Reading(lines, first, is_comma ? " \t;|," : kBlanks) : std::move(own);
  }
  return chosen ? *std::move(chosen) : blanks;
}

}  // namespace

const std::vector<double>& NumberTable::filled(Index column, const std::string& name) const {
  const Column& own = columns[column];
  if (std::ssize(own.values) >= rows) return own.values;
  throw InputError(fmt::format("{}, line {}: column {} has no number; fill it in", name,
                               own.gap > 0 ? own.gap : (own.last_line < last_line ? last_line : first_line),
                               own.position));
}

bool counts_up(const std::vector<double>& values) {
  return values.size() > 1 && values.front() == std::floor(values.front()) &&
         std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) == values.end();
}

NumberTable parse_table(std::string_view text, const std::string& name, IndexRange lines, bool has_columns) {
  const std::vector<std::string_view> all = lines_of(text, name);
  const Index end = lines.end.value_or(std::ssize(all));
  if (lines.begin < 0 || lines.begin > end || end > std::ssize(all)) {
    throw InputError(format_message("`angle_lines` asks for lines {} to {}, but {} has lines 1 to {}",
                                    lines.begin + 1, end, name, all.size()));
  }
  if (std::ranges::any_of(all, [](std::string_view line) { return line.size() > std::size_t{1} << 22; }))
    throw InputError(fmt::format("{} has a line of over 4 MiB; write one line for each view", name));
  const Reading reading = choose_reading(std::span(all).first(end), lines.begin, name, has_columns);
  const auto& [rows, others] = std::tie(reading.rows, reading.others);
  const std::string no_numbers = fmt::format("{} holds no numbers; write one line for each view", name);
  if (rows.empty()) throw InputError(no_numbers);

  NumberTable table{std::ssize(rows), rows.front() + 1, rows.back() + 1, std::string(reading.header)};
  const auto below = std::ranges::upper_bound(others, rows.front());
  if (below != others.end() && *below < rows.back()) {
    throw InputError(fmt::format("{}, line {}: '{}' is not like line {}, '{}'; correct or remove it", name,
                                 *below + 1, excerpt(all[*below]), table.first_line, excerpt(all[rows.front()])));
  }
  for (auto line = below == others.begin() ? below : below - 1; line != others.end() && line <= below; ++line)
    table.passed_over += fmt::format("; line {}, '{}', is passed over", *line + 1, excerpt(all[*line]));

  std::vector<std::string> names = reading.names();
  names.resize(reading.form.size());
  const std::vector<Cell> first = reading.cells(rows.front());
  for (std::size_t i = 0; i < std::min(first.size(), names.size()); ++i) {
    const std::vector<std::string_view> words = pieces_of(first[i].words, " -+");
    const bool is_unread = first[i].kind == 'm' || (!words.empty() && is_digit(words[0][0]));
    table.remarks += first[i].words;
    table.has_unread_numbers = table.has_unread_numbers || is_unread;
    if (reading.form[i] == '0' || reading.form[i] == 'w')
      table.columns.push_back({static_cast<Index>(i) + 1, names[i].empty() ? "" : names[i] + first[i].words});
    if (names_an_angle(names[i]) && (is_unread || words.empty())) table.names_the_angles = true;
  }
  for (Index previous = -1; const Index row : rows) {
    const std::vector<Cell> cells = reading.cells(row);
    for (NumberTable::Column& column : table.columns) {
      const Cell& cell = cells[column.position - 1];
      if (cell.kind != '0' && cell.kind != 'w') continue;
      if (column.last_line > 0 && column.last_line <= previous) column.gap = previous + 1;
      column.values.push_back(cell.value);
      column.last_line = row + 1;
    }
    previous = row;
  }
  std::erase_if(table.columns, [](const NumberTable::Column& column) { return column.values.empty(); });
  if (table.columns.empty()) throw InputError(no_numbers);
  return table;
}

}  // namespace ctrecon
