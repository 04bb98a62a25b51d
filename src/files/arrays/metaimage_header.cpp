// Reads the header of a MetaImage, ITK's own format: lines of "Key = value" that end with ElementDataFile.

#include <cmath>

#include "files/arrays/header_text.hpp"
#include "files/text_file.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kMetaImageDataKey = "ElementDataFile";

bool metaimage_flag(const HeaderText& text, std::string_view key, bool by_default) {
  if (text.find(key) == nullptr) return by_default;
  const std::string value = lower_case(text.required(key));
  if (value == "true" || value == "t" || value == "1") return true;
  if (value == "false" || value == "f" || value == "0") return false;
  text.refuse_value(key, "True or False");
}

ElementType metaimage_element(const HeaderText& text) {
  // MET_LONG has 32 bits on every system.
  static constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {"met_char", "int8"},         {"met_uchar", "uint8"},   {"met_short", "int16"},
      {"met_ushort", "uint16"},     {"met_int", "int32"},     {"met_uint", "uint32"},
      {"met_long", "int32"},        {"met_ulong", "uint32"},  {"met_long_long", "int64"},
      {"met_ulong_long", "uint64"}, {"met_float", "float32"}, {"met_double", "float64"}};
  if (text.integer("ElementNumberOfChannels", 1, kMaxSide).value_or(1) != 1)
    text.refuse("has several channels in each pixel, such as colours; save one channel");
  if (!metaimage_flag(text, "BinaryData", true)) text.refuse("holds its samples as text; save it as binary data");
  for (const auto& [spelling, name] : kTypes) {
    if (spelling != lower_case(text.required("ElementType"))) continue;
    ElementType type = element_type_named(name).value();
    type.is_big_endian =
        metaimage_flag(text, text.first_present({"BinaryDataByteOrderMSB", "ElementByteOrderMSB"}), false);
    return type;
  }
  text.refuse_value("ElementType", "a type of number, such as MET_USHORT or MET_FLOAT");
}

/// Reads the spacing, the directions and the origin of an image with `count` axes, of which `axes` are kept.
void read_metaimage_placement(const HeaderText& text, const std::vector<Index>& axes, Index count,
                              ArrayHeader& header) {
  const auto kept = [&](const double* all) {
    ArrayHeader::Triple triple{};
    for (std::size_t i = 0; i < axes.size(); ++i) triple[i] = all[axes[i]];
    return triple;
  };
  const std::vector<double> spacing = text.numbers(text.first_present({"ElementSpacing", "ElementSize"}), count);
  const std::string_view matrix_key = text.first_present({"TransformMatrix", "Rotation", "Orientation"});
  const std::vector<double> matrix = text.numbers(matrix_key, count * count);
  for (Index i = 0; i < std::ssize(axes); ++i) {
    // Each run of `count` numbers in the matrix is the direction of one axis.
    if (!matrix.empty()) set_axis_step(header, i, kept(&matrix[axes[i] * count]));
    const double step = spacing.empty() ? 0 : spacing[axes[i]];
    header.spacing[i] = std::isnormal(step) ? std::optional(std::abs(step)) : std::nullopt;
    for (double& part : header.directions[i]) part = step < 0 ? 0 - part : part;
  }
  const std::vector<double> origin = text.numbers(text.first_present({"Offset", "Origin", "Position"}), count);
  if (!origin.empty() && std::ranges::none_of(origin, [](double value) { return std::isnan(value); }))
    header.origin = kept(origin.data());
  if (const std::string* units = text.find("DistanceUnits"); units != nullptr && *units != "?")
    header.units = *units;
}

void read_metaimage_storage(HeaderText& text, const std::filesystem::path& path, ArrayLayout& layout) {
  constexpr Index kMostBytes = Index{1} << 56;
  if (lower_case(text.required(kMetaImageDataKey)) == "local") {
    layout.header_bytes = text.bytes_read();
    text.spread_over({path}, layout);
  } else {
    text.spread_over(text.data_files(kMetaImageDataKey, layout.shape[0]), layout);
  }
  layout.is_compressed = metaimage_flag(text, "CompressedData", false);
  if (layout.is_compressed && layout.files.size() == 1) {
    if (const Index bytes = text.integer("CompressedDataSize", 0, kMostBytes).value_or(0); bytes > 0)
      layout.compressed_bytes = bytes;
  }
  // HeaderSize counts from the start of the data file, also if that holds this header.
  const Index skipped = text.integer("HeaderSize", ArrayLayout::kAtEnd, kMostBytes).value_or(0);
  if (skipped == ArrayLayout::kAtEnd) {
    if (layout.is_compressed) text.refuse_value("HeaderSize", "a number of bytes if the data are compressed");
    layout.skipped_bytes = skipped;
  } else if (skipped > 0) {
    if (skipped < layout.header_bytes) text.refuse_value("HeaderSize", "at least the length of the header");
    layout.header_bytes = skipped;
  }
}

}  // namespace

ArrayHeader parse_metaimage_header(std::istream& bytes, const std::filesystem::path& path) {
  HeaderText text(bytes, path, "MetaImage");
  while (text.find(kMetaImageDataKey) == nullptr) {
    const std::optional<std::string> line = text.next_line();
    if (!line) break;
    if (const std::size_t equals = line->find('='); equals != std::string::npos)
      text.add(line->substr(0, equals), line->substr(equals + 1));
  }
  text.required(kMetaImageDataKey);
  if (const std::string* type = text.find("ObjectType"); type != nullptr && lower_case(*type) != "image")
    text.refuse_value("ObjectType", "Image");
  const std::vector<Index> sizes = text.sizes("NDims", "DimSize");
  const std::vector<Index> axes = image_axes(sizes, path.string());
  ArrayHeader header{.layout = {shape_along(axes, sizes, path.string()), metaimage_element(text)},
                     .fields = text.fields()};
  read_metaimage_placement(text, axes, std::ssize(sizes), header);
  read_metaimage_storage(text, path, header.layout);
  return header;
}

ArrayHeader read_metaimage_header(const std::filesystem::path& path) {
  std::ifstream bytes = open_bytes(path);
  return parse_metaimage_header(bytes, path);
}

bool is_metaimage_file(const std::filesystem::path& path) {
  // The format has no signature, but every header states its number of dimensions among its first lines.
  const std::string start = start_of_file(path, 1024);
  const std::string text = lower_case(start.substr(0, start.find('\0')));
  return std::ranges::any_of(pieces_of(text, "\r\n"), [](std::string_view line) {
    const std::size_t equals = line.find('=');
    const std::string_view key = trimmed(line.substr(0, equals));
    return equals != std::string_view::npos && (key == "ndims" || key == "\xef\xbb\xbfndims");
  });
}

}  // namespace ctrecon
