#include "options/parsers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/trimmed.hpp"
#include "ctrecon/errors.hpp"
#include "options/table.hpp"

namespace ctrecon {
namespace {

/// Sets a field of any type from a flag's text.
struct FieldParser {
  void operator()(bool* field) const { *field = switched_value; }
  void operator()(double* field) const { *field = parse_number(text); }
  void operator()(Index* field) const { *field = parse_whole(text); }
  void operator()(std::string* field) const { *field = text; }
  void operator()(std::filesystem::path* field) const { *field = text; }
  void operator()(IndexRange* field) const { *field = parse_range(text); }
  void operator()(Shard* field) const { *field = parse_shard(text); }
  void operator()(Eigen::Vector3d* field) const { *field = parse_vector(text, /*one_for_all=*/true); }
  void operator()(const ChoiceField& field) const { field.choose(parse_choice(text, field.words)); }
  void operator()(const ByteCount& field) const { *field.bytes = parse_size(text); }

  void operator()(std::vector<double>* field) const {
    for (const std::string& number : split(text, ',')) field->push_back(parse_number(number));
  }

  void operator()(std::vector<Index>* field) const {
    for (const std::string& index : split(text, ',')) field->push_back(parse_whole(index, 0));
  }

  void operator()(GridSize* field) const {
    const std::vector<std::string> sizes = split_fields(text, 3, /*one_for_all=*/true);
    *field = GridSize{parse_whole(sizes[0]), parse_whole(sizes[1]), parse_whole(sizes[2])};
  }

  void operator()(PixelRegion* field) const {
    const std::vector<std::string> ranges = split(text, ',');
    if (ranges.size() > 2)
      throw InputError(fmt::format("'{}' must be a range of columns and, after a comma, one of rows", text));
    *field = {parse_range(ranges[0]), ranges.size() == 2 ? parse_range(ranges[1]) : IndexRange{}};
  }

  void operator()(VoxelRegion* field) const {
    const std::vector<std::string> ranges = split(text, ',');
    if (ranges.size() != 3) {
      throw InputError(fmt::format(
          "'{}' must be three ranges of voxels, as X0:X1,Y0:Y1,Z0:Z1; a colon alone keeps a whole axis", text));
    }
    *field = {parse_range(ranges[0]), parse_range(ranges[1]), parse_range(ranges[2])};
  }

  void operator()(const SteppedRange& field) const {
    const std::vector<std::string> parts = split(text, ':');
    *field.range = parse_range(parts.size() == 3 ? text.substr(0, text.rfind(':')) : text);
    if (parts.size() == 3) *field.step = parse_whole(parts[2]);
  }

  void operator()(const WindowField& field) const { parse_window(text, *field.encoding); }

  template <class Value>
  void operator()(std::optional<Value>* field) const {
    (*this)(&field->emplace());
  }

  const std::string& text;
  bool switched_value;
};

}  // namespace

void set_from_text(const Option& option, const std::string& text) {
  if (option.parse) return option.parse(text);
  const bool switched_value = option.words.empty() ? option.switched_value() : text == option.words.front();
  std::visit(FieldParser{text, switched_value}, option.field);
}

void parse_window(const std::string& text, VoxelEncoding& encoding) {
  if (text == "auto") return;
  const auto parse_end = [](const std::string& end, bool& is_percentile) {
    std::string number(trimmed(end));
    is_percentile = number.ends_with('%');
    if (is_percentile) number.pop_back();
    return parse_number(number);
  };
  const std::vector<std::string> ends = split_fields(text, 2, /*one_for_all=*/false);
  encoding.window = {parse_end(ends[0], encoding.low_is_percentile),
                     parse_end(ends[1], encoding.high_is_percentile)};
}

void check_picture_window(const VoxelEncoding& greys) {
  if (!greys.window) return;
  const auto [low, high] = *greys.window;
  const std::string window =
      fmt::format("{}{},{}{}", low, greys.low_is_percentile ? "%" : "", high, greys.high_is_percentile ? "%" : "");
  for (const auto& [end, is_percentile] :
       {std::pair{low, greys.low_is_percentile}, {high, greys.high_is_percentile}}) {
    if (is_percentile ? end >= 0 && end <= 100 : std::isfinite(static_cast<float>(end))) continue;
    throw InputError(fmt::format(
        "the picture's window is {}, but {}", window,
        is_percentile ? "percentiles reach from 0% to 100%" : "its ends must be values that a volume can hold"));
  }
  if (greys.low_is_percentile == greys.high_is_percentile && !(static_cast<float>(low) < static_cast<float>(high)))
    throw InputError(
        fmt::format("the picture's window is {}, but must rise from its low end to its high end", window));
}

double parse_number(const std::string& text) {
  const std::optional<double> number = to_number(trimmed(text));
  if (!number) throw InputError(fmt::format("'{}' is not a number; write one such as 12.5, without units", text));
  return *number;
}

Index parse_whole(const std::string& text, Index least) {
  const std::optional<Index> number = to_number<Index>(trimmed(text));
  if (!number || *number < least)
    throw InputError(fmt::format("'{}' is not a whole number of {} or more", text, least));
  return *number;
}

IndexRange parse_range(const std::string& text) {
  const std::vector<std::string> ends = split(text, ':');
  if (ends.size() != 2)
    throw InputError(fmt::format("'{}' is not a range; write A:B, for A up to but not including B", text));
  return {ends[0].empty() ? 0 : parse_whole(ends[0], 0),
          ends[1].empty() ? std::nullopt : std::optional(parse_whole(ends[1], 0))};
}

Eigen::Vector3d parse_vector(const std::string& text, bool one_for_all) {
  const std::vector<std::string> fields = split_fields(text, 3, one_for_all);
  return {parse_number(fields[0]), parse_number(fields[1]), parse_number(fields[2])};
}

IndexRange parse_lines(const std::string& text) {
  const std::vector<std::string> ends = split(text, ':');
  if (ends.size() != 2) throw InputError(fmt::format("'{}' must be FIRST:LAST, counted from 1", text));
  return {ends[0].empty() ? 0 : parse_whole(ends[0]) - 1,
          ends[1].empty() ? std::nullopt : std::optional(parse_whole(ends[1]))};
}

std::vector<double> parse_sweep(const std::string& text) {
  const std::vector<std::string> fields = split(text, ':');
  if (fields.size() != 2 && fields.size() != 3)
    throw InputError(fmt::format("'{}' must be FIRST:LAST or FIRST:LAST:STEP", text));
  const double first = parse_number(fields[0]);
  const double last = parse_number(fields[1]);
  const double step = fields.size() == 3 ? parse_number(fields[2]) : (last - first) / 8;
  const double steps = std::floor((last - first) / step + 1e-9);
  if (!(step > 0 && steps >= 0 && steps < 100))
    throw InputError(fmt::format("'{}' must rise, in at most 100 values", text));
  std::vector<double> values;
  for (int i = 0; i <= static_cast<int>(steps); ++i) {
    const double value = first + i * step;
    values.push_back(std::abs(value) < 1e-9 * step ? 0 : value);  // Rounding leaves -0.3 + 3 * 0.1 above zero.
  }
  return values;
}

std::size_t parse_choice(const std::string& text, const std::vector<std::string_view>& words) {
  const auto found = std::find(words.begin(), words.end(), text);
  if (found == words.end()) throw InputError(fmt::format("'{}' is not one of {}", text, fmt::join(words, ", ")));
  return found - words.begin();
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> fields(1);
  for (const char letter : text) {
    if (letter == separator) {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  return fields;
}

std::vector<std::string> split_fields(const std::string& text, std::size_t count, bool one_for_all) {
  std::vector<std::string> fields = split(text, ',');
  if (one_for_all && fields.size() == 1) fields.resize(count, text);
  if (fields.size() != count) {
    throw InputError(
        fmt::format("'{}' must be {}{} numbers between commas", text, one_for_all ? "one number, or " : "", count));
  }
  return fields;
}

}  // namespace ctrecon
