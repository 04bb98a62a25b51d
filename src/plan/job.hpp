#pragma once

#include "geometry/rays.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

/// All that the plan knows about a backprojection.
struct Job {
  Rays rays;
  /// Only voxels within it are computed.
  Cylinder mask{};
  /// A filtered row may reach past the detector's short side.
  Range filtered_columns{};
  Index fft_length = 0;
  bool has_flat_images = false;
  Storage source{};
  Storage sink{};

  Index views() const { return rays.scan.z.size(); }
  Index columns() const { return rays.scan.x.size(); }
  double updates(const Box& voxels) const {
    return static_cast<double>(voxels.count()) * static_cast<double>(views());
  }
};

/// The unit that is scheduled. It owns its voxels, meets every view and is written once, so it can be retried or
/// moved without adding twice.
struct Part {
  Box voxels;
  /// The detector rows that it reads. Empty if no ray reaches it or it is all masked.
  Range rows;
  /// The most filtered columns that it needs from one view.
  Index columns = 0;
};

Part part_of(const Job& job, const Box& voxels);

/// Where a window of `size` starts that holds `wanted` and lies within `available`. A window thus ends exactly
/// where the data does if `wanted` does, so that zeros beyond the window's border are the right values.
constexpr Index window_start(Range wanted, Index size, Range available) {
  return std::min(wanted.begin, available.end - size);
}

}  // namespace ctrecon
