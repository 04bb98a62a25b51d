// A volume as a MetaImage, ITK's own format. NAME.mha is a text header and then the raw voxels, and NAME.mhd is the
// header alone, with the voxels in NAME.raw.

#include <fmt/format.h>

#include <bit>

#include "volumes/array_volume.hpp"
#include "volumes/paired_volume_writer.hpp"

namespace ctrecon {
namespace {

const char* metaimage_type_name(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return "MET_FLOAT";
    case VoxelType::uint16: return "MET_USHORT";
    case VoxelType::uint8: return "MET_UCHAR";
  }
  return "";
}

/// Returns the header, padded to `size` bytes if it fits in them. MetaImage names an axis by the side at which it
/// starts, so RAI is the space that NRRD and DICOM call left-posterior-superior.
std::string metaimage_text(const VolumeHeader& header, const std::string& data_file, Index size = 0) {
  const auto [directions, origin] = header.placement();
  std::string text = fmt::format(
      "ObjectType = Image\n"
      "NDims = 3\n"
      "BinaryData = True\n"
      "BinaryDataByteOrderMSB = {}\n"
      "CompressedData = False\n"
      "TransformMatrix = {} {} {}\n"
      "Offset = {}\n"
      "CenterOfRotation = 0 0 0\n"
      "{}"
      "ElementSpacing = {}\n"
      "DimSize = {} {} {}\n"
      "ElementType = {}\n",
      std::endian::native == std::endian::little ? "False" : "True", fmt::join(directions[0], " "),
      fmt::join(directions[1], " "), fmt::join(directions[2], " "), fmt::join(origin, " "),
      header.rotated ? "" : "AnatomicalOrientation = RAI\n", fmt::join(header.voxel_size, " "), header.shape[2],
      header.shape[1], header.shape[0], metaimage_type_name(header.type));
  if (header.window) {
    text += fmt::format("ElementToIntensityFunctionSlope = {}\nElementToIntensityFunctionOffset = {}\n",
                        step_of(*header.window, header.type), header.window->low);
  }
  text += note_lines(header, RecordSpelling::json);
  const std::string last_line = fmt::format("ElementDataFile = {}\n", data_file);
  // The format has no comments, so the padding is a field that is repeated with blanks after its value.
  constexpr std::string_view kPadding = "ctrecon_padding = .";
  const auto room = [&] { return size - std::ssize(text) - std::ssize(last_line); };
  while (room() > std::ssize(kPadding))
    text += fmt::format("{:{}}\n", kPadding, (room() > kMostNoteBytes ? kMostNoteBytes / 2 : room()) - 1);
  return text + last_line;
}

class MetaImageWriter final : public PlainVolumeWriter {
 public:
  MetaImageWriter(const Grid& /*grid*/, const Output& output, const Paths& inputs)
      : PlainVolumeWriter(output, inputs) {}

  void lay_out(const VolumeHeader& header) override {
    const Index size = padded_header_bytes(std::ssize(metaimage_text(header, kInThisFile)));
    lay_out_after(metaimage_text(header, kInThisFile, size), header);
  }
  bool replace_record(const VolumeHeader& header) override {
    return replace_header(metaimage_text(header, kInThisFile, voxels_offset()));
  }

 private:
  static constexpr const char* kInThisFile = "LOCAL";
};

void check_detached_metaimage(const Grid& grid, const Output& output, const Paths& inputs) {
  if (output.path.filename().string().find('%') != std::string::npos) {
    throw InputError(fmt::format(
        "ITK would take the % in {} for a pattern of numbered files; choose another name, or write .mha",
        raw_file_of(output.path).string()));
  }
  check_raw_file(grid, output, inputs);
}

class DetachedMetaImageWriter final : public PairedVolumeWriter {
 public:
  using PairedVolumeWriter::PairedVolumeWriter;

 private:
  std::string header_text(const VolumeHeader& header, const std::string& raw_name) const override {
    // MetaIO would take such a name for a list, for part of the separator, or for an absolute path.
    const bool misleads = raw_name.starts_with("LIST") || raw_name.find_first_of("=:~") < 2;
    return metaimage_text(header, misleads ? "./" + raw_name : raw_name);
  }
};

std::unique_ptr<VolumeWriter> make_detached_metaimage_writer(const Grid& grid, const Output& output,
                                                             const Paths& inputs) {
  check_detached_metaimage(grid, output, inputs);
  return std::make_unique<DetachedMetaImageWriter>(grid, output, inputs);
}

ArrayVolume read_metaimage_volume(const std::filesystem::path& path) {
  ArrayHeader header = read_metaimage_header(path);
  HeaderNotes notes = notes_in(header.fields, RecordSpelling::json, path.string());
  return {path, std::move(header), std::move(notes)};
}

/// The two rows read alike. A file counts as the second one's if its name says so.
bool is_detached_metaimage(const std::filesystem::path& path) {
  return format_of(path).data_file != nullptr && is_metaimage_file(path);
}

bool is_whole_metaimage(const std::filesystem::path& path) {
  return format_of(path).data_file == nullptr && is_metaimage_file(path);
}

}  // namespace

VolumeFormat metaimage_format() {
  return with_array_reading<read_metaimage_volume>({.name = "MetaImage",
                                                    .endings = {".mha"},
                                                    .is_scan_input = true,
                                                    .make_writer = make_writer<MetaImageWriter>,
                                                    .has_directions = true},
                                                   is_whole_metaimage);
}

VolumeFormat detached_metaimage_format() {
  return with_array_reading<read_metaimage_volume>({.name = "detached MetaImage",
                                                    .endings = {".mhd"},
                                                    .is_scan_input = true,
                                                    .make_writer = make_detached_metaimage_writer,
                                                    .data_file = raw_file_of,
                                                    .check_output = check_detached_metaimage,
                                                    .has_directions = true},
                                                   is_detached_metaimage);
}

}  // namespace ctrecon
