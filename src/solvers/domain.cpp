#include "solvers/domain.hpp"

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/footprints.hpp"
#include "geometry/grid_frame.hpp"
#include "geometry/regions.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"

namespace ctrecon::solvers {
namespace {

/// The number of fine voxels along x, y and z in a coarse one.
using Coarseness = Eigen::Array<Index, 3, 1>;

/// A box of the wanted grid's voxels, which may reach far beyond it.
struct Span {
  double count() const { return (end - begin).cast<double>().prod(); }
  Box box() const { return {{begin.x(), end.x()}, {begin.y(), end.y()}, {begin.z(), end.z()}}; }
  Span joined(const Span& other) const { return {begin.min(other.begin), end.max(other.end)}; }
  Span within(const Span& other) const { return {begin.max(other.begin), end.min(other.end)}; }
  /// Returns the coarse voxels that cover it. Coarse voxel 0 begins with fine voxel 0.
  Span coarsened(const Coarseness& by) const {
    return {(begin.cast<double>() / by.cast<double>()).floor().cast<Index>(),
            (end.cast<double>() / by.cast<double>()).ceil().cast<Index>()};
  }
  Span refined(const Coarseness& by) const { return {begin * by, end * by}; }
  Span from(const Span& origin) const { return {begin - origin.begin, end - origin.begin}; }

  Eigen::Array<Index, 3, 1> begin;
  Eigen::Array<Index, 3, 1> end;
};

Span span_of(const Box& box) {
  return {{box.x.begin, box.y.begin, box.z.begin}, {box.x.end, box.y.end, box.z.end}};
}

/// Returns the voxels that cover a box in mm. A tenth of a voxel does not call for another.
Span span_of(const Eigen::AlignedBox3d& box, const Grid& grid) {
  const auto index = [&](const Eigen::Vector3d& point) -> Eigen::Array3d {
    return ((point - grid.position(0, 0, 0)).array() / grid.voxel_size().array() + 0.5).max(-1e12).min(1e12);
  };
  return {(index(box.min()) + 0.1).floor().cast<Index>(), (index(box.max()) - 0.1).ceil().cast<Index>()};
}

/// Returns the grid of some coarse voxels.
Grid coarse_grid(const Grid& wanted, const Span& coarse, const Coarseness& by) {
  const Eigen::Vector3d size = wanted.voxel_size().array() * by.cast<double>();
  const Grid first_voxel({1, 1, 1}, size, wanted.position(0, 0, 0) + (size - wanted.voxel_size()) / 2);
  return part_of(first_voxel, coarse.box());
}

/// Returns how many voxels lie between two neighbouring rays along x, y and z.
Eigen::Array3d voxels_per_ray(const Geometry& geometry, const Grid& grid) {
  const Eigen::Array2d spacing = ray_spacing(geometry, grid);
  return Eigen::Array3d(spacing[0], spacing[0], spacing[1]) / grid.voxel_size().array();
}

/// Returns the least coarseness, from `least` on, at which the span has at most `most` voxels. The voxels grow
/// along the axes on which they are finest, compared with the rays.
Coarseness coarseness_for(const Span& span, Coarseness least, const Eigen::Array3d& per_ray, double most) {
  for (double rays = 1; span.coarsened(least).count() > most; rays *= 1.05)
    least = least.max((rays * per_ray + 1e-6).floor().cast<Index>());
  return least;
}

/// Returns the height of a level fan beam of one row, if the grid is one slice within that beam.
std::optional<double> plane_of_a_fan(const Geometry& scan, const Grid& grid) {
  const double plane = scan.views().front().detector_middle.z();
  const auto lies_in_the_plane = [&](const View& view) {
    const double source =
        is_parallel(scan.beam()) ? view.source.normalized().z() * view.row_step.norm() : view.source.z() - plane;
    return std::hypot(source, view.detector_middle.z() - plane,
                      view.column_step.z() * static_cast<double>(scan.columns())) <= 1e-3 * view.row_step.norm();
  };
  const bool is_a_fan =
      scan.rows() == 1 && grid.size().z() == 1 && std::ranges::all_of(scan.views(), lies_in_the_plane);
  const double reach = std::max(grid.voxel_size().z(), ray_spacing(scan, grid)[1]) / 2;
  return is_a_fan && std::abs(grid.center().z() - plane) <= reach ? std::optional(plane) : std::nullopt;
}

}  // namespace

Domain::Domain(const Geometry& scan, const Grid& wanted_grid, const Eigen::AlignedBox3d& object)
    : samples(whole(scan.shape())), geometry(scan), grid(wanted_grid), wanted(whole(wanted_grid.shape())) {
  if (object.isEmpty()) return;
  if (is_rotated(wanted_grid)) {
    *this = Domain(in_frame_of(wanted_grid, scan), unrotated(wanted_grid), object);
    geometry = samples == whole(scan.shape()) ? scan : part_of(scan, samples);
    grid = out_of_frame_of(wanted_grid, grid);
    if (surroundings) surroundings->grid = out_of_frame_of(wanted_grid, surroundings->grid);
    return;
  }
  // One row cannot tell slices apart, so its one slice is made as thick as the beam.
  if (const std::optional<double> plane = plane_of_a_fan(scan, wanted_grid)) {
    const double thickness = 2 * std::max(object.max().z() - *plane, *plane - object.min().z());
    grid = {grid.size(),
            {grid.voxel_size().x(), grid.voxel_size().y(), thickness},
            {grid.center().x(), grid.center().y(), *plane}};
  }
  cover(object, Geometry(geometry), Grid(grid));
}

void Domain::cover(const Eigen::AlignedBox3d& object, const Geometry& scan, const Grid& wanted_grid) {
  const Span asked = span_of(wanted);
  Span all = asked.joined(span_of(object, wanted_grid));
  const Eigen::Array3d per_ray = voxels_per_ray(scan, wanted_grid);
  // Voxels finer than the rays' spacing would add nothing to the surroundings.
  const Coarseness as_the_rays = (per_ray + 1e-6).floor().max(1).min(1e9).cast<Index>();
  // A problem of this size takes too little time and memory to be worth an approximation.
  const double small = (as_the_rays == 1).all() ? 0x1p24 : 0x1p21;
  const double affordable = std::max(2 * asked.count(), small);

  if (all.count() > affordable) {
    // The wanted voxels depend on the rays through them, and those on the voxels that they meet. The rays through
    // these voxels are kept too, which pins them down. The other rows and views are left out.
    const Coarseness by = coarseness_for(all, Coarseness::Ones(), per_ray, 0x1p33);
    const Span coarse = all.coarsened(by);
    const Grid lattice = coarse_grid(wanted_grid, coarse, by);
    const auto rows_through = [&](const Box& voxels) {
      const Box met = pixels_met(scan, lattice, voxels);
      return Box{samples.x, met.y, met.z};
    };
    const Box direct = rows_through(asked.coarsened(by).from(coarse).box());
    const Box kept = direct.empty() ? direct : rows_through(voxels_met(scan, direct, lattice));
    if (!kept.empty() && 4 * kept.count() <= 3 * samples.count()) {
      const Span met = span_of(voxels_met(scan, kept, lattice));
      all = asked.joined(Span{met.begin + coarse.begin, met.end + coarse.begin}.refined(by).within(all));
      samples = kept;
      geometry = part_of(scan, samples);
    }
  }

  // A volume as large as the whole scan at most doubles the memory that a solver needs anyway.
  const double most = std::max(affordable, static_cast<double>(whole(scan.shape()).count()));
  Span fine = all;
  if (all.count() > ((as_the_rays == 1).all() ? most : affordable)) {
    // The errors of the coarse voxels gather at the border of the fine grid, so that lies a little further out.
    const Coarseness by = coarseness_for(all, as_the_rays, per_ray, most);
    const Span coarse = all.coarsened(by);
    const Span near = asked.coarsened(by);
    const Coarseness margin = (24 / by).max(2).min(4);
    const Span covered = Span{near.begin - margin, near.end + margin}.within(coarse);
    if (covered.refined(by).count() > 16 * most) {
      throw InputError(
          format_message("the voxels are {:.0f} times finer than the rays' spacing, so even the few pixels around "
                         "the volume hold too "
                         "many of them; give a larger `voxel_size`",
                         per_ray.maxCoeff()));
    }
    if (covered.refined(by).count() < all.count()) {
      fine = covered.refined(by);
      surroundings = {coarse_grid(wanted_grid, coarse, by), covered.from(coarse).box()};
    }
  }
  if (fine.box() != wanted) grid = part_of(wanted_grid, fine.box());
  wanted = asked.from(fine).box();
}

Model model_for(const IterateOptions& options, const Geometry& geometry, const Grid& grid) {
  // The default grid's voxels match the rays' spacing to within this factor.
  constexpr double kSameSize = 1.05;
  const Model asked = options.projector.model;
  if (!options.auto_model || asked != Model::interpolated) return asked;
  // A tilted grid sees a rolled detector, whose fine resampling makes the footprints the slower model.
  constexpr double kCosineOfASmallTilt = 0.998;
  const bool is_tilted = std::abs(grid.axes()(2, 2)) < kCosineOfASmallTilt;
  const bool prefers_footprints = (options.solver.method == Method::pwls && !is_tilted) ||
                                  voxels_per_ray(geometry, grid).maxCoeff() > kSameSize;
  return prefers_footprints && !obstacle_to_footprints(geometry, grid) ? Model::footprint : asked;
}

void check_rays_meet_the_voxels(Model model, const Geometry& geometry, const Grid& grid,
                                const NoticeCallback& on_notice) {
  // Joseph's weights reach one voxel to either side of a ray.
  constexpr double kMostVoxelsPerRay = 1.9;
  const double per_ray = voxels_per_ray(geometry, grid).maxCoeff();
  if (model == Model::footprint || per_ray <= kMostVoxelsPerRay) return;
  warn(on_notice,
       format_message("the rays lie {:.2g} voxels apart, so the {} projector misses voxels and may leave "
                      "holes; use a larger `voxel_size`{}",
                      per_ray, name_of(model),
                      obstacle_to_footprints(geometry, grid) ? "" : with_option_names(" or `model=footprint`")));
}

}  // namespace ctrecon::solvers
