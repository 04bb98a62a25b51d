#pragma once

// A scan's line integrals as float32 TIFF: one file with a page for each view, or a folder with a file for each
// view. Their description is the first page's ImageDescription, or a JSON file in the folder.

#include "formats/stored_scan.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {

/// Writes frames under a temporary name until they are committed.
class TiffFramesWriter {
 public:
  virtual ~TiffFramesWriter() = default;

  /// Reserves the disk space. Throws InputError if there is not enough.
  virtual void lay_out(const Shape& shape, const Json& description) = 0;
  /// Writes a dense array of the box's values. Any thread may call it.
  virtual void write(const Box& box, const float* values) const = 0;
  /// Stores the description, which may have gained warnings, and gives the output its final name.
  virtual void commit(const Json& description) = 0;
};

/// Locks the output's name. Throws InputError if the output cannot be written, or would replace one of `inputs`.
std::unique_ptr<TiffFramesWriter> make_tiff_frames_writer(const Output& output, const Paths& inputs);

/// Returns null unless the name asks for TIFF. Otherwise it returns a row like those of the table of volume
/// formats, through which a job finds its finished frames. Its is_volume() is true for such frames.
const VolumeFormat* tiff_frames_named_by(const std::filesystem::path& output);

/// If ctrecon wrote the frames of `scan` as the file or folder `path`, adds their geometry and warnings to it.
void take_description_of_frames(const std::filesystem::path& path, StoredScan& scan);

}  // namespace ctrecon
