#pragma once

#include <atomic>

#include "files/bulk_writer.hpp"
#include "output/volume_target.hpp"

namespace ctrecon {

/// Returns the share of a volume's `slices` that the shard with this index has. It depends only on the output's
/// format and its number of shards, so all shards agree without communicating. The share may be empty if there are
/// few slices.
Range slices_of(const VolumeTarget& output, Index shard_index, Index slices);

/// Returns OUTPUT.partial.I-of-N, the slab file of shard I of N.
std::filesystem::path slab_path(const std::filesystem::path& output, Shard shard);

/// Returns the layout of a slab file that holds `slices` as float32. Boxes keep the whole volume's indices.
RawArray slab_array(const Shape& volume, Range slices);

/// Holds the float32 slices of one shard until they are joined into the volume. Each shard has a file of its own,
/// because a network file system may lose writes when two machines write to the same page of a file.
/// write() and sync() throw Error once the file has been removed or replaced, as the join would not find their
/// slices.
class SlabFile final : public SliceFile {
 public:
  /// Opens or creates the file, and locks it. Throws InputError if it is one of `inputs`, or cannot be locked.
  SlabFile(const VolumeTarget& output, const Shape& volume, const Paths& inputs);
  ~SlabFile() override;

  void check_space(Index bytes) const override;
  void lay_out(const VolumeHeader& header) override;
  void write(const Box& box, const void* voxels) override;

  const PosixFile& progress_file() const override { return file_; }
  /// Returns false for the list that a shard of a folder has left under this name.
  bool is_intact(Range slices) const override;
  void clear() override;
  void keep() override { keep_ = true; }
  Index voxels_offset() const override { return 0; }
  void resume(const VolumeHeader& /*header*/, Index /*voxels_offset*/) override {}
  void read(const Box& box, void* voxels) const override { voxels_.read(file_, box, voxels); }
  void sync_layout() const override;
  void sync(Range slices) const override;

 private:
  const std::filesystem::path output_;
  const Range slices_;
  const RawArray voxels_;
  const PosixFile file_;
  BulkWriter writer_{file_};
  std::atomic<bool> keep_ = file_.size() > 0;
};

}  // namespace ctrecon
