#include "output/voxel_sink.hpp"

#include <cmath>
#include <cstdint>

namespace ctrecon {

Storage VoxelSink::storage() const {
  // The kernel lets only one thread at a time write to a file. More threads help only with many files, or to share
  // the conversion to uint16.
  const bool converts = needs_window(type_);
  return {.parallel = !is_one_file_ || converts,
          .host_bytes = converts ? kTransferThreads * kChunkVoxels * voxel_bytes(type_) : 0};
}

void VoxelSink::write(const Box& box, const float* values) {
  switch (type_) {
    case VoxelType::float32: return recorder_.write(box, values);
    case VoxelType::uint16: return write_uint16(box, values);
  }
}

void VoxelSink::write_uint16(const Box& box, const float* values) {
  const double low = window_.low;
  const double steps_per_unit = 1 / step_of(window_);
  std::vector<std::uint16_t> voxels;
  for (const Box& piece : contiguous_pieces(box, std::max(kChunkVoxels, box.x.size()))) {
    voxels.resize(piece.count());
    const float* const first = values + box.offset(piece);
    Index clipped = 0;
    for (std::size_t i = 0; i < voxels.size(); ++i) {
      const double level = (first[i] - low) * steps_per_unit + 0.5;
      clipped += level >= 0 && level < kLargestUint16 + 1 ? 0 : 1;
      voxels[i] = static_cast<std::uint16_t>(level > 0 ? std::min(level, kLargestUint16) : 0);
    }
    clipped_ += clipped;
    recorder_.write(piece, voxels.data());
  }
}

std::vector<float> VoxelSink::read(const SliceFile& file, const Box& box) const {
  std::vector<float> values(box.count());
  switch (type_) {
    case VoxelType::float32: file.read(box, values.data()); break;
    case VoxelType::uint16: read_uint16(file, box, values); break;
  }
  return values;
}

void VoxelSink::read_uint16(const SliceFile& file, const Box& box, std::vector<float>& values) const {
  std::vector<std::uint16_t> voxels(box.count());
  file.read(box, voxels.data());
  decode(voxels, window_, values.data());
  // Masked voxels were exactly 0 before rounding, and the preview recognizes them by that value.
  std::ranges::replace_if(
      values, [half_a_step = step_of(window_) / 2](float value) { return std::abs(value) <= half_a_step; }, 0.0F);
}

}  // namespace ctrecon
