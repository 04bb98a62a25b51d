#include "options/swept_flag.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ctrecon/errors.hpp"
#include "options/flag_rows.hpp"
#include "options/parsers.hpp"
#include "options/table.hpp"

namespace ctrecon {
namespace {

bool can_be_swept(const Option& row) {
  return row.effect != Effect::none &&
         (row.holds<Index>() || row.holds<double>() || std::holds_alternative<std::vector<double>*>(row.field));
}

OptionList rows_of_scan_and_method(ScanOptions& scan, FdkOptions& method) {
  OptionList rows = options_of(scan);
  std::ranges::move(options_of(method), std::back_inserter(rows));
  return rows;
}

/// Empties a list, to which its parser would append, and takes back a special word such as "auto".
void forget_earlier_value(const Option& row) {
  if (const auto* list = std::get_if<std::vector<double>*>(&row.field)) (*list)->clear();
  if (const auto* word = std::get_if<std::optional<bool>*>(&row.field)) (*word)->reset();
  if (const auto* word = std::get_if<bool*>(&row.field)) **word = false;
}

[[noreturn]] void refuse_to_sweep(const std::string& name, const OptionList& rows) {
  std::vector<std::string_view> names;
  for (const Option& row : rows) {
    if (can_be_swept(row) && (names.empty() || names.back() != row.flag.substr(2)))
      names.push_back(row.flag.substr(2));
  }
  VolumeOptions volume;
  const char* cause = "is no flag of the scan or of its reconstruction";
  if (std::ranges::count(rows, name, &Option::flag) > 0) cause = "takes no number that can be swept";
  if (std::ranges::count(options_of(volume), name, &Option::flag) > 0)
    cause = "would change the grid, which all slices of a sweep share";
  throw InputError(fmt::format("'{}' {}; sweep one of {}", name.substr(2), cause, fmt::join(names, ", ")));
}

/// Parses the range of a flag that counts something. Without a step, it takes a whole one that gives at most nine
/// values.
std::vector<double> parse_whole_sweep(const std::string& name, const std::string& range) {
  const std::vector<std::string> fields = split(range, ':');
  for (const std::string& field : fields) {
    if (const double number = parse_number(field); number != std::floor(number))
      throw InputError(fmt::format("{} takes only whole numbers, but the range has {}; write one such as {}=1:4:1",
                                   name, field, name.substr(2)));
  }
  if (fields.size() != 2) return parse_sweep(range);
  const double step = std::ceil((parse_number(fields[1]) - parse_number(fields[0])) / 8);
  return parse_sweep(fmt::format("{}:{}", range, std::max(step, 1.0)));
}

}  // namespace

std::string SweptFlag::text_for(double value) const { return fmt::format("{}{:.12g}{}", before, value, after); }

void SweptFlag::set(double value, ScanOptions& scan, FdkOptions& method) const {
  OptionList rows = rows_of_scan_and_method(scan, method);
  std::erase_if(rows, [&](const Option& row) { return row.flag != name; });
  std::ranges::for_each(rows, forget_earlier_value);
  rows_by_flag(rows).front().set(text_for(value));
}

SweptFlag parse_swept_flag(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::size_t dashes = text.find_first_not_of('-');
  SweptFlag flag{"--" + text.substr(dashes, equals - dashes)};
  std::ranges::replace(flag.name, '_', '-');

  ScanOptions scan;
  FdkOptions method;
  const OptionList rows = rows_of_scan_and_method(scan, method);
  const auto row = std::ranges::find(rows, flag.name, &Option::flag);
  if (row == rows.end() || !can_be_swept(*row)) refuse_to_sweep(flag.name, rows);
  flag.is_of_method = std::ranges::count(options_of(method), flag.name, &Option::flag) > 0;

  const std::vector<std::string> items = split(text.substr(equals + 1), ',');
  const auto is_range = [](const std::string& item) { return item.find(':') != std::string::npos; };
  if (std::ranges::count_if(items, is_range) != 1) {
    throw InputError(fmt::format(
        "'{}' must have one range FIRST:LAST[:STEP], as in roll=-1:1:0.25 or beam-hardening=1,0:0.3:0.05", text));
  }
  const auto range = std::ranges::find_if(items, is_range);
  for (auto item = items.begin(); item != range; ++item) flag.before += *item + ",";
  for (auto item = range + 1; item != items.end(); ++item) flag.after += "," + *item;
  flag.values = row->holds<Index>() ? parse_whole_sweep(flag.name, *range) : parse_sweep(*range);

  for (const double value : flag.values) {
    try {
      flag.set(value, scan, method);
    } catch (const InputError& error) {
      throw InputError(fmt::format("with {} {}: {}", flag.name, flag.text_for(value), error.what()));
    }
  }
  return flag;
}

}  // namespace ctrecon
