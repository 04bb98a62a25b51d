#pragma once

#include <optional>

#include "ctrecon/fdk.hpp"
#include "ctrecon/output.hpp"
#include "engine/streams.hpp"
#include "files/pending_file.hpp"
#include "preview/sheet.hpp"

namespace ctrecon {

/// Gathers the slices of a sweep in host memory, and draws them as a labelled PNG sheet.
class SweepSheet {
 public:
  /// Says which slices choose the grey window that all of them share.
  enum class Greys { of_middle_slice, of_all_slices };

  /// The sweep shows the middle slice of `grid`, once for each of the `values`. Throws InputError if the slices are
  /// too many or do not fit the host's memory, or if the sheet cannot be written. A sheet without a path is not
  /// drawn.
  SweepSheet(const Grid& grid, const std::vector<double>& values, const Output& sheet,
             const std::vector<std::filesystem::path>& inputs, const FdkOptions& options);

  const Grid& slice() const { return slice_; }
  /// Returns the options for the reconstruction of the next slice, with its part of the memory and of the progress.
  /// Only the middle slice gives notices, because the others would repeat them.
  FdkOptions options_for_next() const;
  /// Begins the next slice, and returns the sink for its voxels. The sink is valid until the next call.
  Sink& add_slice();
  /// Returns true if there are several slices, and no voxel differs among them.
  bool slices_are_equal() const;
  /// Returns a copy of the slices, as [value, y, x].
  Array slices() const;
  /// Draws the sheet, and gives the file its final name.
  void commit(Greys greys);

 private:
  const Grid slice_;
  const std::vector<double> values_;
  const VoxelEncoding wanted_greys_;
  FdkOptions options_;
  std::optional<PendingFile> file_;
  std::vector<Tile> tiles_;
  std::unique_ptr<Sink> sink_;
};

}  // namespace ctrecon
