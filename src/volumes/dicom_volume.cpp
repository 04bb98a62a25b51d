// A volume as a DICOM CT series: a folder with one file for each slice, and a JSON file that holds what DICOM has
// no place for. The job's record stays out of the slices, because its paths may name a person.

#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "ctrecon/version.hpp"
#include "files/text_file.hpp"
#include "volumes/dicom_slice.hpp"
#include "volumes/folder_volume_writer.hpp"
#include "volumes/numbered_names.hpp"
#include "volumes/placed_grid.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kSeriesMetadataName = "ctrecon-series.json";
constexpr NumberedNames kDicomNames{"slice_", ".dcm"};

/// Everything from which the files of a series are made.
struct DicomSeries {
  std::string name_of_slice(Index z) const { return kDicomNames.name(z, header.shape[0]); }
  RawArray pixels_at(Index offset) const {
    return {offset, {1, header.shape[1], header.shape[2]}, voxel_bytes(VoxelType::uint16)};
  }
  Grid grid() const { return placed_grid(header.shape, header.voxel_size, header.origin, header.rotation); }

  VolumeHeader header;
  std::string root_uid;
  /// The units of a series that was read. The units in `header` serve only for writing.
  std::string units{};
};

std::string series_metadata(const DicomSeries& series) {
  const VolumeHeader& header = series.header;
  Json metadata = {{"program", "ctrecon"},
                   {"program_version", version()},
                   {"format_version", 1},
                   {"root_uid", series.root_uid},
                   {"shape", header.shape},
                   {"voxel_size", header.voxel_size},
                   {"origin", header.origin},
                   {"units", header.units},
                   {"window", {header.window.value().low, header.window.value().high}},
                   {"settings", header.settings}};
  // The slices are checked against these very numbers, which another machine's sines might not give again.
  if (header.rotated) {
    metadata["rotation"] = header.rotation;
    metadata["directions"] = header.rotated->directions;
    metadata["rotated_origin"] = header.rotated->origin;
  }
  return json_text(metadata) + "\n";
}

bool has_series_metadata(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kSeriesMetadataName, ignored);
}

/// Reads the metadata file, and none of the slices.
DicomSeries read_series(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kSeriesMetadataName;
  if (!has_series_metadata(folder)) {
    throw InputError(
        fmt::format("{} is no folder with a {}, and ctrecon reads only the DICOM series that it wrote; copy the "
                    "whole folder, or export the volume as MetaImage or NRRD",
                    folder.string(), kSeriesMetadataName));
  }
  try {
    const Json metadata = parse_stored_json(read_text_file(path));
    const std::array<double, 2> window = metadata.at("window");
    DicomSeries series;
    metadata.at("shape").get_to(series.header.shape);
    metadata.at("voxel_size").get_to(series.header.voxel_size);
    metadata.at("origin").get_to(series.header.origin);
    series.header.rotation = rotation_in(metadata);
    if (metadata.contains("rotation")) {
      VoxelPlacement& placement = series.header.rotated.emplace();
      metadata.at("directions").get_to(placement.directions);
      metadata.at("rotated_origin").get_to(placement.origin);
    }
    metadata.at("root_uid").get_to(series.root_uid);
    metadata.at("units").get_to(series.units);
    series.header.settings = metadata.at("settings");
    series.header.type = VoxelType::uint16;
    series.header.window = VoxelWindow{window[0], window[1]};
    check_shape(series.header.shape, path.string());
    return series;
  } catch (const Json::exception&) {
    throw InputError(fmt::format("{} is damaged; copy it again", path.string()));
  }
}

/// Checks every slice's file, and returns the offset of the pixels in each.
std::vector<Index> pixel_offsets(const std::filesystem::path& folder, const DicomSeries& series) {
  std::vector<Index> offsets;
  for (Index z = 0; z < series.header.shape[0]; ++z) {
    const std::filesystem::path path = folder / series.name_of_slice(z);
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
      throw InputError(fmt::format("{} is missing, which is slice {} of {}; copy the whole series again",
                                   path.string(), z, series.header.shape[0]));
    }
    offsets.push_back(dicom_pixels_offset(open_input(path), series.header, series.root_uid, z));
  }
  return offsets;
}

/// Calls visit(z, the box's part of that slice, that part's offset in bytes in a dense array of the box).
template <class Visit>
void for_each_dicom_slice(const Box& box, Visit visit) {
  for (Index z = box.z.begin; z < box.z.end; ++z)
    visit(z, Box{box.x, box.y, {0, 1}}, box.offset(box.x.begin, box.y.begin, z) * voxel_bytes(VoxelType::uint16));
}

bool is_series_metadata(const std::string& text) {
  const Json metadata = parse_stored_json(text, /*allow_exceptions=*/false);
  return metadata.is_object() && metadata.value("program", Json()) == "ctrecon" && metadata.contains("root_uid");
}

constexpr FolderLayout kSeriesLayout{
    .metadata_name = kSeriesMetadataName,
    .is_own_metadata = is_series_metadata,
    .is_own_name = [](std::string_view name) { return kDicomNames.includes(name); },
    .has_own_contents = is_own_dicom_slice};

void check_dicom_output(const Grid& grid, const Output& /*output*/, const Paths& /*inputs*/) {
  check_dicom_shape(grid.shape());
}

class DicomWriter final : public FolderVolumeWriter {
 public:
  DicomWriter(const Grid& grid, const Output& output, const Paths& inputs)
      : FolderVolumeWriter(kSeriesLayout, output, inputs) {
    check_dicom_output(grid, output, inputs);
  }

  void lay_out(const VolumeHeader& header) override {
    series_ = {header, random_dicom_uid()};
    slices_ = header.shape[0];
    const Index most_bytes = round_up(kPageBytes + header.slice_bytes(), kPageBytes);
    folder_.check_space(slices_ * most_bytes);
    folder_.write_metadata(series_metadata(series_), most_bytes);
    offsets_.clear();
    for (Index z = 0; z < slices_; ++z) {
      const std::string attributes = dicom_slice_header(header, series_.root_uid, z);
      offsets_.push_back(std::ssize(attributes));
      folder_.claim_space(series_.name_of_slice(z), offsets_.back() + header.slice_bytes());
      open_slice(z).write(0, offsets_.back(), attributes.data());
    }
  }

  bool is_intact(Range /*slices*/) const override {
    return if_readable([&] { return pixel_offsets(folder_.path(), read_series(folder_.path())); }).has_value();
  }

  /// The earlier run has chosen the UIDs, and has written the attributes of all slices.
  void resume(const VolumeHeader& header, Index /*voxels_offset*/) override {
    series_ = {header, read_series(folder_.path()).root_uid};
    slices_ = header.shape[0];
    offsets_ = pixel_offsets(folder_.path(), series_);
  }

  Index voxels_offset() const override { return offsets_.front(); }

  void write(const Box& box, const void* voxels) override {
    for_each_dicom_slice(box, [&](Index z, const Box& part, Index bytes_before) {
      const PosixFile file = open_slice(z);
      series_.pixels_at(offsets_[z]).write(file, part, static_cast<const std::byte*>(voxels) + bytes_before);
      file.check_written();
    });
  }

  void read(const Box& box, void* voxels) const override {
    for_each_dicom_slice(box, [&](Index z, const Box& part, Index bytes_before) {
      series_.pixels_at(offsets_[z]).read(open_slice(z), part, static_cast<std::byte*>(voxels) + bytes_before);
    });
  }

  bool replace_record(const VolumeHeader& header) override {
    folder_.write_metadata(series_metadata({header, series_.root_uid}), 0);
    return true;
  }

 private:
  Paths files_of(Range slices) const override {
    Paths names;
    for (Index z = slices.begin; z < slices.end; ++z) names.emplace_back(series_.name_of_slice(z));
    return names;
  }

  PosixFile open_slice(Index z) const { return folder_.reopen(series_.name_of_slice(z)); }

  DicomSeries series_;
  /// Where the pixels start in each slice's file. The attributes differ a little in length.
  std::vector<Index> offsets_;
};

class DicomVoxels final : public Source {
 public:
  DicomVoxels(std::filesystem::path folder, DicomSeries series)
      : folder_(std::move(folder)), series_(std::move(series)), offsets_(pixel_offsets(folder_, series_)) {}

  Storage storage() const override { return {.type = SampleType::uint16, .parallel = true}; }

  void read(const Box& box, void* samples) const override {
    for_each_dicom_slice(box, [&](Index z, const Box& part, Index bytes_before) {
      const PosixFile file = open_input(folder_ / series_.name_of_slice(z));
      series_.pixels_at(offsets_[z]).read(file, part, static_cast<std::byte*>(samples) + bytes_before);
    });
  }

 private:
  std::filesystem::path folder_;
  DicomSeries series_;
  std::vector<Index> offsets_;
};

bool is_dicom_series(const std::filesystem::path& folder) { return kSeriesLayout.is_volume(folder); }

VolumeFacts describe_series(const std::filesystem::path& folder) {
  const DicomSeries series = read_series(folder);
  return {series.grid(), name_of(SampleType::uint16), series.units, series.header.window, series.header.settings};
}

StoredVoxels open_series(const std::filesystem::path& folder) {
  const DicomSeries series = read_series(folder);
  StoredVoxels voxels{.grid = series.grid(),
                      .source = std::make_shared<DicomVoxels>(folder, series),
                      .window = series.header.window,
                      .units = series.units,
                      .label = folder.string(),
                      .files = {folder / kSeriesMetadataName}};
  for (Index z = 0; z < series.header.shape[0]; ++z) voxels.files.push_back(folder / series.name_of_slice(z));
  return voxels;
}

std::string series_record(const std::filesystem::path& folder, std::optional<ExpectedVoxels> expected) {
  const DicomSeries series = read_series(folder);
  if (expected && std::ssize(pixel_offsets(folder, series)) != expected->slices) return {};
  return json_text(series.header.settings);
}

}  // namespace

VolumeFormat dicom_format() {
  return {.name = "DICOM",
          .endings = {".dcm/", ".dcm"},
          .is_folder = true,
          .make_writer = make_writer<DicomWriter>,
          .is_volume = is_dicom_series,
          .stored_record = series_record,
          .reading = VolumeReading{.has_signature = is_dicom_series,
                                   .describe = describe_series,
                                   .open = open_series,
                                   .has_metadata = has_series_metadata},
          .only_type = VoxelType::uint16,
          .check_output = check_dicom_output,
          .has_directions = true};
}

}  // namespace ctrecon
