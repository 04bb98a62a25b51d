#include "files/arrays/header_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "base/if_readable.hpp"
#include "base/units.hpp"
#include "files/posix_file.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"

namespace ctrecon {
namespace {

/// A file name with one of printf's conversions for an integer, such as "view%04d.raw".
struct NumberedName {
  /// Returns nothing unless the text has exactly one such conversion. "%%" stands for a percent sign.
  static std::optional<NumberedName> parse(std::string_view text) {
    NumberedName name;
    bool has_number = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] != '%' || text.substr(at).starts_with("%%")) {
        (has_number ? name.after : name.before) += text[at];
        if (text[at] == '%') ++at;
        continue;
      }
      const std::size_t end = text.find_first_not_of("0123456789.l", ++at);
      if (has_number || end == std::string_view::npos || (text[end] != 'd' && text[end] != 'i' && text[end] != 'u'))
        return std::nullopt;
      std::string_view width = text.substr(at, end - at);
      width = width.substr(0, width.find('l'));
      const std::size_t point = width.find('.');
      name.pads_with_zeros = width.starts_with('0') || point != std::string_view::npos;
      if (point != std::string_view::npos) width.remove_prefix(point + 1);
      name.width = width.empty() ? 1 : to_number<int>(width).value_or(0);
      if (name.width < 1 || name.width > 32) return std::nullopt;
      has_number = true;
      at = end;
    }
    return has_number ? std::optional(name) : std::nullopt;
  }

  std::string with(Index number) const {
    return before + (pads_with_zeros ? fmt::format("{:0{}}", number, width) : fmt::format("{:{}}", number, width)) +
           after;
  }

  std::string before;
  std::string after;
  int width = 1;
  bool pads_with_zeros = false;
};

// These limit the memory that a header and the paths of its data files can take.
constexpr Index kMostHeaderBytes = 32 * kMiB;
constexpr Index kMostValueBytes = 16 * kKiB;
constexpr Index kMostDataFiles = 100'000;
constexpr Index kMostBytesOfNames = 4 * kMiB;

}  // namespace

std::ifstream open_bytes(const std::filesystem::path& path) {
  open_input(path);  // It says why a file cannot be read, and does not wait for a pipe.
  return std::ifstream(path, std::ios::binary);
}

std::string start_of_file(const std::filesystem::path& path, Index count) {
  const auto read = [&] {
    const PosixFile file = open_input(path);
    std::string bytes(std::min(file.size(), count), '\0');
    file.read(0, std::ssize(bytes), bytes.data());
    return bytes;
  };
  return if_readable(read).value_or("");
}

std::optional<std::string> HeaderText::next_line() {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const Index start = bytes_read_;
  std::string line;
  for (char letter = 0; bytes_.get(letter);) {
    if (letter == '\0' || ++bytes_read_ > kMostHeaderBytes)
      refuse(fmt::format("does not start with a whole {} header in ASCII or UTF-8; save it again", format_));
    // A lone CR ends a line only if the first line ends so. Otherwise a sample that equals LF could be taken for
    // one.
    if (start == 0 && letter == '\r' && bytes_.peek() != '\n') line_end_ = '\r';
    if (letter == line_end_) break;
    line += letter;
  }
  if (bytes_read_ == start) return std::nullopt;
  if (start == 0 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

void HeaderText::add(std::string_view key, std::string_view value) {
  constexpr std::size_t kMostFields = 100'000;
  const auto [field, is_new] = fields_.emplace(plain_word(key), trimmed(value));
  if (!is_new && field->second != trimmed(value)) contradicted_.insert(field->first);
  if (fields_.size() > kMostFields) refuse("has too many fields for a header; check that it is the right file");
}

const std::string* HeaderText::find(std::string_view key) const {
  const auto field = fields_.find(plain_word(key));
  if (field == fields_.end()) return nullptr;
  if (contradicted_.contains(field->first))
    refuse(fmt::format("gives different values for '{}'; remove the wrong one", key));
  if (std::ssize(field->second) > kMostValueBytes)
    refuse(fmt::format("has a value for '{}' that is far too long; check that it is the right file", key));
  return &field->second;
}

const std::string& HeaderText::required(std::string_view key) const {
  const std::string* const value = find(key);
  if (value == nullptr)
    refuse(fmt::format("has no '{}', which its {} header needs; add that, or copy the file again", key, format_));
  return *value;
}

std::string_view HeaderText::first_present(std::initializer_list<std::string_view> keys) const {
  const auto* const key = std::ranges::find_if(keys, [&](std::string_view one) { return find(one) != nullptr; });
  return key == keys.end() ? *keys.begin() : *key;
}

std::optional<Index> HeaderText::integer(std::string_view key, Index least, Index most) const {
  if (find(key) == nullptr) return std::nullopt;
  const std::optional<Index> number = to_number<Index>(required(key));
  if (!number || *number < least || *number > most)
    refuse_value(key, fmt::format("a whole number from {} to {}", least, most));
  return number;
}

std::vector<double> HeaderText::numbers(std::string_view key, Index count) const {
  std::vector<double> values;
  if (find(key) == nullptr) return values;
  const std::vector<std::string_view> words = pieces_of(required(key), " \t");
  for (const std::string_view word : words) {
    if (const std::optional<double> number = to_number(word)) values.push_back(*number);
    if (lower_case(word) == "nan") values.push_back(std::numeric_limits<double>::quiet_NaN());
  }
  if (std::ssize(words) != count || std::ssize(values) != count)
    refuse_value(key, fmt::format("{} numbers, with a point for a decimal mark", count));
  return values;
}

std::vector<Index> HeaderText::sizes(std::string_view dimensions_key, std::string_view sizes_key) const {
  constexpr Index kMostAxes = 16;
  required(dimensions_key);
  const Index count = integer(dimensions_key, 1, kMostAxes).value();
  std::vector<Index> values;
  for (const std::string_view word : pieces_of(required(sizes_key), " \t"))
    values.push_back(to_number<Index>(word).value_or(0));
  if (std::ssize(values) != count || std::ranges::min(values) < 1)
    refuse_value(sizes_key, fmt::format("{} positive whole numbers", count));
  return values;
}

void HeaderText::check_size_of_list(Index files, Index bytes) const {
  if (files <= kMostDataFiles && bytes <= kMostBytesOfNames) return;
  refuse(fmt::format("names over {} data files, or over {} of names; join the files", kMostDataFiles,
                     format_bytes(kMostBytesOfNames)));
}

/// Expands "PATTERN FIRST LAST STEP". It returns no names if the field holds no pattern.
std::vector<std::string> HeaderText::numbered_names(std::string_view key, Index frames) const {
  std::string_view pattern = required(key);
  std::vector<Index> bounds;
  // NRRD may add a fourth number, the dimension of each file.
  for (std::size_t blank = 0; bounds.size() < 4 && (blank = pattern.find_last_of(" \t")) != std::string::npos;) {
    const std::optional<int> number = to_number<int>(pattern.substr(blank + 1));
    if (!number) break;
    bounds.insert(bounds.begin(), *number);
    pattern = trimmed(pattern.substr(0, blank));
  }
  const std::optional<NumberedName> name = NumberedName::parse(pattern);
  if (!name) {
    if (bounds.size() < 3 || pattern.find('%') == std::string::npos) return {};
    refuse_value(key, "a pattern with one number, such as view%04d.raw");
  }
  const Index first = bounds.empty() ? 1 : bounds[0];
  const Index last = bounds.size() < 2 ? first + frames - 1 : bounds[1];
  const Index step = bounds.size() < 3 ? 1 : bounds[2];
  const Index count = step == 0 || (last != first && (last > first) != (step > 0)) ? 0 : (last - first) / step + 1;
  if (count < 1 || count > frames)
    refuse_value(key, fmt::format("a pattern and the first number, last number and step of {} frames", frames));
  check_size_of_list(count, count * std::ssize(pattern));
  std::vector<std::string> names(count);
  for (Index i = 0; i < count; ++i) names[i] = name->with(first + i * step);
  return names;
}

std::vector<std::filesystem::path> HeaderText::data_files(std::string_view key, Index frames) {
  const std::vector<std::string_view> words = pieces_of(required(key), " \t");
  if (words.empty()) refuse_value(key, "the name of a file");
  std::vector<std::string> names;
  // The word after LIST is the dimension of each file, such as "2" or "2D".
  if (words[0] == "LIST" && (words.size() == 1 || (words.size() == 2 && words[1].size() <= 2))) {
    const Index start = bytes_read_;
    while (const std::optional<std::string> line = next_line()) {
      check_size_of_list(std::ssize(names), bytes_read_ - start);
      if (!trimmed(*line).empty()) names.emplace_back(trimmed(*line));
      if (std::ssize(names) > frames)
        refuse(fmt::format("lists more data files than its {} frames; correct the list or the sizes", frames));
    }
  } else if (names = numbered_names(key, frames); names.empty()) {
    names = {required(key)};
  }
  std::vector<std::filesystem::path> files(names.size());
  std::ranges::transform(names, files.begin(), [&](const std::string& name) { return path_.parent_path() / name; });
  return files;
}

void HeaderText::spread_over(std::vector<std::filesystem::path> files, ArrayLayout& layout) const {
  if (files.empty() || layout.shape[0] % std::ssize(files) != 0) {
    refuse(fmt::format("names {} data files for {} frames; correct the names or the sizes", files.size(),
                       layout.shape[0]));
  }
  layout.files = std::move(files);
}

void HeaderText::refuse(const std::string& problem) const { throw InputError(path_.string() + " " + problem); }

void HeaderText::refuse_value(std::string_view key, std::string_view expected) const {
  refuse(fmt::format("gives '{}' as '{}', but it must be {}; correct that, or save the file again", key,
                     excerpt(required(key)), expected));
}

std::vector<Index> image_axes(const std::vector<Index>& sizes, const std::string& name) {
  std::vector<Index> axes(sizes.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (Index axis = std::ssize(sizes) - 1; axis >= 0 && axes.size() > 3; --axis) {
    if (sizes[axis] == 1) axes.erase(axes.begin() + axis);
  }
  if (axes.size() != 2 && axes.size() != 3) {
    throw InputError(fmt::format("{} holds an array with {} dimension{}; save it as one image or a stack of images",
                                 name, sizes.size(), sizes.size() == 1 ? "" : "s"));
  }
  return axes;
}

Shape shape_along(const std::vector<Index>& axes, const std::vector<Index>& sizes, const std::string& name) {
  const Shape shape{axes.size() == 3 ? sizes[axes[2]] : 1, sizes[axes[1]], sizes[axes[0]]};
  check_shape(shape, name);
  return shape;
}

void set_axis_step(ArrayHeader& header, Index axis, const ArrayHeader::Triple& step) {
  const double length = std::hypot(step[0], step[1], step[2]);
  if (!std::isnormal(length)) return;
  header.spacing[axis] = length;
  for (Index i = 0; i < 3; ++i) header.directions[axis][i] = step[i] / length + 0.0;  // Adding 0 turns -0 into 0.
}

}  // namespace ctrecon
