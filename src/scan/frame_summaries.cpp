#include "scan/frame_summaries.hpp"

#include <atomic>
#include <cmath>
#include <span>
#include <string_view>

#include "base/thread_pool.hpp"
#include "corrections/corrected_source.hpp"
#include "corrections/median.hpp"
#include "corrections/reduction.hpp"
#include "engine/read_blocks.hpp"

namespace ctrecon {
namespace {

/// The views are sampled with about this many samples in all, but with at least three rows each.
constexpr Index kSurveySamples = Index{1} << 22;

template <class Sample>
FrameSummary summary_of(std::span<const Sample> samples) {
  double sum = 0;
  Index zeros = 0;
  Index finite = 0;
#pragma omp simd reduction(+ : sum, zeros, finite)
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const bool is_finite = std::isfinite(samples[i]);
    sum += is_finite ? static_cast<double>(samples[i]) : 0;
    zeros += samples[i] == 0 ? 1 : 0;
    finite += is_finite ? 1 : 0;
  }
  const auto count = static_cast<double>(samples.size());
  FrameSummary summary{
      .mean = sum / static_cast<double>(std::max<Index>(finite, 1)),
      .zeros = static_cast<double>(zeros) / count,
      .non_finite = 1 - static_cast<double>(finite) / count,
      .hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(samples.data()), samples.size_bytes()})};

  // Steps of the golden ratio spread the probes evenly, whatever the length of a row.
  constexpr int kProbes = 256;
  std::vector<Sample> probes;
  for (std::uint32_t i = 0, place = 0; i < kProbes; ++i, place += 0x9e3779b9) {
    if (const Sample probe = samples[place * samples.size() >> 32]; std::isfinite(probe)) probes.push_back(probe);
  }
  if (probes.empty()) return summary;
  const Index tail = std::ssize(probes) / 100;
  std::nth_element(probes.begin(), probes.begin() + tail, probes.end());
  summary.low = probes[tail];
  std::nth_element(probes.begin(), probes.end() - 1 - tail, probes.end());
  summary.high = probes.end()[-1 - tail];
  return summary;
}

/// Returns the frames that must be decoded, or nothing if the compressed sizes are not known. A dark or blank frame
/// compresses far better than its neighbours, and a frozen one has exactly the size of the frame before it.
std::optional<std::vector<Range>> frames_that_stand_out(const Frames& frames) {
  constexpr Index kSpreadFrames = 16;
  const Index count = frames.shape()[0];
  std::vector<float> steps;
  for (Index frame = 0, previous = 0; frame < count; ++frame) {
    const Index bytes = frames.compressed_bytes(frame).value_or(0);
    if (bytes <= 0) return std::nullopt;
    if (frame > 0) steps.push_back(static_cast<float>(std::abs(bytes - previous)) / static_cast<float>(previous));
    previous = bytes;
  }
  if (steps.empty()) return std::nullopt;
  std::vector<float> sorted = steps;
  const float usual_limit = std::max(0.01F, 5 * median(sorted));
  std::vector<bool> is_wanted(count);
  is_wanted.front() = is_wanted.back() = true;
  for (const Index frame : spread_views(count, kSpreadFrames)) is_wanted[frame] = true;
  for (Index frame = 1; frame < count; ++frame) {
    if (steps[frame - 1] == 0 || steps[frame - 1] > usual_limit) is_wanted[frame - 1] = is_wanted[frame] = true;
  }
  std::vector<Range> wanted;
  for (Index frame = 0; frame < count; ++frame) {
    if (is_wanted[frame]) wanted.push_back({frame, frame + 1});
  }
  return wanted;
}

/// Fills in the summaries of the frames between two that were read.
void interpolate_between(std::vector<FrameSummary>& summaries, Index before, Index after) {
  for (Index frame = before + 1; frame < after; ++frame) {
    const double way = static_cast<double>(frame - before) / static_cast<double>(after - before);
    for (const auto member : {&FrameSummary::mean, &FrameSummary::low, &FrameSummary::high, &FrameSummary::zeros,
                              &FrameSummary::non_finite})
      summaries[frame].*member = std::lerp(summaries[before].*member, summaries[after].*member, way);
  }
}

}  // namespace

FrameSampler::FrameSampler(const Frames& views, Index host_memory, StopToken stop)
    : host_memory_(host_memory), stop_(std::move(stop)) {
  const auto [count, rows, columns] = views.shape();
  const Index sampled_rows = std::max<Index>(kSurveySamples / (count * columns), 3);
  samples_all_rows_ = sampled_rows >= rows;
  // Each further band of a compressed stack would decode more chunks, or the same chunks again.
  const Index bands = samples_all_rows_ || views.storage().decoded_chunk ? 1 : 3;
  const Index height = std::min(sampled_rows, rows) / bands;
  for (Index band = 0; band < bands; ++band) {
    const Index first = (2 * band + 1) * (rows - height) / (2 * bands);
    bands_.push_back({first, first + height});
  }
}

std::vector<FrameSummary> FrameSampler::summarize(const Frames& frames) const {
  constexpr Index kFramesPerRead = 16;
  const Storage storage = frames.storage();
  const Box all = whole(frames.shape());
  const Index band_samples = bands_.front().size() * all.x.size();
  const Index frame_samples = std::ssize(bands_) * band_samples;
  const Index depth = storage.decoded_chunk ? (*storage.decoded_chunk)[0] : kFramesPerRead;
  const Index group_size = std::clamp<Index>(kSurveySamples / frame_samples, 1, depth);
  const std::vector<Range> groups =
      (samples_all_rows_ ? std::nullopt : frames_that_stand_out(frames)).value_or(cut(all.z, group_size));

  std::vector<FrameSummary> summaries(all.z.size());
  const Index thread_bytes = storage.thread_bytes + 2 * group_size * frame_samples * size_of(storage.type);
  const Index threads = storage.parallel ? threads_within(host_memory_ - storage.host_bytes, thread_bytes) : 1;
  std::atomic<Index> next = 0;
  ThreadPool(threads - 1).for_each(threads, [&](Index thread) {
    with_sample_type(storage.type, [&]<class Sample>(Sample) {
      std::vector<Sample> band;
      std::vector<Sample> by_frame;
      for (Index i = next++; i < std::ssize(groups); i = next++) {
        if (thread == 0 && stop_.stop_requested()) {
          next = std::ssize(groups);
          throw Cancelled("stopped while reading");
        }
        const Range group = groups[i];
        band.resize(group.size() * band_samples);
        by_frame.resize(group.size() * frame_samples);
        for (Index b = 0; b < std::ssize(bands_); ++b) {
          frames.read({all.x, bands_[b], group}, band.data());
          for (Index z = 0; z < group.size(); ++z)
            std::copy_n(&band[z * band_samples], band_samples, &by_frame[z * frame_samples + b * band_samples]);
        }
        for (Index z = 0; z < group.size(); ++z)
          summaries[group.begin + z] =
              summary_of(std::span<const Sample>(&by_frame[z * frame_samples], frame_samples));
      }
    });
  });
  for (std::size_t i = 1; i < groups.size(); ++i)
    interpolate_between(summaries, groups[i - 1].end - 1, groups[i].begin);
  return summaries;
}

double FrameSampler::changed_samples(const Frames& frames, Index one, Index other) const {
  stop_.throw_if_requested("stopped while reading");
  const Box all = whole(frames.shape());
  Index changed = 0;
  with_sample_type(frames.storage().type, [&]<class Sample>(Sample) {
    for (const Box& block : blocks_to_read(frames, {all.x, all.y, {0, 1}})) {
      std::vector<Sample> first(block.count());
      std::vector<Sample> second(block.count());
      frames.read({block.x, block.y, {one, one + 1}}, first.data());
      frames.read({block.x, block.y, {other, other + 1}}, second.data());
      for (Index i = 0; i < block.count(); ++i) changed += std::islessgreater(first[i], second[i]) ? 1 : 0;
    }
  });
  return static_cast<double>(changed) / static_cast<double>(all.x.size() * all.y.size());
}

}  // namespace ctrecon
