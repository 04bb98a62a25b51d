#pragma once

#include <atomic>

#include "files/bulk_writer.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// The slices of a shard. They follow from their number alone, and are none if there are too few to go round.
Range slices_of(Shard shard, Index slices);

/// OUTPUT.partial.I-of-N
std::filesystem::path slab_path(const std::filesystem::path& output, Shard shard);

/// Where the float32 slices of one shard lie in its file.
RawArray slab_array(const Shape& volume, Range slices);

/// Holds the float32 slices of one shard until they are joined. Each shard has a file of its own, as network file
/// systems may lose the writes of machines that share a page of one.
class SlabFile final : public SliceFile {
 public:
  /// Locks it. Throws InputError.
  SlabFile(const Output& output, const Shape& volume, const Paths& inputs);
  ~SlabFile() override;

  void check_space(Index bytes) const override;
  void lay_out(const VolumeHeader& header) override;
  void write(const Box& box, const void* voxels) override { writer_.write(voxels_, box, voxels); }

  const PosixFile& progress_file() const override { return file_; }
  void clear() override;
  void keep() override { keep_ = true; }
  Index voxels_offset() const override { return 0; }
  void resume(const VolumeHeader& /*header*/, Index /*voxels_offset*/) override {}
  void read(const Box& box, void* voxels) const override { voxels_.read(file_, box, voxels); }
  void sync_layout() const override;
  void sync(Range slices) const override { voxels_.sync(file_, slices); }

 private:
  const std::filesystem::path output_;
  const Range slices_;
  const RawArray voxels_;
  const PosixFile file_;
  BulkWriter writer_{file_};
  std::atomic<bool> keep_ = file_.size() > 0;
};

}  // namespace ctrecon
