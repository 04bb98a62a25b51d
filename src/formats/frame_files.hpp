#pragma once

#include <functional>

#include "files/images/image_stack.hpp"
#include "formats/image_names.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

/// A kind of file that holds frames and leaves their order and their role to its name. All kinds share the rules by
/// which the frames, the flats and the darks are found in a folder.
struct FrameFiles {
  using Files = std::vector<std::filesystem::path>;

  /// Names the kind in messages, such as "TIFF or PNG".
  std::string_view noun;
  /// Returns true if a file of that name in a folder is of this kind.
  bool (*has_name)(std::string_view name);
  std::function<SharedFrames(Files files, std::string label, Pages pages)> open;
  /// Sets the name of the format, and adds whatever else the frames' files say about the scan.
  std::function<void(const Files& files, const ScanOptions& options, StoredScan& scan)> describe;
  /// Is true for TIFF and PNG, the kind that a folder is first searched for.
  bool is_images = false;
};

/// TIFF and PNG files.
FrameFiles image_files();
/// MetaImage, NRRD and .npy files.
FrameFiles array_files();
/// Files of bare samples, as ScanOptions::raw describes them. Throws InputError if `description` is not valid.
FrameFiles raw_files(std::string_view description);

/// Returns true if the name has an ending of MetaImage, NRRD or NumPy, in upper or lower case.
bool is_array_name(std::string_view name);
/// Returns true if the file starts as a MetaImage, an NRRD or a .npy file does.
bool is_array_file(const std::filesystem::path& path);

/// `path` is a file, a folder, or a pattern with * or ? in its last component.
StoredScan read_frame_files(const std::filesystem::path& path, const FrameFiles& kind, const ScanOptions& options);
SharedFrames open_other_frame_files(const std::filesystem::path& path, const FrameFiles& kind, Role role);

}  // namespace ctrecon
