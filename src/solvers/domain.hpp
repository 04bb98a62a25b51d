#pragma once

// A solver blames all the attenuation along a ray on the voxels of its grid. So it must solve on a grid that holds
// all of the object that the rays pass through, whatever grid the user wants to see.

#include <Eigen/Geometry>
#include <optional>

#include "base/box.hpp"
#include "ctrecon/solvers.hpp"

namespace ctrecon::solvers {

/// The samples and the voxels with which a job solves for a wanted grid.
struct Domain {
  /// A coarse grid around the fine one. It is solved first, and its part outside the fine grid is then projected
  /// and subtracted from the scan (Ziegler, Nielsen and Grass 2008).
  struct Surroundings {
    Grid grid;
    /// The coarse voxels that the fine grid covers.
    Box covered;
  };

  /// `object` is a box in mm, in the wanted grid's own frame, outside which the scan shows nothing. If it is empty,
  /// the domain is the wanted grid.
  Domain(const Geometry& scan, const Grid& wanted_grid, const Eigen::AlignedBox3d& object);

  /// The rows and views that are used, and their geometry.
  Box samples;
  Geometry geometry;
  /// The fine grid has the wanted voxels, which are this box of it.
  Grid grid;
  Box wanted;
  std::optional<Surroundings> surroundings;

 private:
  void cover(const Eigen::AlignedBox3d& object, const Geometry& scan, const Grid& wanted_grid);
};

/// Returns the model that the options ask for, or the one that suits the method and the voxels.
Model model_for(const IterateOptions& options, const Geometry& geometry, const Grid& grid);

/// Warns if a model that follows single rays would miss voxels of the grid.
void check_rays_meet_the_voxels(Model model, const Geometry& geometry, const Grid& grid,
                                const NoticeCallback& on_notice);

}  // namespace ctrecon::solvers
