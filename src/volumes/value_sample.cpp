#include "volumes/value_sample.hpp"

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns the index of the voxel that stands for a stratum of `size` voxels. Fibonacci hashing moves it about
/// within the stratum, because a fixed place could follow one column or one plane of the volume.
Index sampled_voxel(Index stratum, Index size) {
  constexpr std::uint64_t kGoldenFraction = 0x9E3779B97F4A7C15;
  return stratum * size + static_cast<Index>((static_cast<std::uint64_t>(stratum) * kGoldenFraction) >> 16) % size;
}

}  // namespace

ValueSample::ValueSample(const Shape& shape)
    : all_(whole(shape)),
      stratum_(ceil_div(all_.count(), kMostSamples)),
      samples_(ceil_div(all_.count(), stratum_), std::numeric_limits<float>::quiet_NaN()) {}

void ValueSample::add(const Box& box, const float* values) {
  const FiniteExtremes found = finite_extremes(values, box.count());
  for (Index z = box.z.begin; z < box.z.end; ++z) {
    for (Index y = box.y.begin; y < box.y.end; ++y) {
      const Index first = all_.offset(box.x.begin, y, z);
      const Range line{first, first + box.x.size()};
      for (Index stratum = line.begin / stratum_; stratum * stratum_ < line.end; ++stratum) {
        if (const Index voxel = sampled_voxel(stratum, stratum_); line.contains(voxel))
          samples_[stratum] = values[box.offset(box.x.begin, y, z) + voxel - first];
      }
    }
  }
  const std::lock_guard lock(mutex_);
  extremes_.add(found);
}

double ValueSample::percentile(double percent) const {
  if (extremes_.least > extremes_.greatest) return 0;
  if (percent <= 0) return extremes_.least;
  if (percent >= 100) return extremes_.greatest;
  std::vector<float> finite = samples_;
  std::erase_if(finite, [](float value) { return !std::isfinite(value); });
  if (finite.empty()) finite = {extremes_.least, extremes_.greatest};
  const double rank = percent / 100 * static_cast<double>(finite.size() - 1);
  const auto below = finite.begin() + static_cast<Index>(rank);
  std::nth_element(finite.begin(), below, finite.end());
  const float above = below + 1 == finite.end() ? *below : *std::min_element(below + 1, finite.end());
  return std::lerp(double{*below}, double{above}, rank - std::floor(rank));
}

VoxelWindow ValueSample::window_for(const VoxelEncoding& encoding, const NoticeCallback& on_notice) const {
  VoxelWindow window = encoding.window.value_or(VoxelWindow{0, 100});
  if (!encoding.window || encoding.low_is_percentile) window.low = percentile(window.low);
  if (!encoding.window || encoding.high_is_percentile) window.high = percentile(window.high);
  if (window.low < window.high) return window;
  const VoxelWindow all = extremes_.rising_window();
  if (extremes_.least >= extremes_.greatest) return all;
  warn(on_notice,
       format_message(
           "`window` comes out as {:.6g},{:.6g}, which does not rise, so the window is the range "
           "of all values; each percentile needs its own %, and 'ctrecon convert' can apply another window",
           window.low, window.high));
  return all;
}

}  // namespace ctrecon
