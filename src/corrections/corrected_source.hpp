#pragma once

#include <map>
#include <mutex>

#include "base/stop_token.hpp"
#include "corrections/correction.hpp"
#include "ctrecon/run.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Delivers another source's samples as corrected float32 line integrals. The threads that read also correct. They
/// work on whole rows with a halo, so a value does not depend on the box in which it is requested.
class CorrectedSource final : public Source {
 public:
  /// `source` has the shape `unbinned`, and must outlive this object.
  CorrectedSource(const Source& source, const Shape& unbinned, Correction correction);

  const Shape& shape() const { return shape_; }
  Storage storage() const override;
  const float* gpu_array() const override { return source_.gpu_array(); }
  void read(const Box& box, void* samples) const override;

  /// Reads the given columns and rows of each listed view, on all cores. `take` receives the view's position in the
  /// list and its values, and may be called from any thread. `stop` is polled on the calling thread; if it asks to
  /// stop, the function throws Cancelled.
  void for_each_view(const std::vector<Index>& views, Range columns, Range rows, const StopToken& stop,
                     const std::function<void(Index position, const float* values)>& take) const;
  Array read_all(const StopToken& stop = {}) const;
  /// Returns how many of the samples read so far were NaN or infinite.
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
  mutable std::map<Index, std::vector<int>> non_finite_;  ///< The counts are kept by view and row.
};

/// Returns the indices of up to `count` views, spread evenly over the scan.
std::vector<Index> spread_views(Index views, Index count);

}  // namespace ctrecon
