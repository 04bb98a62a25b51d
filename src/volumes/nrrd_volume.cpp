// A volume as an NRRD file: a text header, and then the raw voxels.

#include <fmt/format.h>

#include <bit>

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
  }
  return "";
}

class NrrdWriter final : public PlainVolumeWriter {
 public:
  NrrdWriter(const Grid& /*grid*/, const Output& output, const Paths& inputs) : PlainVolumeWriter(output, inputs) {}

  /// Viewers need an anatomical space. Left-posterior-superior is right-handed, and ITK reads it without flipping
  /// an axis.
  void lay_out(const VolumeHeader& header) override {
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
    // A comment pads the header to whole pages. Writes of voxels that cover only part of a page would make the
    // kernel read or clear the rest of the page.
    text += fmt::format("#{:{}}\n\n", ".", round_up(std::ssize(text) + 4, kPageBytes) - std::ssize(text) - 3);
    lay_out_after(text, header);
  }
};

std::string nrrd_record(const std::filesystem::path& path, std::optional<ExpectedVoxels> expected) {
  if (!expected) return {};
  const PresumedHeader header(path, *expected);
  // The true header ends with an empty line.
  return header.bytes.ends_with("\n\n") ? header.bytes : "";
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
