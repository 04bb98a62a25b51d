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
    lay_out_after(bytes_before(std::ssize(bytes_before(0, header)) + kSpareRecordBytes, header), header);
  }
  bool replace_record(const VolumeHeader& header) override {
    return replace_header(bytes_before(voxels_offset(), header));
  }

 private:
  static std::string bytes_before(Index voxels_offset, const VolumeHeader& header) {
    return tiff_header(header, {0, header.shape[0]}, /*big=*/true, voxels_offset);
  }
};

std::string big_tiff_record(const std::filesystem::path& path, std::optional<ExpectedVoxels> expected) {
  if (!is_own_tiff_volume(path)) return {};
  const PosixFile file = open_input(path);
  const BigTiffStart start = read_big_tiff_start(file);
  return ends_with_voxels(file, start.voxels_offset, expected) ? start.record : "";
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
