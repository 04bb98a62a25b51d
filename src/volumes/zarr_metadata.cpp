#include "volumes/zarr_metadata.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "volumes/placed_grid.hpp"
#include "volumes/zarr_chunks.hpp"

namespace ctrecon {
namespace {

constexpr int kZarrAttributesVersion = 1;

const char* zarr_type_name(ZarrVersion version, VoxelType type) {
  if (version == ZarrVersion::v0_5) return name_of(sample_type_of(type));
  switch (type) {
    case VoxelType::float32: return "<f4";
    case VoxelType::uint16: return "<u2";
    case VoxelType::uint8: return "|u1";
  }
  return "";
}

Json zarr_extension(const char* name, Json configuration) {
  return {{"name", name}, {"configuration", std::move(configuration)}};
}

Json zarr_array_json(const ZarrArray& array) {
  const char* const type = zarr_type_name(array.version, array.type);
  if (array.version == ZarrVersion::v0_4) {
    // Each frame of zstd says itself that it has a checksum, and older readers refuse a key that says so.
    return {{"zarr_format", 2},
            {"shape", array.shape},
            {"chunks", array.chunk},
            {"dtype", type},
            {"compressor", {{"id", "zstd"}, {"level", kZarrZstdLevel}}},
            {"fill_value", 0},
            {"order", "C"},
            {"filters", nullptr},
            {"dimension_separator", "/"}};
  }
  const Json bytes = zarr_extension("bytes", {{"endian", "little"}});
  const Json zstd = zarr_extension("zstd", {{"level", kZarrZstdLevel}, {"checksum", true}});
  const Json sharding = {{"chunk_shape", array.chunk},
                         {"codecs", Json::array({bytes, zstd})},
                         {"index_codecs", Json::array({bytes, {{"name", "crc32c"}}})},
                         {"index_location", "end"}};
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"shape", array.shape},
          {"data_type", type},
          {"chunk_grid", zarr_extension("regular", {{"chunk_shape", array.file}})},
          {"chunk_key_encoding", zarr_extension("default", {{"separator", "/"}})},
          {"fill_value", 0},
          {"codecs", Json::array({zarr_extension("sharding_indexed", sharding)})},
          {"dimension_names", {"z", "y", "x"}},
          {"attributes", Json::object()}};
}

Json ome_axes() {
  Json axes = Json::array();
  for (const char* name : {"z", "y", "x"})
    axes.push_back({{"name", name}, {"type", "space"}, {"unit", "millimeter"}});
  return axes;
}

Json ome_multiscale(const VolumeHeader& header, const std::vector<ZarrArray>& levels) {
  Json datasets = Json::array();
  for (const ZarrArray& array : levels) {
    std::array<double, 3> scale{};
    std::array<double, 3> translation{};
    for (int axis = 0; axis < 3; ++axis) {
      const double voxel_size = header.voxel_size[2 - axis];
      scale[axis] = static_cast<double>(array.block[axis]) * voxel_size;
      translation[axis] = header.origin[2 - axis] + middle_of(array.block[axis]) * voxel_size;
    }
    datasets.push_back(
        {{"path", std::to_string(array.level)},
         {"coordinateTransformations",
          {{{"type", "scale"}, {"scale", scale}}, {{"type", "translation"}, {"translation", translation}}}}});
  }
  return {{"name", "volume"},
          {"axes", ome_axes()},
          {"datasets", std::move(datasets)},
          {"type", "mean"},
          {"metadata", {{"description", "Each voxel is the mean of a block of the voxels of level 0."}}}};
}

Json omero_json(const DisplayWindow& display, Index slices) {
  const Json window = {{"min", display.limits.low},
                       {"max", display.limits.high},
                       {"start", display.shown.low},
                       {"end", display.shown.high}};
  const Json channel = {{"label", "volume"}, {"color", "FFFFFF"}, {"active", true}, {"window", window}};
  return {{"channels", Json::array({channel})},
          {"rdefs", {{"model", "greyscale"}, {"defaultT", 0}, {"defaultZ", slices / 2}}}};
}

Json own_zarr_attributes(const VolumeHeader& header, Index stored_bytes) {
  Json own = {{"program_version", version()}, {"format_version", kZarrAttributesVersion}, {"units", header.units}};
  if (header.window) {
    own["window"] = {header.window->low, header.window->high};
    own["scale_factor"] = step_of(*header.window, header.type);
    own["add_offset"] = header.window->low;
  }
  if (header.rotated) own["rotation"] = header.rotation;
  own["stored_bytes"] = stored_bytes;
  own["settings"] = header.settings;
  return own;
}

[[noreturn]] void throw_foreign_zarr(const std::string& name, std::string_view reason) {
  throw InputError(fmt::format(
      "{} is not as ctrecon writes it ({}); of OME-Zarr volumes, ctrecon reads only its own, and only unchanged",
      name, reason));
}

/// Calls `read` with the parsed text, and turns a missing key or a wrong type into InputError.
template <class Read>
auto read_zarr_json(const std::string& text, const std::string& name, Read read) {
  try {
    return read(parse_stored_json(text));
  } catch (const Json::parse_error& error) {
    throw_foreign_zarr(name, fmt::format("it is no valid JSON at byte {}", error.byte));
  } catch (const Json::exception&) {
    throw_foreign_zarr(name, "a value is missing or of the wrong type");
  }
}

/// Compares without regard to the order of keys, which another program may have changed.
bool is_same_json(const Json& a, const Json& b) { return nlohmann::json(a) == nlohmann::json(b); }

Index zarr_whole_number(const Json& number, Index most, const std::string& name) {
  if (!number.is_number_unsigned() || number.get<std::uint64_t>() > static_cast<std::uint64_t>(most))
    throw_foreign_zarr(name, "a size is out of range");
  return number.get<Index>();
}

Shape zarr_shape(const Json& sides, const std::string& name) {
  if (sides.size() != 3) throw_foreign_zarr(name, "it does not have three axes");
  Shape shape{};
  for (int axis = 0; axis < 3; ++axis) shape[axis] = zarr_whole_number(sides.at(axis), kMaxSide, name);
  check_shape(shape, name);
  return shape;
}

}  // namespace

std::filesystem::path zarr_group_name(ZarrVersion version) {
  return version == ZarrVersion::v0_4 ? ".zattrs" : "zarr.json";
}

std::filesystem::path zarr_array_name(ZarrVersion version, Index level) {
  return fmt::format("{}/{}", level, version == ZarrVersion::v0_4 ? ".zarray" : "zarr.json");
}

std::vector<std::pair<std::filesystem::path, std::string>> zarr_documents(const VolumeHeader& header,
                                                                          const std::vector<ZarrArray>& levels,
                                                                          const DisplayWindow& display,
                                                                          Index stored_bytes) {
  std::vector<std::pair<std::filesystem::path, std::string>> documents;
  const auto add = [&](const std::filesystem::path& name, const Json& json) {
    documents.emplace_back(name, json_text(json) + "\n");
  };
  const ZarrVersion version = levels.front().version;
  for (const ZarrArray& array : levels) add(zarr_array_name(version, array.level), zarr_array_json(array));

  Json image = {{"multiscales", Json::array({ome_multiscale(header, levels)})},
                {"omero", omero_json(display, header.shape[0])}};
  const Json own = own_zarr_attributes(header, stored_bytes);
  if (version == ZarrVersion::v0_4) {
    image["multiscales"][0]["version"] = "0.4";
    image["ctrecon"] = own;
    add(".zgroup", {{"zarr_format", 2}});
    add(zarr_group_name(version), image);
  } else {
    image["version"] = "0.5";
    add(zarr_group_name(version),
        {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", {{"ome", image}, {"ctrecon", own}}}});
  }
  return documents;
}

ZarrGroup parse_zarr_group(const std::string& text, const std::string& name) {
  return read_zarr_json(text, name, [&](const Json& document) {
    constexpr Index kMostLevels = 32;
    const bool is_nested = document.contains("node_type");
    const Json& attributes = is_nested ? document.at("attributes") : document;
    if (!attributes.contains("ctrecon")) throw_foreign_zarr(name, "it has no attribute \"ctrecon\"");
    const Json& own = attributes.at("ctrecon");
    if (own.at("format_version") != kZarrAttributesVersion)
      throw InputError(fmt::format("{} is from a later ctrecon; read it with that", name));
    const Json& multiscale = (is_nested ? attributes.at("ome") : attributes).at("multiscales").at(0);
    const Json& datasets = multiscale.at("datasets");
    if (!is_same_json(multiscale.at("axes"), ome_axes()) || multiscale.contains("coordinateTransformations"))
      throw_foreign_zarr(name, "its axes are not plainly z, y and x in millimeter");
    if (datasets.at(0).at("path") != "0" || datasets.size() > kMostLevels)
      throw_foreign_zarr(name, "it has other levels");

    ZarrGroup group{.version = is_nested ? ZarrVersion::v0_5 : ZarrVersion::v0_4,
                    .levels = static_cast<Index>(datasets.size()),
                    .units = own.at("units").get<std::string>(),
                    .stored_bytes = zarr_whole_number(own.at("stored_bytes"), Index{1} << 60, name)};
    group.settings = own.at("settings");
    group.rotation = rotation_in(own);
    const Json& transformations = datasets.at(0).at("coordinateTransformations");
    for (int axis = 0; axis < 3; ++axis) {
      group.voxel_size[axis] = transformations.at(0).at("scale").at(2 - axis);
      group.origin[axis] = transformations.at(1).at("translation").at(2 - axis);
      if (!(group.voxel_size[axis] > 0)) throw_foreign_zarr(name, "a voxel size is not positive");
    }
    if (own.contains("window")) {
      const VoxelWindow window{own.at("window").at(0), own.at("window").at(1)};
      if (!(window.low < window.high)) throw_foreign_zarr(name, "its window does not rise");
      group.window = window;
    }
    return group;
  });
}

ZarrArray parse_zarr_array(const std::string& text, const std::string& name) {
  return read_zarr_json(text, name, [&](const Json& document) {
    constexpr Index kMostChunkVoxels = Index{1} << 24;
    constexpr Index kMostChunksPerFile = Index{1} << 12;
    ZarrArray array{.version = document.at("zarr_format") == 2 ? ZarrVersion::v0_4 : ZarrVersion::v0_5,
                    .shape = zarr_shape(document.at("shape"), name)};
    if (array.version == ZarrVersion::v0_4) {
      array.chunk = array.file = zarr_shape(document.at("chunks"), name);
    } else {
      array.file = zarr_shape(document.at("chunk_grid").at("configuration").at("chunk_shape"), name);
      array.chunk = zarr_shape(document.at("codecs").at(0).at("configuration").at("chunk_shape"), name);
    }
    const Index chunk_voxels = whole(array.chunk).count();
    if (chunk_voxels > kMostChunkVoxels || array.file[0] != array.chunk[0] || array.file[1] % array.chunk[1] != 0 ||
        array.file[2] % array.chunk[2] != 0 || whole(array.file).count() > kMostChunksPerFile * chunk_voxels)
      throw_foreign_zarr(name, "its chunks have another shape");

    const Json& type_name = document.at(array.version == ZarrVersion::v0_4 ? "dtype" : "data_type");
    for (const VoxelType type : {VoxelType::uint16, VoxelType::uint8}) {
      if (type_name == zarr_type_name(array.version, type)) array.type = type;
    }
    const Json expected = zarr_array_json(array);
    for (const auto& item : expected.items()) {
      if (item.key() != "attributes" && !is_same_json(document.at(item.key()), item.value()))
        throw_foreign_zarr(name, fmt::format("its \"{}\" differs", item.key()));
    }
    return array;
  });
}

}  // namespace ctrecon
