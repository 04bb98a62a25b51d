// Turns a phantom into a volume of mean attenuations.

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/tasks.hpp"
#include "phantom/line_integrals.hpp"

namespace ctrecon {
namespace {

/// The lines through a row of voxels form a Fibonacci lattice, so no two of them share a y or a z.
constexpr int kLinesPerVoxel = 89;
constexpr int kLatticeStride = 55;

/// Sums the chords of many lines through one row of voxels, in units of a voxel's length.
class RowCoverage {
 public:
  explicit RowCoverage(Index voxels) : lines_gained_(voxels + 1), partial_chords_(voxels + 1) {}

  /// The ends are counted from the row's first face, and must lie within the row.
  void add_chord(double enter, double leave) {
    const auto first = static_cast<Index>(enter);
    const auto last = static_cast<Index>(leave);
    ++lines_gained_[first];
    --lines_gained_[last];
    partial_chords_[first] -= enter - static_cast<double>(first);
    partial_chords_[last] += leave - static_cast<double>(last);
    touched_ = hull(touched_, {first, last + 1});
  }

  /// Adds `weight` times each voxel's sum of chords to `row`, and clears the sums.
  void move_into(std::vector<double>& row, double weight) {
    int lines = 0;
    for (Index x = touched_.begin; x < touched_.end; ++x) {
      lines += std::exchange(lines_gained_[x], 0);
      const double chords = lines + std::exchange(partial_chords_[x], 0);
      if (x < std::ssize(row)) row[x] += weight * chords;
    }
    touched_ = {};
  }

 private:
  /// The running sum of these counts is exact, so a voxel outside every ellipsoid stays exactly 0.
  std::vector<int> lines_gained_;
  std::vector<double> partial_chords_;
  Range touched_;
};

/// Adds a body's chords through the row of voxels whose first face has its middle at `start`.
void cover_row(const PhantomBody& body, const Grid& grid, const Eigen::Vector3d& start, RowCoverage& coverage) {
  // In the frame in which the body is the unit sphere, the columns of `edges` are the edges of a voxel.
  const Eigen::Matrix3d edges = body.to_unit_sphere * grid.axes() * grid.voxel_size().asDiagonal();
  const Eigen::Vector3d middle = body.to_unit_sphere * (start - body.center);
  const Eigen::Vector3d along = edges.col(0);
  const double norm = along.squaredNorm();
  if (middle.cross(along).norm() / std::sqrt(norm) > 1 + (edges.col(1).norm() + edges.col(2).norm()) / 2) return;

  const auto offset = [](int index) { return (index % kLinesPerVoxel + 0.5) / kLinesPerVoxel - 0.5; };
  for (int line = 0; line < kLinesPerVoxel; ++line) {
    const Eigen::Vector3d point =
        middle + offset(line) * edges.col(1) + offset(line * kLatticeStride) * edges.col(2);
    const double radicand = norm - point.cross(along).squaredNorm();
    if (!(radicand > 0)) continue;
    const double enter = std::max((-point.dot(along) - std::sqrt(radicand)) / norm, 0.0);
    const double leave =
        std::min((-point.dot(along) + std::sqrt(radicand)) / norm, static_cast<double>(grid.size().x()));
    if (enter < leave) coverage.add_chord(enter, leave);
  }
}

}  // namespace

Array voxelize(const Phantom& phantom, const Grid& grid, const ProgressCallback& on_progress) {
  const std::vector<PhantomBody> bodies = bodies_of(phantom);
  const GridSize& size = grid.size();
  Array volume(grid.shape());
  run_tasks(size.z(), /*threads=*/size.z(), on_progress, [&](Index z) {
    RowCoverage coverage(size.x());
    std::vector<double> row(size.x());
    for (Index y = 0; y < size.y(); ++y) {
      const Eigen::Vector3d start = grid.position(0, y, z) - grid.axes().col(0) * grid.voxel_size().x() / 2;
      std::ranges::fill(row, 0);
      for (const PhantomBody& body : bodies) {
        cover_row(body, grid, start, coverage);
        coverage.move_into(row, body.attenuation / kLinesPerVoxel);
      }
      std::ranges::transform(row, &volume(z, y, 0), [](double mean) { return static_cast<float>(mean); });
    }
  });
  return volume;
}

}  // namespace ctrecon
