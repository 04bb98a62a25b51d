// A volume as one BigTIFF file, with a page for each slice.

#include "files/images/image.hpp"
#include "volumes/plain_volume_writer.hpp"
#include "volumes/tiff_header.hpp"

namespace ctrecon {
namespace {

class BigTiffWriter final : public PlainVolumeWriter {
 public:
  BigTiffWriter(const Grid& /*grid*/, const Output& output, const Paths& inputs)
      : PlainVolumeWriter(output, inputs) {}

  void lay_out(const VolumeHeader& header) override {
    lay_out_after(tiff_header(header, {0, header.shape[0]}, /*big=*/true), header);
  }
};

std::string big_tiff_record(const std::filesystem::path& path, std::optional<ExpectedVoxels> expected) {
  if (!expected) return {};
  const PresumedHeader header(path, *expected);
  // The first page stores the header's true size as the 64-bit offset of its voxels.
  const std::string_view as_offset(reinterpret_cast<const char*>(&header.size), sizeof header.size);
  return header.bytes.find(as_offset) != std::string::npos ? header.bytes : "";
}

}  // namespace

VolumeFormat big_tiff_format() {
  return {.name = "BigTIFF",
          .endings = {".tif", ".tiff"},
          .is_scan_input = true,
          .make_writer = make_writer<BigTiffWriter>,
          .is_volume = is_own_tiff_volume,
          .stored_record = big_tiff_record};
}

}  // namespace ctrecon
