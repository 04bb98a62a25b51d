#include "output/voxel_sink.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"

namespace ctrecon {

Storage VoxelSink::storage() const {
  // The kernel lets only one thread at a time write to a file. More threads help only with many files, or to share
  // the conversion to integers.
  const bool converts = needs_window(type_);
  return {.parallel = !is_one_file_ || converts,
          .host_bytes = recorder_.file().host_bytes() +
                        (converts ? kTransferThreads * kChunkVoxels * voxel_bytes(type_) : 0)};
}

void VoxelSink::write(const Box& box, const float* values) {
  if (!needs_window(type_)) return recorder_.write(box, values);
  std::vector<std::byte> levels;
  for (const Box& piece : contiguous_pieces(box, std::max(kChunkVoxels, box.x.size()))) {
    levels.resize(piece.count() * voxel_bytes(type_));
    clipped_ += encode(values + box.offset(piece), piece.count(), window_, type_, levels.data());
    recorder_.write(piece, levels.data());
  }
}

void VoxelSink::notify_of_clipping(const NoticeCallback& on_notice) const {
  if (clipped_ == 0) return;
  notify(on_notice, fmt::format("{} voxels lie outside the window, and are stored as 0 or {}", clipped_.load(),
                                highest_level(type_)));
}

std::vector<float> VoxelSink::read(const SliceFile& file, const Box& box) const {
  std::vector<float> values(box.count());
  if (!needs_window(type_)) {
    file.read(box, values.data());
    return values;
  }
  std::vector<std::byte> levels(box.count() * voxel_bytes(type_));
  file.read(box, levels.data());
  decode(levels.data(), box.count(), window_, type_, values.data());
  // Masked voxels were exactly 0 before rounding, and the preview recognizes them by that value.
  std::ranges::replace_if(
      values, [half_a_step = step_of(window_, type_) / 2](float value) { return std::abs(value) <= half_a_step; },
      0.0F);
  return values;
}

}  // namespace ctrecon
