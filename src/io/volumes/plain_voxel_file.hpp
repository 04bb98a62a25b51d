#pragma once

#include "io/bulk_writer.hpp"
#include "io/pending_file.hpp"
#include "io/volumes/voxel_file.hpp"

namespace ctrecon {

/// A single file in which the voxels lie densely.
class PlainVoxelFile : public VoxelFile {
 public:
  PlainVoxelFile(const Output& output, const Paths& inputs) : pending_(output, inputs) {}

  void check_space(Index bytes) const override { pending_.check_space(bytes); }
  void write(const Box& box, const void* voxels) override { writer_.write(voxels_, box, voxels); }
  double commit() override { return pending_.commit(); }

 protected:
  /// The voxels follow the bytes, which are padded as the format needs.
  void lay_out_after(const std::string& bytes, const VolumeHeader& header) {
    voxels_ = {std::ssize(bytes), header.shape, size_of(header.type())};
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
