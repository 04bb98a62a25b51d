#pragma once

#include "ctrecon/run.hpp"
#include "files/pending_file.hpp"
#include "preview/middle_slices.hpp"

namespace ctrecon {

/// Returns true if an output asks for a preview, and for no volume.
inline bool is_preview_alone(const Output& output) { return output.path.empty() && !output.preview.empty(); }

/// The preview of an output, whose name stays locked while its planes are computed.
class PendingPreview {
 public:
  /// Throws InputError if the preview's window is wrong, or if its file cannot be written.
  PendingPreview(const Output& output, const std::vector<std::filesystem::path>& inputs);

  /// Draws the planes, and gives the file its final name. Returns the seconds spent waiting for the disk.
  double commit(const MiddleSlices& planes, std::string_view units, const NoticeCallback& on_notice);

 private:
  const VoxelEncoding greys_;
  PendingFile file_;
};

}  // namespace ctrecon
