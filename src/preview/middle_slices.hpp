#pragma once

#include <array>
#include <vector>

#include "ctrecon/grid.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// One plane of a volume, subsampled to at most 1024 samples a side. Axes are numbered 0, 1 and 2 for x, y and z.
struct Slice {
  /// The `count` samples along one axis of the volume, which are every `stride`-th voxel from voxel 0.
  struct Axis {
    int axis = 0;
    Index stride = 1;
    Index count = 0;
  };

  Axis across{};
  Axis up{};
  int normal = 0;
  Index index = 0;              ///< the plane's voxel index along `normal`
  std::vector<float> values{};  ///< indexed as [up, across]
};

/// Passes every box on to any further sink, and copies out the three planes through the volume's middle for the
/// preview. The boxes are disjoint, so the writing threads need no lock.
class MiddleSlices final : public Sink {
 public:
  explicit MiddleSlices(const Grid& grid);
  MiddleSlices(const Grid& grid, Sink& next) : MiddleSlices(grid) { next_ = &next; }

  const Grid& grid() const { return grid_; }
  /// Returns the planes normal to z, y and x, in that order.
  const std::array<Slice, 3>& slices() const { return slices_; }

  Storage storage() const override;
  void write(const Box& box, const float* values) override;
  /// Copies from a box without passing it on. It is for the slices that an earlier run has already written.
  void sample(const Box& box, const float* values);

 private:
  Grid grid_;
  Sink* next_ = nullptr;
  std::array<Slice, 3> slices_;
};

}  // namespace ctrecon
