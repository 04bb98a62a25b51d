#pragma once

#include "files/bulk_writer.hpp"
#include "files/pending_file.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// A single file in which the voxels lie densely.
class PlainVolumeWriter : public VolumeWriter {
 public:
  PlainVolumeWriter(const Output& output, const Paths& inputs) : pending_(output, inputs, Leftover::keep) {}

  void check_space(Index bytes) const override { pending_.check_space(bytes); }
  void write(const Box& box, const void* voxels) override { writer_.write(voxels_, box, voxels); }
  double commit() override { return pending_.commit(); }

  const PosixFile& record_file() const override { return pending_.file(); }
  void clear() override { pending_.clear(); }
  void keep() override { pending_.keep(); }
  Index voxels_offset() const override { return voxels_.offset; }
  void take_up(const VolumeHeader& header, Index voxels_offset) override {
    voxels_ = {voxels_offset, header.shape, size_of(header.type())};
  }
  void read(const Box& box, void* voxels) const override { voxels_.read(pending_.file(), box, voxels); }
  void sync_layout() const override {
    pending_.file().sync();
    sync_folder(folder_of(pending_.path()));
  }
  void sync(Range slices) const override { voxels_.sync(pending_.file(), slices); }

 protected:
  /// The voxels follow the bytes, which are padded as the format needs.
  void lay_out_after(const std::string& bytes, const VolumeHeader& header) {
    take_up(header, std::ssize(bytes));
    const Index size = voxels_.offset + header.shape[0] * header.slice_bytes();
    pending_.check_space(size);
    pending_.file().write(0, std::ssize(bytes), bytes.data());
    pending_.claim_space(size);
  }

  PendingFile pending_;
  RawArray voxels_;

 private:
  BulkWriter writer_{pending_.file()};
};

}  // namespace ctrecon
