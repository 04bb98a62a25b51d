#pragma once

#include "ctrecon/grid.hpp"
#include "files/output_places.hpp"
#include "volumes/pending_folder.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// The part of a shared folder that one shard writes.
struct FolderShare {
  /// Is empty for a writer that has its folder to itself.
  std::filesystem::path folder{};
  /// Is empty for the writer with which the last shard completes the volume.
  Range slices{};
};

/// Lets the shards of a job write a format's files into one folder.
///
/// A shard's writer makes only the files of its own slices, and keeps no list of them. The last shard then makes a
/// writer without slices, and calls lay_out(), take_over(), replace_record() and commit().
struct FolderSharing {
  const FolderLayout* layout = nullptr;
  std::unique_ptr<VolumeWriter> (*make_writer)(const Grid& grid, const Output& output, const Paths& inputs,
                                               const FolderShare& share) = nullptr;
  /// Returns the number of slices at whose multiples the shares must end. It is null if they may end anywhere.
  Index (*grain)(Index slices, Index shards) = nullptr;
};

/// Serves as FolderSharing::make_writer for a class whose constructor takes the same arguments.
template <class Writer>
std::unique_ptr<VolumeWriter> make_sharing_writer(const Grid& grid, const Output& output, const Paths& inputs,
                                                  const FolderShare& share) {
  return std::make_unique<Writer>(grid, output, inputs, share);
}

/// The base of the formats that are a folder, or a tree of folders, with the voxels in many files.
class FolderVolumeWriter : public VolumeWriter {
 public:
  FolderVolumeWriter(const FolderLayout& layout, const Output& output, const Paths& inputs,
                     const FolderShare& share = {})
      : folder_(layout, output, inputs, share.folder), share_(share.slices) {}

  void check_space(Index bytes) const override { folder_.check_space(bytes); }
  double commit() override {
    if (!is_intact({0, slices_})) throw_was_replaced(folder_.path());
    return folder_.commit(files_of(own_slices()));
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
  /// Returns the slices that this writer lays out and fills.
  Range own_slices() const { return folder_.is_shared() ? share_ : Range{0, slices_}; }

  PendingFolder folder_;
  /// The number of slices in the volume. The format sets it in lay_out() and resume().
  Index slices_ = 0;

 private:
  const Range share_;
};

}  // namespace ctrecon
