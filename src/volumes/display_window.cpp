#include "volumes/display_window.hpp"

#include "volumes/value_sample.hpp"

namespace ctrecon {

DisplaySamples::DisplaySamples(const ZarrArray& volume, const Box& chunk, const void* voxels) {
  constexpr Index kSamples = Index{1} << 18;
  // An odd stride cannot follow one column of a chunk.
  const Index stride = ceil_div(whole(volume.shape).count(), kSamples) | 1;
  const Index count = chunk.count();
  with_sample_type(sample_type_of(volume.type), [&]<class Voxel>(Voxel /*zero*/) {
    for (Index i = stride / 2 % count; i < count; i += stride)
      values_.push_back(static_cast<float>(static_cast<const Voxel*>(voxels)[i]));
  });
  if (needs_window(volume.type)) return;
  extremes_ = finite_extremes(static_cast<const float*>(voxels), count);
}

DisplaySamples::DisplaySamples(const PosixFile& file) {
  file.read(0, sizeof extremes_, &extremes_);
  values_.resize((file.size() - sizeof extremes_) / kFloatBytes);
  file.read(sizeof extremes_, std::ssize(values_) * kFloatBytes, values_.data());
}

void DisplaySamples::add(const DisplaySamples& other) {
  values_.insert(values_.end(), other.values_.begin(), other.values_.end());
  extremes_.add(other.extremes_);
}

void DisplaySamples::write(const PosixFile& file) const {
  const Index bytes = std::ssize(values_) * kFloatBytes;
  file.write(0, sizeof extremes_, &extremes_);
  file.write(sizeof extremes_, bytes, values_.data());
  file.resize(Index{sizeof extremes_} + bytes);
  file.check_written();
}

DisplayWindow DisplaySamples::window(VoxelType type) const {
  const VoxelWindow limits =
      needs_window(type) ? VoxelWindow{0, static_cast<double>(highest_level(type))} : extremes_.rising_window();

  const Shape shape{1, 1, std::ssize(values_)};
  ValueSample sample(shape);
  sample.add(whole(shape), values_.data());
  const VoxelWindow shown{sample.percentile(0.1), sample.percentile(99.9)};
  return {shown.low < shown.high ? shown : limits, limits};
}

}  // namespace ctrecon
