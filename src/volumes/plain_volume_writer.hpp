#pragma once

#include "files/bulk_writer.hpp"
#include "files/pending_file.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {

/// The base of the formats that are a single file with the voxels in one dense block, x fastest. A format only has
/// to provide lay_out() and replace_record().
class PlainVolumeWriter : public VolumeWriter {
 public:
  PlainVolumeWriter(const Output& output, const Paths& inputs) : pending_(output, inputs, Leftover::keep) {}
  /// `model` and `partial` are as for PendingFile.
  PlainVolumeWriter(const Output& output, const Paths& inputs, const std::filesystem::path& model,
                    const std::filesystem::path& partial)
      : pending_(output, inputs, Leftover::keep, model, partial) {}

  void check_space(Index bytes) const override { pending_.check_space(bytes); }
  void write(const Box& box, const void* voxels) override { writer_.write(voxels_, box, voxels); }
  double commit() override { return pending_.commit(); }

  const PosixFile& progress_file() const override { return pending_.file(); }
  void clear() override { pending_.clear(); }
  void keep() override { pending_.keep(); }
  Index voxels_offset() const override { return voxels_.offset; }
  void resume(const VolumeHeader& header, Index voxels_offset) override {
    voxels_ = {voxels_offset, header.shape, voxel_bytes(header.type)};
  }
  void read(const Box& box, void* voxels) const override { voxels_.read(pending_.file(), box, voxels); }
  void sync_layout() const override {
    pending_.file().sync();
    sync_folder(folder_of(pending_.path()));
  }
  void sync(Range slices) const override { voxels_.sync(pending_.file(), slices); }

 protected:
  /// Lays the file out as `header_bytes` followed at once by the voxels. The caller pads the header.
  void lay_out_after(const std::string& header_bytes, const VolumeHeader& header) {
    resume(header, std::ssize(header_bytes));
    const Index size = voxels_.offset + header.shape[0] * header.slice_bytes();
    pending_.check_space(size);
    pending_.file().write(0, std::ssize(header_bytes), header_bytes.data());
    pending_.claim_space(size);
  }

  /// Writes a new header over the old one. Returns false if their sizes differ.
  bool replace_header(const std::string& header_bytes) {
    if (std::ssize(header_bytes) != voxels_.offset) return false;
    pending_.file().write(0, voxels_.offset, header_bytes.data());
    return true;
  }

  PendingFile pending_;
  RawArray voxels_;

 private:
  BulkWriter writer_{pending_.file()};
};

/// Returns the size to which a text header is padded. It leaves room for late warnings, and takes whole pages.
/// Writes of voxels that cover only part of a page would make the kernel read or clear the rest of the page.
inline Index padded_header_bytes(Index text_bytes) { return round_up(text_bytes + kSpareRecordBytes, kPageBytes); }

/// Returns true if the file ends with exactly the expected voxels, or if none are expected.
inline bool ends_with_voxels(const PosixFile& file, Index voxels_offset, std::optional<ExpectedVoxels> expected) {
  return !expected || file.size() == voxels_offset + expected->slices * expected->slice_bytes;
}

}  // namespace ctrecon
