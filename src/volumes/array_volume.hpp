#pragma once

// Reads a volume that is a text header and a dense array, as MetaImage, NRRD and .vgi are.

#include "volumes/header_notes.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {

/// The header of a MetaImage, NRRD or .vgi volume. The array may also be a scan, unless ctrecon wrote it.
struct ArrayVolume {
  /// Returns true if ctrecon wrote the file, and no other program has since made its levels another type.
  bool is_own() const;

  // The table of volume formats calls the next three functions. describe() and open() throw InputError if the
  // volume is sheared or truncated.

  VolumeFacts describe() const;
  StoredVoxels open() const;
  std::string stored_record(std::optional<ExpectedVoxels> expected) const;

  std::filesystem::path path;
  ArrayHeader header;
  HeaderNotes notes;
};

/// Completes a row with the functions that look into a volume. `read` parses the header at a path.
template <ArrayVolume (*read)(const std::filesystem::path&)>
VolumeFormat with_array_reading(VolumeFormat row, bool (*has_signature)(const std::filesystem::path&)) {
  using Path = const std::filesystem::path&;
  row.is_volume = [](Path path) { return read(path).is_own(); };
  row.stored_record = [](Path path, std::optional<ExpectedVoxels> expected) {
    return read(path).stored_record(expected);
  };
  row.reading = VolumeReading{.has_signature = has_signature,
                              .describe = [](Path path) { return read(path).describe(); },
                              .open = [](Path path) { return read(path).open(); }};
  return row;
}

}  // namespace ctrecon
