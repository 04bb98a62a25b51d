#pragma once

#include <array>
#include <vector>

#include "ctrecon/grid.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// One plane of a volume, thinned to a bounded size. Axes are 0, 1 and 2 for x, y and z.
struct Slice {
  /// Every `stride`-th voxel along one axis of the volume, from voxel 0.
  struct Axis {
    int axis = 0;
    Index stride = 1;
    Index count = 0;
  };

  Axis across{};
  Axis up{};
  int normal = 0;
  Index index = 0;              ///< of the plane, along `normal`
  std::vector<float> values{};  ///< [up, across]
};

/// Passes every box on to another sink, and keeps the three planes through the volume's middle.
/// Boxes are disjoint, so threads need no lock.
class MiddleSlices final : public Sink {
 public:
  MiddleSlices(const Grid& grid, Sink& next);

  const Grid& grid() const { return grid_; }
  /// Normal to z, y and x.
  const std::array<Slice, 3>& slices() const { return slices_; }

  Storage storage() const override;
  void write(const Box& box, const float* values) override;
  /// The same for a box that the other sink has already.
  void note(const Box& box, const float* values);

 private:
  Grid grid_;
  Sink& next_;
  std::array<Slice, 3> slices_;
};

}  // namespace ctrecon
