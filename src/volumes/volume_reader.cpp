#include "volumes/volume_reader.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"
#include "files/unit_names.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

const VolumeReading& reading_for(const std::filesystem::path& path) {
  const VolumeFormat* format = format_by_signature(path);
  // The reader that the metadata or the name chooses can say best what is wrong with the contents.
  if (format == nullptr) format = format_by_metadata(path);
  if (std::error_code ignored; format == nullptr)
    format = &format_of(std::filesystem::is_directory(path, ignored) ? path / "" : path);
  return format->reading;
}

bool nests_at_most(const Json& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::all_of(value.begin(), value.end(),
                                   [&](const Json& inner) { return nests_at_most(inner, levels - 1); });
}

}  // namespace

const VolumeFormat* format_of_volume(const std::filesystem::path& path) {
  const VolumeFormat* const format = format_by_signature(path);
  return format != nullptr && format->is_volume(path) ? format : nullptr;
}

StoredVoxels open_volume(const std::filesystem::path& path) { return reading_for(path).open(path); }

VolumeFacts describe_volume(const std::filesystem::path& path) {
  VolumeFacts facts = reading_for(path).describe(path);
  if (!is_sound_record(facts.settings)) facts.settings = Json::object();
  return facts;
}

bool is_sound_record(const Json& record) {
  constexpr int kMostLevels = 32;
  return record.is_object() && nests_at_most(record, kMostLevels);
}

VolumeReader::VolumeReader(const std::filesystem::path& path, bool accepts_hounsfield)
    : voxels_(open_volume(path)) {
  if (voxels_.units == kHounsfieldUnits) {
    if (accepts_hounsfield) return;
    throw InputError(format_message(
        "{} has the units '{}', but attenuation must be in {}; reconstruct it again without `hounsfield`",
        voxels_.label, kHounsfieldUnits, kAttenuationUnits));
  }
  // The result of a backprojection is in mm, and may be projected again.
  const std::string units = plain_word(voxels_.units);
  if (!units.empty() && units != kAttenuationUnits && units != "mm") {
    throw InputError(
        fmt::format("{} has the units '{}', but attenuation must be in {}; convert it, or remove that attribute to "
                    "use the numbers as they are",
                    voxels_.label, units, kAttenuationUnits));
  }
}

Storage VolumeReader::storage() const {
  Storage storage = voxels_.source->storage();
  if (voxels_.window) storage.type = SampleType::float32;
  return storage;
}

void VolumeReader::read(const Box& box, void* samples) const {
  if (!voxels_.window) return voxels_.source->read(box, samples);
  const VoxelType type = voxel_type_of(voxels_.source->storage().type).value();
  std::vector<std::byte> levels(box.count() * voxel_bytes(type));
  voxels_.source->read(box, levels.data());
  decode(levels.data(), box.count(), *voxels_.window, type, static_cast<float*>(samples));
}

}  // namespace ctrecon
