#pragma once

#include <map>
#include <mutex>

#include "base/stop_token.hpp"
#include "corrections/correction.hpp"
#include "ctrecon/run.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Another source's samples as corrected float32 line integrals. The threads that read do the work, on whole rows
/// with a halo, so a value does not depend on the box that it is asked for in.
class CorrectedSource final : public Source {
 public:
  /// `source` has the shape `unbinned`, and must outlive it.
  CorrectedSource(const Source& source, const Shape& unbinned, Correction correction);

  const Shape& shape() const { return shape_; }
  Storage storage() const override;
  const float* gpu_array() const override { return source_.gpu_array(); }
  void read(const Box& box, void* samples) const override;

  /// The same on all cores, for these views of a box. `take` gets each view's position in the list and its values,
  /// from any thread. `stop` is asked on the calling thread, and may stop it with Cancelled.
  void for_each_view(const std::vector<Index>& views, Range columns, Range rows, const StopToken& stop,
                     const std::function<void(Index position, const float* values)>& take) const;
  Array read_all(const StopToken& stop = {}) const;
  /// Of those read so far.
  Index non_finite_samples() const;

 private:
  struct Image;

  Shape block() const;
  Range rows_to_read(Range rows) const;
  template <class Sample>
  Image line_integrals(const Sample* samples, Range rows_read, Range rows, Index view) const;
  void finish(Image image, const Box& band, float* values) const;

  const Source& source_;
  const Storage stored_;
  const Shape unbinned_;
  const Correction correction_;
  const Shape shape_;
  mutable std::mutex mutex_;
  mutable std::map<Index, std::vector<int>> non_finite_;  ///< by view, then row
};

/// Up to `count` views, spread evenly.
std::vector<Index> spread_views(Index views, Index count);

}  // namespace ctrecon
