// A volume for VGSTUDIO: the text file NAME.vgi, and the bare voxels in NAME.raw.

#include <mutex>

#include "files/arrays/header_text.hpp"
#include "files/text_file.hpp"
#include "volumes/finite_extremes.hpp"
#include "volumes/paired_volume_writer.hpp"
#include "volumes/vgi_header.hpp"

namespace ctrecon {
namespace {

/// A .vgi file states the range of its values, so this writer follows the extremes of float32 voxels. Until the
/// commit it stores them behind the voxels, where a resumed run finds those of the finished slices.
class VgiWriter final : public PairedVolumeWriter {
 public:
  using PairedVolumeWriter::PairedVolumeWriter;

  void lay_out(const VolumeHeader& header) override {
    pending_.check_space(header.shape[0] * header.slice_bytes() + kExtremesBytes);
    PairedVolumeWriter::lay_out(header);
    extremes_ = {};
    pending_.file().write(extremes_offset_, kExtremesBytes, &extremes_);
  }

  void resume(const VolumeHeader& header, Index voxels_offset) override {
    PairedVolumeWriter::resume(header, voxels_offset);
    holds_floats_ = !needs_window(header.type);
    extremes_offset_ = header.shape[0] * header.slice_bytes();
    if (pending_.file().size() > extremes_offset_)
      pending_.file().read(extremes_offset_, kExtremesBytes, &extremes_);
  }

  void write(const Box& box, const void* voxels) override {
    PairedVolumeWriter::write(box, voxels);
    if (!holds_floats_) return;
    const FiniteExtremes found = finite_extremes(static_cast<const float*>(voxels), box.count());
    const std::lock_guard lock(mutex_);
    if (found.least >= extremes_.least && found.greatest <= extremes_.greatest) return;
    extremes_.add(found);
    pending_.file().write(extremes_offset_, kExtremesBytes, &extremes_);
  }

  void sync(Range slices) const override {
    PairedVolumeWriter::sync(slices);
    if (holds_floats_) pending_.file().sync(extremes_offset_, kExtremesBytes);
  }

 private:
  static constexpr Index kExtremesBytes = sizeof(FiniteExtremes);

  std::string header_text(const VolumeHeader& header, const std::string& raw_name) const override {
    if (!holds_floats_) return vgi_text(header, raw_name, {0, static_cast<double>(highest_level(header.type))});
    return vgi_text(header, raw_name, extremes_.rising_window());
  }

  bool holds_floats_ = false;
  Index extremes_offset_ = 0;
  std::mutex mutex_;  ///< guards the extremes, in memory and in the file
  FiniteExtremes extremes_;
};

bool is_vgi_file(const std::filesystem::path& path) {
  return lower_case(start_of_file(path, 64)).find("{volume1}") != std::string::npos;
}

ArrayVolume read_vgi_volume(const std::filesystem::path& path) { return parse_vgi(read_text_file(path), path); }

}  // namespace

VolumeFormat vgi_format() {
  return with_array_reading<read_vgi_volume>({.name = "VGI",
                                              .endings = {".vgi"},
                                              .make_writer = make_writer<VgiWriter>,
                                              .data_file = raw_file_of,
                                              .check_output = check_raw_file},
                                             is_vgi_file);
}

}  // namespace ctrecon
