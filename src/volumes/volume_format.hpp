#pragma once

// The table of volume formats. Code outside this folder asks a format's row, and never tests for a format by name.
//
// To add a format, write one file with its writer and a function that returns its row. Declare that function at the
// end of this header, and list it in volume_formats().

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/grid.hpp"
#include "engine/streams.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// The voxels that a finished volume must hold to be complete.
struct ExpectedVoxels {
  Index slices = 0;
  Index slice_bytes = 0;
};

/// What a volume says about itself.
struct VolumeFacts {
  Grid grid;
  /// The type of the stored voxels, such as "uint16" or "big-endian float32".
  std::string type;
  std::string units;
  std::optional<VoxelWindow> window;
  /// The record of the job that made the volume. It is not an object if the volume has no valid record.
  Json settings;
};

/// The voxels of a volume, open for reading in their stored type.
struct StoredVoxels {
  Grid grid;
  std::shared_ptr<const Source> source;
  /// Is set if the voxels are uint16 or uint8, and the volume says what they stand for.
  std::optional<VoxelWindow> window;
  /// Is empty if the volume names no units.
  std::string units;
  /// Names the voxels in messages, as in "/volume/data in v.h5".
  std::string label;
  /// Every file that holds a part of the volume.
  Paths files;
};

/// The functions that read a format. A function that opens the volume throws InputError if the volume is unfit to
/// read.
struct VolumeReading {
  /// Returns true if the contents of `path` are of this format, whatever its name.
  bool (*has_signature)(const std::filesystem::path& path) = nullptr;
  VolumeFacts (*describe)(const std::filesystem::path& path) = nullptr;
  /// Checks that every voxel is there, and reads none.
  StoredVoxels (*open)(const std::filesystem::path& path) = nullptr;
  /// Only a folder format has this function. It returns true if the folder has that format's metadata file, even a
  /// damaged one.
  bool (*has_metadata)(const std::filesystem::path& folder) = nullptr;
};

struct FolderSharing;

/// One row of the table.
struct VolumeFormat {
  /// Names the format in messages.
  std::string_view name;
  /// The endings, in lower case, of the names that choose this format. Help and messages show the first. An ending
  /// that closes with a slash matches only a name that does, and "/" alone matches every such name.
  std::vector<std::string_view> endings;
  /// The volume is a folder of files, and its writer is a FolderVolumeWriter.
  bool is_folder = false;
  /// The writer honors VoxelEncoding::compress.
  bool compresses = false;
  /// Scans are read from files or folders of this format too, so a name alone does not show a volume.
  bool is_scan_input = false;
  /// Scans are written in this format too.
  bool is_scan_output = false;

  /// Locks the output's name. Throws InputError if the output cannot be written, or would replace one of `inputs`.
  std::unique_ptr<VolumeWriter> (*make_writer)(const Grid& grid, const Output& output,
                                               const Paths& inputs) = nullptr;
  /// Tells a volume from a scan, or anything else, that exists under a name of this format. It may throw InputError
  /// if `path` cannot be read.
  bool (*is_volume)(const std::filesystem::path& path) = nullptr;
  /// Returns the job's record in a finished output, as JSON text. If there is none, or if some of the `expected`
  /// voxels are missing, it returns an empty string or throws InputError.
  std::string (*stored_record)(const std::filesystem::path& path, std::optional<ExpectedVoxels> expected) = nullptr;
  VolumeReading reading{};
  /// Is set for a format that stores only this type of voxel. It takes the place of the default type, float32.
  std::optional<VoxelType> only_type{};
  /// Is set for a format whose voxels lie in a second file. Returns that file's path for an output's path.
  std::filesystem::path (*data_file)(const std::filesystem::path& output) = nullptr;
  /// Throws InputError if make_writer would refuse this grid or name for a reason of the format's own. It takes no
  /// lock, so a shard, which makes the writer only to join, can call it before it computes. It may be null.
  void (*check_output)(const Grid& grid, const Output& output, const Paths& inputs) = nullptr;
  /// The format compresses whether or not VoxelEncoding::compress is set.
  bool always_compresses = false;
  /// The writer honors VoxelEncoding::zarr_version.
  bool has_zarr_version = false;
  /// The format states the directions of its axes, so that other programs know of a grid's rotation.
  bool has_directions = false;
  /// Is set for a folder format whose shards write the volume's own files, and so need no join.
  const FolderSharing* sharing = nullptr;
};

/// Serves as VolumeFormat::make_writer for a class whose constructor takes the same arguments.
template <class Writer>
std::unique_ptr<VolumeWriter> make_writer(const Grid& grid, const Output& output, const Paths& inputs) {
  return std::make_unique<Writer>(grid, output, inputs);
}

/// Returns the table. Its first row is the default format.
std::span<const VolumeFormat> volume_formats();

/// Returns the format with the longest ending that matches the name, in any letter case, or null if none matches.
const VolumeFormat* format_named_by(const std::filesystem::path& path,
                                    std::span<const VolumeFormat> formats = volume_formats());

/// Returns the format that the name chooses, or else the default format.
const VolumeFormat& format_of(const std::filesystem::path& path);

/// Returns the format whose signature the contents of `path` have, or null if there is none.
const VolumeFormat* format_by_signature(const std::filesystem::path& path);

/// Returns the format whose metadata file the folder has, valid or not, or null if there is none.
const VolumeFormat* format_by_metadata(const std::filesystem::path& folder);

/// Returns true if the file has the name of a volume format, and is a volume of that format.
bool is_volume_file(const std::filesystem::path& file);

/// Returns true if the file holds the voxels of a volume whose header lies beside it, as NAME.raw does for
/// NAME.vgi.
bool is_data_file_of_volume(const std::filesystem::path& file);

/// Returns true if the folder is a volume that ctrecon wrote, in any format.
bool is_volume_folder(const std::filesystem::path& folder);

/// Names some of the formats in a message. Each string joins its items with "or".
struct FormatWords {
  std::string names;    ///< such as "HDF5"
  std::string endings;  ///< such as ".h5"
};

FormatWords compressing_formats();

/// Returns the pattern of each format's name for the help text: "NAME.h5, NAME.tif, ...".
std::string format_choices();

/// Returns the ending of each format except the default, for a message: ".tif, .nrrd and a folder/".
std::string other_format_endings();

// The rows. Each is defined in the file of its format.

VolumeFormat hdf5_format();
VolumeFormat ome_zarr_format();
VolumeFormat big_tiff_format();
VolumeFormat nrrd_format();
VolumeFormat metaimage_format();
VolumeFormat detached_metaimage_format();
VolumeFormat vgi_format();
VolumeFormat dicom_format();
VolumeFormat tiff_stack_format();

}  // namespace ctrecon
