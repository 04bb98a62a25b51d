#include "volumes/vgi_header.hpp"

#include <fmt/format.h>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "volumes/placed_grid.hpp"

namespace ctrecon {
namespace {

/// The vendor does not publish what the `position` of [geometry] refers to, so the origin has a key of its own.
constexpr std::string_view kVgiOriginKey = "ctrecon_origin";

/// The fields of the sections that ctrecon reads. Their keys are in lower case.
struct VgiSections {
  ArrayHeader::Texts file;
  ArrayHeader::Texts geometry;
  ArrayHeader::Texts notes;
};

VgiSections vgi_sections(std::string_view text, const std::string& name) {
  VgiSections sections;
  ArrayHeader::Texts* fields = nullptr;
  for (const std::string_view line : lines_of(text, name)) {
    const std::size_t equals = line.find('=');
    const std::string key = plain_word(line.substr(0, equals));
    if (key.starts_with('[') || key.starts_with('{')) {
      fields = nullptr;
      if (key == "[file1]") fields = &sections.file;
      if (key == "[geometry]") fields = &sections.geometry;
      if (key == "[ctrecon]") fields = &sections.notes;
    } else if (fields != nullptr && equals != std::string_view::npos) {
      const std::string_view value = trimmed(line.substr(equals + 1));
      if (fields->emplace(key, value).first->second != value)
        throw InputError(
            fmt::format("{} gives different values for '{}'; remove the wrong one", name, excerpt(key)));
    }
  }
  return sections;
}

ElementType vgi_element(const ArrayHeader::Texts& file, const std::string& name) {
  const std::string kind = plain_word(value_of(file, "datatype"));
  const std::string bits = value_of(file, "bitsperelement");
  if (kind == "float" && bits == "32") return element_type_named("float32").value();
  if (kind == "unsignedinteger" && (bits == "8" || bits == "16")) return element_type_named("uint" + bits).value();
  throw InputError(
      fmt::format("{} gives the Datatype '{}' with '{}' bits, but ctrecon writes 32-bit float and 8-bit or 16-bit "
                  "unsigned integer; correct that, or copy the file again",
                  name, excerpt(value_of(file, "datatype")), excerpt(bits)));
}

ArrayLayout vgi_layout(const ArrayHeader::Texts& file, const std::filesystem::path& path) {
  const std::string name = path.string();
  const std::vector<double> size = numbers_in_field(value_of(file, "size"), 3, "the Size in " + name);
  ArrayLayout layout{.element = vgi_element(file, name), .files = {path.parent_path() / value_of(file, "name")}};
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_side = size[axis] >= 1 && size[axis] <= kMaxSide && size[axis] == std::floor(size[axis]);
    if (!is_side) throw InputError(fmt::format("the Size in {} must be whole numbers from 1 to 2^20", name));
    layout.shape[2 - axis] = static_cast<Index>(size[axis]);
  }
  check_shape(layout.shape, name);
  if (value_of(file, "name").empty() || plain_word(value_of(file, "fileformat")) != "raw" ||
      value_of(file, "skipheader") != "0") {
    throw InputError(fmt::format(
        "[file1] in {} must have a Name, 'FileFormat = raw' and 'SkipHeader = 0'; correct that, or copy it again",
        name));
  }
  return layout;
}

}  // namespace

std::string vgi_text(const VolumeHeader& header, const std::string& raw_name, const VoxelWindow& range) {
  using fmt::arg;
  return fmt::format(
      "{{volume1}}\n"
      "[representation]\n"
      "size = {size}\n"
      "datatype = {type}\n"
      "datarange = {range}\n"
      "bitsperelement = {bits}\n"
      "[file1]\n"
      "SkipHeader = 0\n"
      "FileFormat = raw\n"
      "Size = {size}\n"
      "Name = {raw}\n"
      "Datatype = {type}\n"
      "datarange = {range}\n"
      "BitsPerElement = {bits}\n"
      "{{volumeprimitive1}}\n"
      "[geometry]\n"
      "resolution = {voxel_size}\n"
      "unit = mm\n"
      "[volume]\n"
      "volume = volume1\n"
      "[ctrecon]\n"
      "{origin_key} = {origin}\n"
      "{notes}",
      arg("size", fmt::format("{} {} {}", header.shape[2], header.shape[1], header.shape[0])),
      arg("type", needs_window(header.type) ? "unsigned integer" : "float"),
      arg("range", fmt::format("{} {}", range.low, range.high)), arg("bits", 8 * voxel_bytes(header.type)),
      arg("raw", raw_name), arg("voxel_size", fmt::format("{}", fmt::join(header.voxel_size, " "))),
      arg("origin_key", kVgiOriginKey), arg("origin", fmt::format("{}", fmt::join(header.placement().origin, " "))),
      arg("notes", note_lines(header, RecordSpelling::hexadecimal)));
}

ArrayVolume parse_vgi(std::string_view text, const std::filesystem::path& path) {
  const std::string name = path.string();
  const VgiSections sections = vgi_sections(text, name);
  HeaderNotes notes = notes_in(sections.notes, RecordSpelling::hexadecimal, name);
  if (!notes.is_own) {
    throw InputError(
        fmt::format("{} has no whole [ctrecon] section, and ctrecon reads only the .vgi files that it wrote; "
                    "export the volume as MetaImage or NRRD",
                    name));
  }
  ArrayHeader header{.layout = vgi_layout(sections.file, path), .units = value_of(sections.geometry, "unit")};
  const std::vector<double> spacing =
      numbers_in_field(value_of(sections.geometry, "resolution"), 3, "the resolution in " + name);
  std::ranges::copy(spacing, header.spacing.begin());
  const std::vector<double> origin =
      numbers_in_field(value_of(sections.notes, kVgiOriginKey), 3, fmt::format("{} in {}", kVgiOriginKey, name));
  header.origin = {origin[0], origin[1], origin[2]};
  if (notes.rotation)
    header.directions = placement_of(placed_grid({1, 1, 1}, {1, 1, 1}, {}, *notes.rotation)).directions;
  ArrayVolume volume{path, std::move(header), std::move(notes)};
  if (!volume.is_own()) {
    throw InputError(fmt::format(
        "{} must have a ctrecon_window for integer voxels, and none for float; copy the file again", name));
  }
  return volume;
}

}  // namespace ctrecon
