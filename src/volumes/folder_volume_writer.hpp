#pragma once

#include "files/output_places.hpp"
#include "volumes/pending_folder.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// The base of the formats that are a folder, or a tree of folders, with the voxels in many files.
class FolderVolumeWriter : public VolumeWriter {
 public:
  FolderVolumeWriter(const FolderLayout& layout, const Output& output, const Paths& inputs)
      : folder_(layout, output, inputs) {}

  void check_space(Index bytes) const override { folder_.check_space(bytes); }
  double commit() override {
    if (!is_intact({0, slices_})) throw_was_replaced(folder_.path());
    return folder_.commit(files_of({0, slices_}));
  }

  const PosixFile& progress_file() const override { return folder_.progress_file(); }
  /// Does nothing, because the commit deletes the whole progress file.
  void drop_progress(Index /*offset*/) override {}
  void clear() override { folder_.clear(); }
  void keep() override { folder_.keep(); }
  void sync_layout() const override { folder_.sync_layout(); }
  void sync(Range slices) const override { folder_.sync(files_of(slices)); }

 protected:
  /// Returns the names, relative to the folder, of the files that hold the voxels of `slices`.
  virtual Paths files_of(Range slices) const = 0;

  PendingFolder folder_;
  /// The number of slices in the volume. The format sets it in lay_out() and resume().
  Index slices_ = 0;
};

}  // namespace ctrecon
