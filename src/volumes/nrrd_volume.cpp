// A volume as an NRRD file: a text header, and then the raw voxels.

#include <fmt/format.h>

#include <bit>

#include "ctrecon/version.hpp"
#include "volumes/array_volume.hpp"
#include "volumes/plain_volume_writer.hpp"

namespace ctrecon {
namespace {

/// Doubles each backslash. NRRD readers would otherwise take the \n inside a JSON string for a line break.
std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) result.append(letter == '\\' ? 2 : 1, letter);
  return result;
}

const char* nrrd_type_name(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return "float";
    case VoxelType::uint16: return "uint16";
    case VoxelType::uint8: return "uint8";
  }
  return "";
}

/// Returns the header, padded to `size` bytes if it fits in them. Viewers need an anatomical space.
/// Left-posterior-superior is right-handed, and ITK reads it without flipping an axis.
std::string nrrd_header(const VolumeHeader& header, Index size = 0) {
  VoxelPlacement placement = header.placement();
  auto& steps = placement.directions;
  for (int axis = 0; axis < 3; ++axis) {
    for (double& part : steps[axis]) part *= header.voxel_size[axis];
  }
  std::string text = fmt::format(
      "NRRD0004\n"
      "type: {}\n"
      "dimension: 3\n"
      "space: left-posterior-superior\n"
      "sizes: {} {} {}\n"
      "space directions: ({}) ({}) ({})\n"
      "space origin: ({})\n"
      "space units: \"mm\" \"mm\" \"mm\"\n"
      "kinds: domain domain domain\n"
      "endian: {}\n"
      "encoding: raw\n",
      nrrd_type_name(header.type), header.shape[2], header.shape[1], header.shape[0], fmt::join(steps[0], ","),
      fmt::join(steps[1], ","), fmt::join(steps[2], ","), fmt::join(placement.origin, ","),
      std::endian::native == std::endian::little ? "little" : "big");
  if (header.window) {
    text += fmt::format("old min: {0}\nold max: {1}\nwindow:={0} {1}\n", header.window->low, header.window->high);
  }
  if (header.rotated) text += fmt::format("rotation:={}\n", fmt::join(header.rotation, " "));
  text += fmt::format("value_units:={}\nprogram:=ctrecon {}\nsettings:={}\n", header.units, version(),
                      escaped(json_ascii_line(header.settings)));
  // Comments pad the header. Some readers limit the length of a line, so there are many.
  constexpr Index kCommentBytes = 128;
  const auto room = [&] { return size - std::ssize(text) - 1; };
  while (room() >= 2 * kCommentBytes) text += fmt::format("#{:{}}\n", ".", kCommentBytes - 2);
  return text + fmt::format("#{:{}}\n\n", ".", std::max<Index>(room() - 2, 1));
}

class NrrdWriter final : public PlainVolumeWriter {
 public:
  NrrdWriter(const Grid& /*grid*/, const Output& output, const Paths& inputs) : PlainVolumeWriter(output, inputs) {}

  void lay_out(const VolumeHeader& header) override {
    lay_out_after(nrrd_header(header, padded_header_bytes(std::ssize(nrrd_header(header)))), header);
  }
  bool replace_record(const VolumeHeader& header) override {
    return replace_header(nrrd_header(header, voxels_offset()));
  }
};

ArrayVolume read_nrrd_volume(const std::filesystem::path& path) {
  ArrayVolume volume{path, read_nrrd_header(path), {}};
  const ArrayHeader::Texts& pairs = volume.header.pairs;
  if (value_of(pairs, "program").starts_with("ctrecon ")) {
    volume.notes = {.is_own = true,
                    .units = value_of(pairs, "value_units"),
                    .window = window_in_field(value_of(pairs, "window"), path.string()),
                    .record = value_of(pairs, "settings"),
                    .rotation = rotation_in_field(value_of(pairs, "rotation"), path.string())};
  }
  return volume;
}

}  // namespace

VolumeFormat nrrd_format() {
  return with_array_reading<read_nrrd_volume>({.name = "NRRD",
                                               .endings = {".nrrd"},
                                               .is_scan_input = true,
                                               .make_writer = make_writer<NrrdWriter>,
                                               .has_directions = true},
                                              is_nrrd_file);
}

}  // namespace ctrecon
