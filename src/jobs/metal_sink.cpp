#include "jobs/metal_sink.hpp"

#include "fdk/mask.hpp"

namespace ctrecon {

Index MetalSink::piece_voxels() const {
  constexpr Index kMostVoxels = Index{1} << 17;
  return std::clamp(kMostVoxels, grid_.size().x(), grid_.size().x() * grid_.size().y());
}

Storage MetalSink::storage() const {
  Storage storage = next_.storage();
  storage.parallel = true;
  storage.host_bytes += kTransferThreads * piece_voxels() * kFloatBytes;
  return storage;
}

void MetalSink::write(const Box& box, const float* values) {
  if (intersection(box, near_).empty()) return next_.write(box, values);
  std::vector<float> sums;
  for (const Box& piece : contiguous_pieces(box, piece_voxels())) {
    const float* const without = values + box.offset(piece);
    if (intersection(piece, near_).empty()) {
      next_.write(piece, without);
      continue;
    }
    sums.assign(piece.count(), 0.0F);
    add_metal(model_, grid_, piece, sums.data());
    // The mask is slow to apply, and matters only if there is metal in a voxel that it may have cleared.
    const auto stays_clear = [air = units_.of(0)](float value, float metal) { return value != air || metal == 0; };
    if (!std::equal(without, without + piece.count(), sums.begin(), stays_clear))
      clear_outside(mask_, piece, sums.data());
    for (Index i = 0; i < piece.count(); ++i) sums[i] = without[i] + units_.factor * sums[i];
    next_.write(piece, sums.data());
  }
}

}  // namespace ctrecon
