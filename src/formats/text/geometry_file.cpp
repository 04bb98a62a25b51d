#include "formats/text/geometry_file.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/scan_paths.hpp"
#include "formats/text/number_table.hpp"
#include "options/messages.hpp"

namespace ctrecon {

using scan_paths::kNumbersPerView;

GeometryFile parse_geometry_file(std::string_view text, const std::string& name) {
  if (trimmed(text).starts_with('<')) return parse_rtk_geometry(text, name);
  const NumberTable table = parse_table(text, name, {}, /*has_columns=*/true);
  const Index width = std::ssize(table.columns);
  const bool has_index = width == kNumbersPerView + 1 && (table.rows == 1 || counts_up(table.columns[0].values));
  if (width != kNumbersPerView && !has_index) {
    throw InputError(format_message(
        "{} has {} numbers in line {}, but a table of vectors has 12, after an optional index: the source, the "
        "detector's middle, the column step and the row step; a list of angles goes with `angles`",
        name, width, table.first_line));
  }
  const double factor = units_factor(units_in(table.remarks, Quantity::length), Quantity::length, name);
  std::vector<double> first_row(kNumbersPerView);
  for (Index i = 0; i < kNumbersPerView; ++i)
    first_row[i] = table.filled(width - kNumbersPerView + i, name).front();
  std::vector<double> numbers;
  // pandas writes a header of 0, 1, 2 and so on, which must not be taken for a view.
  for (Index row = counts_up(first_row) && table.rows > 1 ? 1 : 0; row < table.rows; ++row) {
    for (Index i = width - kNumbersPerView; i < width; ++i)
      numbers.push_back(factor * table.columns[i].values[row]);
  }
  GeometryFile file{.views = views_from_numbers(numbers), .passed_over = table.passed_over};
  if (factor != 1)
    file.warnings.push_back(fmt::format("by its header, each unit of {} is taken for {} mm", name, factor));
  return file;
}

std::vector<View> views_from_numbers(const std::vector<double>& numbers) {
  std::vector<View> views;
  for (Index first = 0; first < std::ssize(numbers); first += kNumbersPerView) {
    const auto vector = [&](Index i) { return Eigen::Vector3d(&numbers[first + 3 * i]); };
    views.push_back({vector(0), vector(1), vector(2), vector(3)});
  }
  return views;
}

}  // namespace ctrecon
