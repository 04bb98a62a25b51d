#include "volumes/zarr_reader.hpp"

#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "base/number_text.hpp"
#include "files/text_file.hpp"
#include "volumes/placed_grid.hpp"
#include "volumes/zarr_chunks.hpp"
#include "volumes/zarr_metadata.hpp"

namespace ctrecon {
namespace {

bool has_zarr_group(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / zarr_group_name(ZarrVersion::v0_4), ignored) ||
         std::filesystem::exists(folder / zarr_group_name(ZarrVersion::v0_5), ignored);
}

ZarrGroup read_zarr_group(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const ZarrVersion version : {ZarrVersion::v0_4, ZarrVersion::v0_5}) {
    const std::filesystem::path path = folder / zarr_group_name(version);
    if (std::filesystem::exists(path, ignored)) return parse_zarr_group(read_text_file(path), path.string());
  }
  throw InputError(
      fmt::format("cannot open {} as an OME-Zarr volume: {}; check its name and permissions", folder.string(),
                  std::filesystem::is_directory(folder, ignored) ? "it has neither .zattrs nor zarr.json"
                                                                 : "there is no such folder"));
}

ZarrArray read_zarr_array(const std::filesystem::path& folder, const ZarrGroup& group, Index level) {
  const std::filesystem::path path = folder / zarr_array_name(group.version, level);
  ZarrArray array = parse_zarr_array(read_text_file(path), path.string());
  array.level = level;
  return array;
}

VolumeFacts zarr_facts(const ZarrGroup& group, const ZarrArray& array) {
  return {placed_grid(array.shape, group.voxel_size, group.origin, group.rotation),
          name_of(sample_type_of(array.type)), group.units, needs_window(array.type) ? group.window : std::nullopt,
          group.settings};
}

class ZarrSource final : public Source {
 public:
  ZarrSource(std::filesystem::path folder, const ZarrArray& array) : folder_(std::move(folder)), array_(array) {}

  Storage storage() const override {
    return {.type = sample_type_of(array_.type),
            .decoded_chunk = array_.chunk,
            .parallel = true,
            .thread_bytes = zarr_thread_bytes(array_)};
  }
  void read(const Box& box, void* samples) const override { read_zarr_box(folder_, array_, box, samples); }

 private:
  const std::filesystem::path folder_;
  const ZarrArray array_;
};

VolumeFacts describe_zarr(const std::filesystem::path& folder) {
  const ZarrGroup group = read_zarr_group(folder);
  return zarr_facts(group, read_zarr_array(folder, group, 0));
}

/// Zarr lets a missing chunk stand for zeros. But ctrecon writes every chunk, so here it means a broken copy.
StoredVoxels open_zarr_voxels(const std::filesystem::path& folder) {
  const ZarrGroup group = read_zarr_group(folder);
  const ZarrArray array = read_zarr_array(folder, group, 0);
  const VolumeFacts facts = zarr_facts(group, array);
  zarr_stored_bytes(folder, array, {0, array.shape[0]});
  Paths files{folder / zarr_group_name(group.version), folder / zarr_array_name(group.version, 0)};
  array.for_each_file(whole(array.shape), [&](const Box& box) { files.push_back(folder / array.file_name(box)); });
  return {.grid = facts.grid,
          .source = std::make_shared<ZarrSource>(folder, array),
          .window = facts.window,
          .units = facts.units,
          .label = folder.string(),
          .files = std::move(files)};
}

}  // namespace

bool is_own_zarr_volume(const std::filesystem::path& folder) {
  return if_readable([&] { return read_zarr_group(folder); }).has_value();
}

bool is_own_zarr_file(const std::filesystem::path& file) {
  const std::optional<Index> level = to_number<Index>(file.parent_path().filename().string());
  if (!level || (file.filename() != ".zarray" && file.filename() != "zarr.json")) return true;
  return if_readable([&] { return *level < read_zarr_group(file.parent_path().parent_path()).levels; }) != false;
}

std::string zarr_record(const std::filesystem::path& folder, std::optional<ExpectedVoxels> expected) {
  const ZarrGroup group = read_zarr_group(folder);
  if (expected) {
    Index stored_bytes = 0;
    for (Index level = 0; level < group.levels; ++level) {
      const ZarrArray array = read_zarr_array(folder, group, level);
      stored_bytes += zarr_stored_bytes(folder, array, {0, array.shape[0]});
    }
    if (stored_bytes != group.stored_bytes) return {};
  }
  return json_text(group.settings);
}

VolumeReading zarr_reading() {
  return {.has_signature = is_own_zarr_volume,
          .describe = describe_zarr,
          .open = open_zarr_voxels,
          .has_metadata = has_zarr_group};
}

}  // namespace ctrecon
