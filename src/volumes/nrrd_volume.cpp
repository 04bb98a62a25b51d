#include <fmt/format.h>

#include <bit>

#include "ctrecon/version.hpp"
#include "volumes/plain_volume_writer.hpp"

namespace ctrecon {
namespace {

/// NRRD's own escape, as a value ends with its line.
std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) result.append(letter == '\\' ? 2 : 1, letter);
  return result;
}

class NrrdVolume final : public PlainVolumeWriter {
 public:
  using PlainVolumeWriter::PlainVolumeWriter;

  /// Viewers need an anatomical space. This one is right-handed, and is the one that ITK keeps as it is.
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
        header.window ? "uint16" : "float", header.shape[2], header.shape[1], header.shape[0], dx, dy, dz,
        fmt::join(header.origin, ","), std::endian::native == std::endian::little ? "little" : "big");
    if (header.window) {
      text += fmt::format("old min: {0}\nold max: {1}\nwindow:={0} {1}\n", header.window->low, header.window->high);
    }
    text += fmt::format("value_units:={}\nprogram:=ctrecon {}\nsettings:={}\n", header.units, version(),
                        escaped(json_ascii_line(header.settings)));
    // A comment fills the header up to a page, as a write of part of one makes the kernel read or clear the rest.
    text += fmt::format("#{:{}}\n\n", ".", round_up(std::ssize(text) + 4, kPageBytes) - std::ssize(text) - 3);
    lay_out_after(text, header);
  }
};

}  // namespace

std::unique_ptr<VolumeWriter> make_nrrd(const Output& output, const Paths& inputs) {
  return std::make_unique<NrrdVolume>(output, inputs);
}

}  // namespace ctrecon
