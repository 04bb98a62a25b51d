#pragma once

#include <memory>

#include "base/host_limits.hpp"
#include "base/stop_token.hpp"
#include "corrections/stages/host_stages.hpp"
#include "ctrecon/run.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Delivers another source's samples as float32, after a list of stages has run on the thread that reads them. It
/// serves the passes that use no device list: the estimates, `convert`, and reading into host memory.
class CorrectedSource final : public Source {
 public:
  /// `source` must outlive this object. for_each_view() takes fewer threads and views at once if it would need more
  /// than `host_memory` bytes.
  CorrectedSource(const Source& source, std::shared_ptr<const StageList> stages, Index host_memory = kUnlimited);
  /// Makes a source that only converts the samples.
  CorrectedSource(const Source& source, const Shape& shape);

  const Shape& shape() const { return stages_->shape(); }
  Storage storage() const override;
  void read(const Box& box, void* samples) const override;
  /// Returns the shape of the blocks that are read at once. For a compressed source they are whole chunks, because
  /// each chunk would otherwise be decoded many times.
  const Shape& block() const { return block_; }

  /// Keeps one thread's buffers from read to read.
  class Reading {
   public:
    explicit Reading(const CorrectedSource& source);
    void read(const Box& box, float* values);

   private:
    const CorrectedSource& source_;
    HostStages stages_;
    std::vector<std::byte> stored_;
  };

  /// Reads the given columns and rows of each listed view, on all cores. `take` receives the view's position in the
  /// list and its values, and may be called from any thread. `stop` is polled on the calling thread; if it asks to
  /// stop, the function throws Cancelled.
  void for_each_view(const std::vector<Index>& views, Range columns, Range rows, const StopToken& stop,
                     const std::function<void(Index position, const float* values)>& take) const;
  Array read_all(const StopToken& stop = {}) const;
  Index host_memory() const { return host_memory_; }
  /// Tells the user of the bad samples among those that were read so far. No thread may be reading.
  void notify_of_bad_samples(const NoticeCallback& on_notice) const;

 private:
  const Source& source_;
  const Storage stored_;
  const std::shared_ptr<const StageList> stages_;
  const Shape block_;
  const Index host_memory_;
  mutable std::vector<Index> counts_;
};

}  // namespace ctrecon
