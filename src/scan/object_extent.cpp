#include "scan/object_extent.hpp"

#include "geometry/grid_frame.hpp"
#include "scan/silhouettes.hpp"

namespace ctrecon {

Eigen::AlignedBox3d object_extent(const CorrectedSource& line_integrals, const Geometry& geometry, const Grid& grid,
                                  const StopToken& stop) {
  constexpr double kCells = 64;
  const Silhouettes silhouettes(line_integrals, geometry, ScanAxis(geometry, grid.center()), stop);
  const Eigen::AlignedBox3d wanted = outline_of(grid);

  // The second round searches the box of the first with smaller cells.
  Eigen::AlignedBox3d region = silhouettes.region();
  Eigen::AlignedBox3d found = in_frame_of(grid, region);
  for (int round = 0; round < 2 && !region.isEmpty() && !wanted.contains(found); ++round) {
    const Eigen::Array3d sizes = region.sizes();
    const Eigen::Array3i counts = (kCells * (sizes / sizes.head<2>().maxCoeff()).max(1).min(8)).ceil().cast<int>();
    const Eigen::Array3d sides = sizes / counts.cast<double>();
    std::vector<Eigen::AlignedBox3d> by_layer(counts.z());
    std::vector<Eigen::AlignedBox3d> found_by_layer(counts.z());
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < counts.z(); ++k) {
      for (int i = 0; i < counts.x() * counts.y(); ++i) {
        const Eigen::Array3i cell(i % counts.x(), i / counts.x(), k);
        const Eigen::Vector3d corner = region.min().array() + cell.cast<double>() * sides;
        const Eigen::AlignedBox3d box(corner, corner + sides.matrix());
        const Eigen::AlignedBox3d turned = in_frame_of(grid, box);
        const bool adds_nothing = by_layer[k].contains(box) && found_by_layer[k].contains(turned);
        if (adds_nothing || !silhouettes.may_hold_object(box.center(), sides, silhouettes.faintest())) continue;
        by_layer[k].extend(box);
        found_by_layer[k].extend(turned);
      }
    }
    region.setEmpty();
    for (const Eigen::AlignedBox3d& box : by_layer) region.extend(box);
    found.setEmpty();
    for (const Eigen::AlignedBox3d& box : found_by_layer) found.extend(box);
  }
  return region.isEmpty() ? wanted : wanted.merged(found);
}

}  // namespace ctrecon
