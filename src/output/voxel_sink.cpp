#include "output/voxel_sink.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"
#include "options/messages.hpp"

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
    if (!spans_enough_levels_) note_extremes(values + box.offset(piece), piece.count());
    clipped_ += encode(values + box.offset(piece), piece.count(), window_, type_, levels.data());
    recorder_.write(piece, levels.data());
  }
}

void VoxelSink::note_extremes(const float* values, Index count) {
  const FiniteExtremes found = finite_extremes(values, count);
  const std::lock_guard lock(mutex_);
  noted_voxels_ += count;
  extremes_.add(found);
  const auto in_window = [&](double value) { return std::clamp(value, window_.low, window_.high); };
  const double enough = std::max(step_of(window_, type_), (window_.high - window_.low) / 1000);
  if (in_window(extremes_.greatest) - in_window(extremes_.least) >= enough) spans_enough_levels_ = true;
}

void VoxelSink::warn_of_unused_levels(Index voxels, const NoticeCallback& on_notice) const {
  if (spans_enough_levels_ || noted_voxels_ < voxels || !(extremes_.least < extremes_.greatest)) return;
  warn(on_notice,
       format_message(
           "the values reach from {:.4g} to {:.4g}, so the window from {:.4g} to {:.4g} leaves the volume "
           "almost blank; give `window` in the volume's units, or in percentiles as in 0.1%,99.9%",
           extremes_.least, extremes_.greatest, window_.low, window_.high));
}

void VoxelSink::notify_of_clipping(const NoticeCallback& on_notice) const {
  if (clipped_ == 0) return;
  notify(on_notice, fmt::format("{} voxels of this run lie outside the window, and are stored as 0 or {}",
                                clipped_.load(), highest_level(type_)));
}

std::vector<float> VoxelSink::read(const SliceFile& file, const Box& box, float air) const {
  std::vector<float> values(box.count());
  if (!needs_window(type_)) {
    file.read(box, values.data());
    return values;
  }
  std::vector<std::byte> levels(box.count() * voxel_bytes(type_));
  file.read(box, levels.data());
  decode(levels.data(), box.count(), window_, type_, values.data());
  // Masked voxels had exactly the value of air before rounding, and the preview recognizes them by it.
  const double half_a_step = step_of(window_, type_) / 2;
  std::ranges::replace_if(
      values, [&](float value) { return std::abs(value - air) <= half_a_step; }, air);
  return values;
}

}  // namespace ctrecon
