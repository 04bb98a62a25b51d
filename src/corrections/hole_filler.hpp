#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "engine/streams.hpp"

namespace ctrecon {

/// Delivers another source's samples with their holes filled. A hole is a long run of zeros in a row, where the
/// views before and after it have a signal, as a lost network packet or a detector module that drops out leaves it.
/// The hole gets the linear interpolation of those views. Each row is judged on its own, so the result does not
/// depend on the box in which it is requested.
class HoleFiller final : public Source {
 public:
  HoleFiller(std::shared_ptr<const Source> frames, const Shape& shape, bool are_line_integrals);

  Storage storage() const override { return frames_->storage(); }
  void read(const Box& box, void* samples) const override;

  /// Returns the views in which a hole was filled so far, in ascending order.
  std::vector<Index> filled_views() const;
  /// Returns whether one of those holes goes on in views that lie too far from a good one to be filled.
  bool has_lasting_holes() const;
  /// Returns the least number of zeros that make a hole.
  Index shortest_hole() const { return shortest_hole_; }

 private:
  struct Hole;

  template <class Sample>
  void fill_view(const Box& band, Sample* samples) const;
  template <class Sample>
  void find_donors(std::vector<Hole>& holes, Index view, int side) const;
  template <class Sample>
  bool is_always_zero(Index row, Range columns) const;

  const std::shared_ptr<const Source> frames_;
  const Shape shape_;
  const Index shortest_hole_;
  const double least_signal_;
  /// This is true if a hole may reach the side of the detector. In line integrals, zeros there are air.
  const bool borders_have_signal_;

  /// For each [row, column], whether the pixel is zero throughout the scan. It is found when it is first needed.
  mutable std::vector<bool> always_zero_;
  mutable std::mutex always_zero_mutex_;
  mutable std::set<Index> filled_views_;
  mutable bool has_lasting_holes_ = false;
  mutable std::mutex filled_views_mutex_;
};

/// Fills the holes of frames that a device will transpose, and delivers them as they are stored. A hole runs across
/// the rotation axis, and so along a stored column. Only a view that may have one is transposed on the host.
class TransposedHoleFiller final : public Source {
 public:
  /// `filler` must read the transposed form of `frames`.
  TransposedHoleFiller(std::shared_ptr<const Source> frames, std::shared_ptr<const HoleFiller> filler)
      : frames_(std::move(frames)), filler_(std::move(filler)) {}

  Storage storage() const override { return frames_->storage(); }
  /// The box must have whole stored columns.
  void read(const Box& box, void* samples) const override;

 private:
  const std::shared_ptr<const Source> frames_;
  const std::shared_ptr<const HoleFiller> filler_;
};

}  // namespace ctrecon
