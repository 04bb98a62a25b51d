#pragma once

// Continues a reduced copy beyond its first and last row, for the coarse reconstructions of the estimates.

#include <algorithm>
#include <cmath>

#include "engine/streams.hpp"
#include "geometry/beam.hpp"
#include "geometry/coverage.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {

/// Returns the number of rows that must be added at either end of the detector, so that every view sees all voxels
/// of the field of view. Without them, the cones at its ends would come out too light.
inline Index rows_to_repeat(const Geometry& geometry) {
  if (is_parallel(geometry.beam()) || geometry.rows() == 1) return 1;
  const Geometry about_z = Trajectory(geometry).geometry;
  const double radius = Coverage(about_z).field_of_view_radius() / about_z.views().front().source.head<2>().norm();
  const double nearness = std::min(radius, 0.5);
  return 1 + static_cast<Index>(std::ceil(static_cast<double>(geometry.rows()) / 2 * nearness / (1 - nearness)));
}

/// Delivers line integrals with their first and last row repeated.
class RepeatedRows final : public Source {
 public:
  RepeatedRows(const Array& line_integrals, Index repeats) : line_integrals_(line_integrals), repeats_(repeats) {}

  Storage storage() const override { return {.parallel = true, .in_memory = true}; }
  void read(const Box& box, void* samples) const override {
    const Box all = whole(line_integrals_.shape());
    for (const Box& row : contiguous_pieces(box, box.x.size())) {
      const Index from = std::clamp<Index>(row.y.begin - repeats_, 0, all.y.end - 1);
      std::copy_n(line_integrals_.data() + all.offset(box.x.begin, from, row.z.begin), box.x.size(),
                  static_cast<float*>(samples) + box.offset(row));
    }
  }

 private:
  const Array& line_integrals_;
  Index repeats_;
};

}  // namespace ctrecon
