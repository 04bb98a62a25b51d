// A volume as a folder with one TIFF file for each slice, and ctrecon.json to describe the whole.

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/if_readable.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "files/images/image.hpp"
#include "files/images/image_stack.hpp"
#include "files/text_file.hpp"
#include "volumes/folder_volume_writer.hpp"
#include "volumes/numbered_names.hpp"
#include "volumes/placed_grid.hpp"
#include "volumes/tiff_header.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

constexpr NumberedNames kSliceNames{"slice_", ".tif"};

/// Returns true if the folder has a file of at least `least_bytes` for each `wanted` one of the volume's slices.
bool holds_slices(const std::filesystem::path& folder, Range wanted, Index slices, Index least_bytes) {
  for (Index slice = wanted.begin; slice < wanted.end; ++slice) {
    if (struct stat file{};
        ::stat((folder / kSliceNames.name(slice, slices)).c_str(), &file) != 0 || file.st_size < least_bytes)
      return false;
  }
  return true;
}

/// Returns the text of ctrecon.json.
std::string stack_metadata(const VolumeHeader& header) {
  Json metadata = {{"program", "ctrecon"},
                   {"program_version", version()},
                   {"format_version", 1},
                   {"shape", header.shape},
                   {"voxel_size", header.voxel_size},
                   {"origin", header.origin},
                   {"type", name_of(sample_type_of(header.type))},
                   {"units", header.units}};
  if (header.rotated) metadata["rotation"] = header.rotation;
  if (header.window) metadata["window"] = {header.window->low, header.window->high};
  metadata["settings"] = header.settings;
  return json_text(metadata) + "\n";
}

bool is_stack_metadata(const std::string& text) {
  const Json metadata = parse_stored_json(text, /*allow_exceptions=*/false);
  return metadata.is_object() && metadata.contains("program") && metadata["program"] == "ctrecon" &&
         metadata.contains("shape");
}

constexpr FolderLayout kStackLayout{.metadata_name = "ctrecon.json",
                                    .is_own_metadata = is_stack_metadata,
                                    .is_own_name = [](std::string_view name) { return kSliceNames.includes(name); },
                                    .has_own_contents = is_own_tiff_volume};

class TiffStackWriter final : public FolderVolumeWriter {
 public:
  TiffStackWriter(const Grid& grid, const Output& output, const Paths& inputs, const FolderShare& share = {})
      : FolderVolumeWriter(kStackLayout, output, inputs, share) {
    slices_ = grid.size().z();
  }

  void lay_out(const VolumeHeader& header) override {
    // The settings are stored only in ctrecon.json. Without them, a slice's tags fit in one page.
    VolumeHeader slice_header = header;
    slice_header.settings = nullptr;
    resume(header, kPageBytes);
    const Index bytes = slice_.offset + header.slice_bytes();
    const Range own = own_slices();
    folder_.check_space(own.size() * round_up(bytes, kPageBytes));
    // In a shared folder, only the last shard writes the metadata, with replace_record().
    folder_.write_metadata(folder_.is_shared() ? "" : stack_metadata(header), bytes);
    for (Index z = own.begin; z < own.end; ++z) folder_.claim_space(kSliceNames.name(z, slices_), bytes);
    for (Index z = own.begin; z < own.end; ++z) {
      const std::string tags = tiff_header(slice_header, {z, z + 1}, /*big=*/bytes >= 4 * kGiB);
      open_slice(z).write(0, std::ssize(tags), tags.data());
    }
  }

  void write(const Box& box, const void* voxels) override {
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const PosixFile file = open_slice(z);
      slice_.write(file, {box.x, box.y, {0, 1}}, static_cast<const std::byte*>(voxels) + bytes_before(z, box));
      file.check_written();
    }
  }

  void read(const Box& box, void* voxels) const override {
    for (Index z = box.z.begin; z < box.z.end; ++z)
      slice_.read(open_slice(z), {box.x, box.y, {0, 1}}, static_cast<std::byte*>(voxels) + bytes_before(z, box));
  }

  void resume(const VolumeHeader& header, Index voxels_offset) override {
    slice_ = {voxels_offset, {1, header.shape[1], header.shape[2]}, voxel_bytes(header.type)};
  }

  bool replace_record(const VolumeHeader& header) override {
    folder_.write_metadata(stack_metadata(header), 0);
    return true;
  }

  bool is_intact(Range slices) const override { return holds_slices(folder_.path(), slices, slices_, kPageBytes); }
  Index voxels_offset() const override { return slice_.offset; }

 private:
  Paths files_of(Range slices) const override {
    Paths names;
    for (Index z = slices.begin; z < slices.end; ++z) names.emplace_back(kSliceNames.name(z, slices_));
    return names;
  }

  PosixFile open_slice(Index z) const { return folder_.reopen(kSliceNames.name(z, slices_)); }

  /// Returns the offset of slice `z` in a buffer that holds the voxels of `box`.
  Index bytes_before(Index z, const Box& box) const {
    return box.offset(box.x.begin, box.y.begin, z) * slice_.element_bytes;
  }

  RawArray slice_;  ///< where the voxels lie in each slice's file
};

constexpr FolderSharing kStackSharing{.layout = &kStackLayout, .make_writer = make_sharing_writer<TiffStackWriter>};

std::string stack_record(const std::filesystem::path& folder, std::optional<ExpectedVoxels> expected) {
  if (expected && !holds_slices(folder, {0, expected->slices}, expected->slices, expected->slice_bytes)) return {};
  const Json metadata =
      parse_stored_json(read_text_file(folder / kStackLayout.metadata_name), /*allow_exceptions=*/false);
  return metadata.contains("settings") ? json_text(metadata["settings"]) : "";
}

bool is_stack(const std::filesystem::path& folder) { return kStackLayout.is_volume(folder); }

/// Returns true if the folder has a ctrecon.json, valid or not, and a first slice that ctrecon wrote. The slice is
/// needed because a scan's folder may hold a ctrecon.json of the user's.
bool has_stack_metadata(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kStackLayout.metadata_name, ignored) &&
         is_own_tiff_volume(folder / kSliceNames.name(0, 1));
}

VolumeFacts describe_stack(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kStackLayout.metadata_name;
  if (!is_stack(folder) && !has_stack_metadata(folder)) {
    throw InputError(
        fmt::format("{} is not a volume that ctrecon wrote, as it has no valid {}; name a volume, or save "
                    "these slices as NRRD or MetaImage",
                    folder.string(), kStackLayout.metadata_name));
  }
  try {
    const Json metadata = parse_stored_json(read_text_file(file));
    std::optional<VoxelWindow> window;
    if (metadata.contains("window")) window = {metadata["window"].at(0), metadata["window"].at(1)};
    return {
        placed_grid(metadata.at("shape"), metadata.at("voxel_size"), metadata.at("origin"), rotation_in(metadata)),
        metadata.at("type"), metadata.at("units"), window, metadata.value("settings", Json())};
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("{} is damaged ({}); restore it, or write the volume again", file.string(), error.what()));
  }
}

StoredVoxels open_stack(const std::filesystem::path& folder) {
  const VolumeFacts facts = describe_stack(folder);
  const Shape shape = facts.grid.shape();
  Paths files;
  for (Index z = 0; z < shape[0]; ++z) files.push_back(folder / kSliceNames.name(z, shape[0]));
  const SharedFrames slices = open_images(files, folder.string(), Pages::slices);
  const std::optional<VoxelType> type = voxel_type_of(slices->storage().type);
  if (slices->shape() != shape || slices->info().type != facts.type || !type ||
      needs_window(*type) != facts.window.has_value()) {
    throw InputError(
        fmt::format("the slices in {} do not have the size and the type that its {} states; restore them, "
                    "or write the volume again",
                    folder.string(), kStackLayout.metadata_name));
  }
  files.push_back(folder / kStackLayout.metadata_name);
  return {facts.grid, slices, facts.window, facts.units, folder.string(), std::move(files)};
}

}  // namespace

VolumeFormat tiff_stack_format() {
  return {.name = "TIFF slices",
          .endings = {"/"},
          .is_folder = true,
          .is_scan_input = true,
          .make_writer = make_writer<TiffStackWriter>,
          .is_volume = is_stack,
          .stored_record = stack_record,
          .reading = VolumeReading{[](const std::filesystem::path& folder) {
                                     return if_readable([&] { return is_stack(folder); }) == true;
                                   },
                                   describe_stack, open_stack, has_stack_metadata},
          .sharing = &kStackSharing};
}

}  // namespace ctrecon
