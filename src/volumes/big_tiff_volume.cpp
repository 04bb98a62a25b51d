// A volume as one BigTIFF file, with a page for each slice.

#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/images/image.hpp"
#include "files/images/image_stack.hpp"
#include "files/text_file.hpp"
#include "volumes/placed_grid.hpp"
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

/// The keys and values of the description that tiff_header() writes for ImageJ.
class ImageJDescription {
 public:
  explicit ImageJDescription(const std::filesystem::path& path) : path_(path), text_(tiff_description(path)) {}

  std::optional<std::string> text(std::string_view key) const {
    for (const std::string_view line : pieces_of(text_, "\n")) {
      if (line.starts_with(key) && line.substr(key.size()).starts_with('='))
        return std::string(line.substr(key.size() + 1));
    }
    return std::nullopt;
  }

  double number(std::string_view key) const {
    if (const std::optional<double> value = to_number(text(key).value_or(""))) return *value;
    throw InputError(
        fmt::format("the description of {} has no valid '{}'; write the volume again", path_.string(), key));
  }

 private:
  std::filesystem::path path_;
  std::string text_;
};

/// Returns the side of a voxel in mm. libtiff gives the resolution to only 7 digits, so a side that equals the
/// exact spacing of the slices within that precision takes its value.
double side_from_resolution(float voxels_per_micron, double spacing) {
  const double side = 1 / (kMicronsPerMillimeter * voxels_per_micron);
  if (std::abs(side / spacing - 1) < 2e-7) return spacing;
  const double rounded = to_number(fmt::format("{:.6g}", side)).value_or(0);
  return std::abs(side / rounded - 1) < 1e-7 ? rounded : side;
}

StoredVoxels open_big_tiff(const std::filesystem::path& path) {
  if (is_image_file(path) && !is_own_tiff_volume(path)) {
    throw InputError(
        fmt::format("{} is not a volume that ctrecon wrote, so its voxels have no known place; save it as "
                    "NRRD or MetaImage, with its voxel size and origin",
                    path.string()));
  }
  const SharedFrames pages = open_images({path}, path.string(), Pages::slices);
  const ImageJDescription description(path);
  const double spacing = description.number("spacing") / kMicronsPerMillimeter;
  const std::array<float, 2> resolution = tiff_resolution(path);
  const std::array size{side_from_resolution(resolution[0], spacing), side_from_resolution(resolution[1], spacing),
                        spacing};
  const std::array origin{-description.number("xorigin") * size[0], -description.number("yorigin") * size[1],
                          -description.number("zorigin") * size[2]};
  std::array<double, 3> rotation{};
  if (description.text("xrotation"))
    rotation = {description.number("xrotation"), description.number("yrotation"), description.number("zrotation")};
  std::optional<VoxelWindow> window;
  if (const std::optional<VoxelType> type = voxel_type_of(pages->storage().type); type && needs_window(*type)) {
    const double low = description.number("c0");
    window = {low, low + description.number("c1") * static_cast<double>(highest_level(*type))};
  }
  return {.grid = placed_grid(pages->shape(), size, origin, rotation),
          .source = pages,
          .window = window,
          .units = description.text("vunit").value_or(""),
          .label = path.string(),
          .files = {path}};
}

VolumeFacts describe_big_tiff(const std::filesystem::path& path) {
  const StoredVoxels voxels = open_big_tiff(path);
  return {voxels.grid, name_of(voxels.source->storage().type),
          voxels.units.empty() ? kAttenuationUnits : voxels.units, voxels.window,
          parse_stored_json(big_tiff_record(path, std::nullopt), /*allow_exceptions=*/false)};
}

bool has_own_tiff_signature(const std::filesystem::path& path) {
  return if_readable([&] { return is_image_file(path); }) == true && is_own_tiff_volume(path);
}

}  // namespace

VolumeFormat big_tiff_format() {
  return {.name = "BigTIFF",
          .endings = {".tif", ".tiff"},
          .is_scan_input = true,
          .make_writer = make_writer<BigTiffWriter>,
          .is_volume = is_own_tiff_volume,
          .stored_record = big_tiff_record,
          .reading = VolumeReading{has_own_tiff_signature, describe_big_tiff, open_big_tiff}};
}

}  // namespace ctrecon
