// A volume as an NRRD file: a text header, and then the raw voxels.

#include <fmt/format.h>

#include <bit>

#include "base/units.hpp"
#include "ctrecon/version.hpp"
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
  const auto [dx, dy, dz] = header.voxel_size;
  std::string text = fmt::format(
      "NRRD0004\n"
      "type: {}\n"
      "dimension: 3\n"
      "space: left-posterior-superior\n"
      "sizes: {} {} {}\n"
      "space directions: ({},0,0) (0,{},0) (0,0,{})\n"
      "space origin: ({})\n"
      "space units: \"mm\" \"mm\" \"mm\"\n"
      "kinds: domain domain domain\n"
      "endian: {}\n"
      "encoding: raw\n",
      nrrd_type_name(header.type), header.shape[2], header.shape[1], header.shape[0], dx, dy, dz,
      fmt::join(header.origin, ","), std::endian::native == std::endian::little ? "little" : "big");
  if (header.window) {
    text += fmt::format("old min: {0}\nold max: {1}\nwindow:={0} {1}\n", header.window->low, header.window->high);
  }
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
    // The header takes whole pages. Writes of voxels that cover only part of a page would make the kernel read or
    // clear the rest of the page.
    const Index size = round_up(std::ssize(nrrd_header(header)) + kSpareRecordBytes, kPageBytes);
    lay_out_after(nrrd_header(header, size), header);
  }
  bool replace_record(const VolumeHeader& header) override {
    return replace_header(nrrd_header(header, voxels_offset()));
  }
};

std::string nrrd_record(const std::filesystem::path& path, std::optional<ExpectedVoxels> expected) {
  constexpr std::string_view kKey = "\nsettings:=";
  const PosixFile file = open_input(path);
  // The header ends with an empty line.
  std::string header;
  for (Index bytes = kPageBytes; bytes <= 16 * kMiB && header.find("\n\n") == std::string::npos; bytes *= 4) {
    header.resize(std::min(bytes, file.size()));
    file.read(0, std::ssize(header), header.data());
  }
  const std::size_t end = header.find("\n\n");
  const std::size_t key = header.find(kKey);
  if (end == std::string::npos || key >= end || !ends_with_voxels(file, static_cast<Index>(end) + 2, expected))
    return {};
  std::string record;
  for (std::size_t at = key + kKey.size(); at < end && header[at] != '\n'; ++at)
    record += header[header[at] == '\\' ? ++at : at];
  return record;
}

}  // namespace

VolumeFormat nrrd_format() {
  return {.name = "NRRD",
          .endings = {".nrrd"},
          .make_writer = make_writer<NrrdWriter>,
          // No scan is read from NRRD, so every file with such a name counts as a volume.
          .is_volume = [](const std::filesystem::path& /*path*/) { return true; },
          .stored_record = nrrd_record};
}

}  // namespace ctrecon
