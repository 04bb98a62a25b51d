// Reads the header of an NRRD file, as Teem's "Definition of NRRD File Format" describes it.

#include <fmt/core.h>

#include <cmath>

#include "files/arrays/header_text.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"

namespace ctrecon {
namespace {

using Triple = ArrayHeader::Triple;

std::string without_nrrd_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text.substr(at).starts_with("\\n") || text.substr(at).starts_with("\\\\");
    if (is_escape) ++at;
    plain += is_escape && text[at] == 'n' ? '\n' : text[at];
  }
  return plain;
}

/// Reads the fields into `text`, and returns the pairs. It stops after the empty line that ends the header, or
/// before a list of data files.
ArrayHeader::Texts read_nrrd_lines(HeaderText& text) {
  constexpr std::size_t kMostPairs = 100'000;
  if (!text.next_line().value_or("").starts_with("NRRD000"))
    text.refuse("does not start with NRRD000, so it is not an NRRD file; check that it is the right file");
  ArrayHeader::Texts pairs;
  for (std::string line; !trimmed(line = text.next_line().value_or("")).empty();) {
    if (line.starts_with('#')) continue;
    const std::size_t pair = line.find(":=");
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || pairs.size() == kMostPairs)
      text.refuse(
          fmt::format("has the line '{}' in its header; correct it, or copy the file again", excerpt(line)));
    if (pair != std::string::npos && pair < line.find(": ")) {
      pairs[without_nrrd_escapes(line.substr(0, pair))] = without_nrrd_escapes(line.substr(pair + 2));
      continue;
    }
    text.add(line.substr(0, colon), line.substr(colon + 1));
    const std::string* const files = text.find("data file");
    if (files != nullptr && (*files == "LIST" || files->starts_with("LIST "))) break;
  }
  return pairs;
}

ElementType nrrd_element(const HeaderText& text) {
  static constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {"int8", "signedchar"},
      {"uint8", "uchar unsignedchar"},
      {"int16", "short shortint signedshort signedshortint"},
      {"uint16", "ushort unsignedshort unsignedshortint"},
      {"int32", "int signedint"},
      {"uint32", "uint unsignedint"},
      {"int64", "longlong longlongint signedlonglong signedlonglongint"},
      {"uint64", "ulonglong unsignedlonglong unsignedlonglongint"},
      {"float32", "float"},
      {"float64", "double"}};
  const std::string given = plain_word(text.required("type"));
  for (const auto& [name, synonyms] : kTypes) {
    if (given != name && given != std::string(name) + "_t" &&
        std::ranges::count(pieces_of(synonyms, " "), given) == 0)
      continue;
    ElementType type = element_type_named(name).value();
    if (type.bytes == 1) return type;
    const std::string order = lower_case(text.required("endian"));
    if (order != "big" && order != "little") text.refuse_value("endian", "little or big");
    type.is_big_endian = order == "big";
    return type;
  }
  text.refuse_value("type", "a type of number, such as uint16 or float");
}

/// Returns the name of the header's space in lower case, or an empty text if it names none.
std::string nrrd_space(const HeaderText& text) {
  return text.find("space") == nullptr ? "" : lower_case(text.required("space"));
}

/// Parses `count` vectors such as "(1,0,0)", each of which may be "none". Returns none if the field is absent.
std::vector<std::optional<Triple>> nrrd_vectors(const HeaderText& text, std::string_view key, Index count) {
  std::vector<std::optional<Triple>> vectors;
  if (text.find(key) == nullptr) return vectors;
  const std::string expected =
      fmt::format("{} of the form (1.5,0,0)", count == 1 ? "a vector" : "a vector an axis");
  const std::string value = plain_word(text.required(key));
  const std::string space = nrrd_space(text);
  const bool has_time = space.ends_with("time") || space == "rast" || space == "last" || space == "lpst";
  for (std::string_view rest = value; !rest.empty();) {
    if (std::ssize(vectors) == count) text.refuse_value(key, expected);
    std::optional<Triple>& vector = vectors.emplace_back();
    if (rest.starts_with("none")) {
      rest.remove_prefix(4);
      continue;
    }
    const std::size_t end = rest.find(')');
    if (!rest.starts_with('(') || end == std::string_view::npos) text.refuse_value(key, expected);
    const std::vector<std::string_view> parts = pieces_of(rest.substr(1, end - 1), ",");
    rest.remove_prefix(end + 1);
    if (std::ranges::count(parts, "nan") > 0) continue;
    // Decimal commas make more components than the space has dimensions.
    if (std::ssize(parts) > (has_time ? 4 : text.integer("space dimension", 1, 16).value_or(3)))
      text.refuse_value(key, expected);
    Triple numbers{};
    for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i) {
      const std::optional<double> number = to_number(parts[i]);
      if (!number) text.refuse_value(key, expected);
      numbers[i] = *number;
    }
    vector = numbers;
  }
  if (std::ssize(vectors) != count) text.refuse_value(key, expected);
  return vectors;
}

/// Returns the unit of length of the columns and rows. If they differ, it names both, which is no known unit.
std::string nrrd_units(const HeaderText& text) {
  const std::string* const field = text.find(text.first_present({"space units", "units"}));
  if (field == nullptr) return {};
  std::vector<std::string_view> units = pieces_of(*field, "\"");
  if (field->find('"') == std::string::npos) units = pieces_of(*field, " \t");
  if (units.empty() || field->starts_with("\"\"")) return {};
  return units.size() == 1 || units[0] == units[1] ? std::string(units[0])
                                                   : fmt::format("{} and {}", units[0], units[1]);
}

/// An NRRD without a space may place its samples with "axis mins". That is the center of the first sample on an
/// axis of nodes, and its edge on an axis of cells, which is the default.
std::optional<Triple> origin_from_axis_mins(const HeaderText& text, const std::vector<Index>& axes,
                                            const std::vector<double>& spacings) {
  const std::vector<double> mins = text.numbers("axis mins", std::ssize(spacings));
  if (mins.empty()) return std::nullopt;
  const std::string* const field = text.find(text.first_present({"centers", "centerings"}));
  const std::string words = field != nullptr ? lower_case(*field) : "";
  const std::vector<std::string_view> centers = pieces_of(words, " \t");
  Triple origin{};
  for (Index i = 0; i < std::ssize(axes); ++i) {
    const Index axis = axes[i];
    const bool is_node = axis < std::ssize(centers) && centers[axis] == "node";
    const double center = mins[axis] + (is_node ? 0 : spacings[axis] / 2);
    if (std::isfinite(center)) origin[i] = center;
  }
  return origin;
}

/// Reads the spacing, the directions and the origin of an array with `count` axes, of which `axes` are kept.
void read_nrrd_placement(const HeaderText& text, const std::vector<Index>& axes, Index count, ArrayHeader& header) {
  const std::string space = nrrd_space(text);
  const bool x_is_right = space.starts_with("right-anterior-superior") || space.starts_with("ras");
  const bool y_is_anterior = x_is_right || space.starts_with("left-anterior-superior") || space.starts_with("las");
  const auto as_lps = [&](const Triple& own) {
    return Triple{x_is_right ? 0 - own[0] : own[0], y_is_anterior ? 0 - own[1] : own[1], own[2]};
  };
  const std::vector<std::optional<Triple>> steps = nrrd_vectors(text, "space directions", count);
  const std::vector<double> spacings = text.numbers("spacings", count);
  for (Index i = 0; i < std::ssize(axes); ++i) {
    Triple along_axis{};
    if (!spacings.empty()) along_axis[i] = spacings[axes[i]];
    const std::optional<Triple> step = steps.empty() ? std::nullopt : steps[axes[i]];
    set_axis_step(header, i, step ? as_lps(*step) : along_axis);
  }
  if (steps.empty() && !spacings.empty()) header.origin = origin_from_axis_mins(text, axes, spacings);
  for (const std::optional<Triple>& origin : nrrd_vectors(text, "space origin", 1)) {
    if (origin) header.origin = as_lps(*origin);
  }
  header.units = nrrd_units(text);
}

void read_nrrd_storage(HeaderText& text, const std::filesystem::path& path, ArrayLayout& layout) {
  const std::string encoding = lower_case(text.required("encoding"));
  layout.is_compressed = encoding == "gzip" || encoding == "gz";
  if (!layout.is_compressed && encoding != "raw") text.refuse_value("encoding", "raw or gzip");
  layout.skipped_lines = text.integer("line skip", 0, kMaxSide).value_or(0);
  layout.skipped_bytes = text.integer("byte skip", ArrayLayout::kAtEnd, Index{1} << 56).value_or(0);
  if (layout.is_compressed && layout.skipped_bytes == ArrayLayout::kAtEnd)
    text.refuse_value("byte skip", "a number of bytes if the data are compressed");
  if (text.find("data file") != nullptr)
    return text.spread_over(text.data_files("data file", layout.shape[0]), layout);
  layout.header_bytes = text.bytes_read();
  text.spread_over({path}, layout);
}

}  // namespace

ArrayHeader parse_nrrd_header(std::istream& bytes, const std::filesystem::path& path) {
  HeaderText text(bytes, path, "NRRD");
  ArrayHeader header{.pairs = read_nrrd_lines(text)};
  header.fields = text.fields();
  const std::vector<Index> sizes = text.sizes("dimension", "sizes");
  const std::vector<Index> axes = image_axes(sizes, path.string());
  header.layout = {shape_along(axes, sizes, path.string()), nrrd_element(text)};
  if (const std::string* const kinds = text.find("kinds")) {
    const std::string first = lower_case(kinds->substr(0, kinds->find(' ')));
    const bool is_channel = first.ends_with("color") || first.ends_with("vector") || first == "complex";
    if (is_channel && sizes[0] > 1)
      text.refuse("has several channels in each pixel, such as colours; save one channel");
  }
  read_nrrd_placement(text, axes, std::ssize(sizes), header);
  read_nrrd_storage(text, path, header.layout);
  return header;
}

ArrayHeader read_nrrd_header(const std::filesystem::path& path) {
  std::ifstream bytes = open_bytes(path);
  return parse_nrrd_header(bytes, path);
}

bool is_nrrd_file(const std::filesystem::path& path) { return start_of_file(path, 7) == "NRRD000"; }

}  // namespace ctrecon
