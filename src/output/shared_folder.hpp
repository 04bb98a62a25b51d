#pragma once

// The shards of some folder formats write the volume's own files, and so need no join.
//
// They all write into one folder, whose name holds a digest of their job and their number. The work of two jobs
// therefore never meets. No file in it has two writers, and each shard lists its finished slices in a slab file
// that holds no voxels. The last shard adds what no single shard could write, and renames the folder.

#include "output/job_identity.hpp"
#include "output/slab_file.hpp"

namespace ctrecon {

/// Returns true if the output's shards write into a shared folder.
bool shares_a_folder(const VolumeTarget& output);

/// Returns a writer of `slices` into the job's shared folder, which it creates if it is missing.
std::unique_ptr<VolumeWriter> make_share_writer(const Grid& grid, const VolumeTarget& output, const Paths& inputs,
                                                const JobIdentity& job, Range slices);

/// Deletes the shared folders to which no slab file refers. It deletes none while any shard is running.
void remove_unused_shared_folders(const VolumeTarget& output);

/// The slices of one shard in the shared folder, together with the slab file that lists the finished ones.
class SharedSlices final : public SliceFile {
 public:
  /// Locks the shard's slab file. Throws InputError if it cannot, or if the folder cannot be written.
  SharedSlices(const Grid& grid, const VolumeTarget& output, const Paths& inputs, const JobIdentity& job);
  ~SharedSlices() override;

  void check_space(Index bytes) const override { writer_->check_space(bytes); }
  void limit_memory(Index bytes) override { writer_->limit_memory(bytes); }
  Index host_bytes() const override { return writer_->host_bytes(); }
  Index layer_slices() const override { return writer_->layer_slices(); }
  void lay_out(const VolumeHeader& header) override { writer_->lay_out(header); }
  void write(const Box& box, const void* voxels) override { writer_->write(box, voxels); }

  const PosixFile& progress_file() const override { return list_->progress_file(); }
  bool is_intact(Range slices) const override { return writer_->is_intact(slices); }
  bool holds(Range finished) const override { return writer_->holds(finished); }
  void clear() override;
  void keep() override { list_->keep(); }
  Index voxels_offset() const override { return writer_->voxels_offset(); }
  void resume(const VolumeHeader& header, Index voxels_offset) override { writer_->resume(header, voxels_offset); }
  void take_over(const std::vector<Range>& finished, const StopToken& stop) override {
    writer_->take_over(finished, stop);
  }
  void read(const Box& box, void* voxels) const override { writer_->read(box, voxels); }
  void flush(Range slices) const override { writer_->flush(slices); }
  void sync_layout() const override;
  void sync(Range slices) const override;

 private:
  const VolumeTarget output_;
  /// The slab file is locked before the folder is made, so that no other process takes the folder for unused.
  std::unique_ptr<SlabFile> list_;
  std::unique_ptr<VolumeWriter> writer_;
};

}  // namespace ctrecon
