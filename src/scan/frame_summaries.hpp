#pragma once

// Reduces each frame of a stack to a few numbers, from a sample of its rows. The sample depends only on the files,
// so every shard and every resumed run of a job gets the same numbers.

#include <optional>
#include <vector>

#include "base/stop_token.hpp"
#include "files/frames.hpp"

namespace ctrecon {

/// The statistics of the finite samples in the sampled rows of one frame, in the units of the file.
struct FrameSummary {
  double mean = 0;
  /// The 1st and the 99th percentile.
  double low = 0;
  double high = 0;
  /// The fractions of the samples that are exactly 0, and that are NaN or infinite.
  double zeros = 0;
  double non_finite = 0;
  /// A hash of the sampled rows. A frame that was not read has none, and its statistics are interpolated.
  std::optional<std::size_t> hash{};
};

class FrameSampler {
 public:
  /// Chooses the rows that are sampled in `views`, and in the flats and darks that belong to them. The reading
  /// takes about `host_memory` bytes at most.
  FrameSampler(const Frames& views, Index host_memory, StopToken stop);

  /// Returns a summary for each frame. Decoding a large stack that is compressed frame by frame would take as long
  /// as the job, so only the frames whose compressed size stands out are read there, and a few others.
  std::vector<FrameSummary> summarize(const Frames& frames) const;
  /// Returns the fraction of the samples, in all rows, that differ between two frames.
  double changed_samples(const Frames& frames, Index one, Index other) const;

 private:
  std::vector<Range> bands_;
  bool samples_all_rows_;
  Index host_memory_;
  StopToken stop_;
};

}  // namespace ctrecon
