#include "reference/projectors.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "reference/footprints.hpp"

namespace ctrecon::reference {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;
using Visit = std::function<void(const GridSize& voxel, double weight)>;
using Voxels = Eigen::AlignedBox<Index, 3>;

/// A pixel's ray: origin + t direction for t >= start, in voxel indices. t is in mm.
struct Line {
  Line(const ReferenceOperator& op, const Voxel& pixel) {
    const View& view = op.geometry.views()[pixel.z];
    const auto from_middle = [](Index i, Index count) { return static_cast<double>(2 * i + 1 - count) / 2; };
    const Vector3d at = view.detector_middle + from_middle(pixel.x, op.geometry.columns()) * view.column_step +
                        from_middle(pixel.y, op.geometry.rows()) * view.row_step;
    const bool parallel = op.geometry.beam() == Beam::parallel;
    origin = ((parallel ? at : view.source) - op.grid.position(0, 0, 0)).cwiseQuotient(op.grid.voxel_size());
    direction = (parallel ? view.source : at - view.source).normalized().cwiseQuotient(op.grid.voxel_size());
    // The computed cosine of 90 degrees is not exactly 0, so tiny components are set to 0.
    for (double& component : direction) component = std::abs(component) < 1e-12 * direction.norm() ? 0 : component;
    start = parallel ? -HUGE_VAL : 0;
  }
  double time_at(int axis, double index) const { return (index - origin[axis]) / direction[axis]; }

  Vector3d origin;
  Vector3d direction;
  double start;
};

/// Siddon's method (1985). It sorts the ray's crossings of all voxel faces, and gives the length between two
/// crossings to the voxel that contains their midpoint.
void trace_lengths(const Line& line, const Voxels& within, const Visit& visit) {
  std::vector<double> times;
  for (int axis = 0; axis < 3; ++axis) {
    for (Index face = within.min()[axis]; face <= within.max()[axis] + 1 && line.direction[axis] != 0; ++face) {
      times.push_back(std::max(line.time_at(axis, static_cast<double>(face) - 0.5), line.start));
    }
  }
  std::ranges::sort(times);
  for (std::size_t i = 1; i < times.size(); ++i) {
    const Vector3d middle = line.origin + (times[i - 1] + times[i]) / 2 * line.direction;
    // A ray that lies in a face belongs to the voxel with the higher index.
    const GridSize voxel = (middle.array() + 0.5 + 1e-10).floor().cast<Index>();
    if (within.contains(voxel)) visit(voxel, times[i] - times[i - 1]);
  }
}

/// Joseph's method (1982). It interpolates bilinearly in each slice across the ray's main axis, and weights each
/// sample by the ray's length in that slice.
void trace_samples(const Line& line, const Voxels& within, const Visit& visit) {
  int main = 0;
  for (const int axis : {1, 2}) {
    if (std::abs(line.direction[axis]) > (1 + 1e-9) * std::abs(line.direction[main])) main = axis;
  }
  const double thickness = 1 / std::abs(line.direction[main]);
  for (Index slice = within.min()[main]; slice <= within.max()[main]; ++slice) {
    const double time = line.time_at(main, static_cast<double>(slice));
    const double length = std::clamp(time + thickness / 2 - line.start, 0.0, thickness);
    Vector3d point = line.origin + time * line.direction;
    point[main] = static_cast<double>(slice);
    for (int corner = 0; corner < 8; ++corner) {
      const GridSize voxel =
          point.array().floor().cast<Index>().matrix() + GridSize(corner & 1, corner >> 1 & 1, corner >> 2);
      if (within.contains(voxel)) visit(voxel, length * (1 - (voxel.cast<double>() - point).array().abs()).prod());
    }
  }
}

double ray_sum(const ReferenceOperator& op, const Voxel& pixel, const Voxels& within, const Samples& volume) {
  double sum = 0;
  const Visit add = [&](const GridSize& at, double weight) { sum += weight * volume(at.z(), at.y(), at.x()); };
  switch (op.model) {
    case Model::interpolated: trace_samples(Line(op, pixel), within, add); break;
    case Model::siddon: trace_lengths(Line(op, pixel), within, add); break;
    case Model::footprint: break;  // See FootprintReference.
  }
  return sum;
}

/// Returns where a point projects onto the detector, as (column, row), and its depth divided by the detector's
/// depth.
std::pair<Vector2d, double> project_point(const Geometry& geometry, const View& view, const Vector3d& point) {
  const bool parallel = geometry.beam() == Beam::parallel;
  Eigen::Matrix3d frame;
  frame << view.column_step, view.row_step, parallel ? view.source : Vector3d(view.detector_middle - view.source);
  const Vector3d solved = frame.inverse() * (point - (parallel ? view.detector_middle : view.source));
  const double depth = parallel ? 1 : solved.z();
  return {solved.head<2>() / depth + Vector2d(geometry.columns() - 1, geometry.rows() - 1) / 2, depth};
}

/// Returns the adjoint at one voxel, by tracing every ray that passes within two voxels of it.
double adjoint_at(const ReferenceOperator& op, const Voxel& voxel, const Samples& projections) {
  const GridSize at(voxel.x, voxel.y, voxel.z);
  const Eigen::AlignedBox2d detector(Vector2d::Zero(), Vector2d(op.geometry.columns() - 1, op.geometry.rows() - 1));
  double sum = 0;
  for (Index view = 0; view < op.geometry.shape()[0]; ++view) {
    Eigen::AlignedBox2d near;
    for (int corner = 0; corner < 8; ++corner) {
      const GridSize by = at + 4 * GridSize(corner & 1, corner >> 1 & 1, corner >> 2) - GridSize::Constant(2);
      const auto [pixel, depth] =
          project_point(op.geometry, op.geometry.views()[view], op.grid.position(by.x(), by.y(), by.z()));
      depth > 0 ? near.extend(pixel) : near.extend(detector);
    }
    near.clamp(detector);
    if (near.isEmpty()) continue;
    const Eigen::AlignedBox<Index, 2> pixels = near.cast<Index>();
    for (Index row = pixels.min().y(); row <= pixels.max().y(); ++row) {
      for (Index column = pixels.min().x(); column <= pixels.max().x(); ++column) {
        sum += ray_sum(op, {column, row, view}, {at, at},
                       [&](Index, Index, Index) { return projections(view, row, column); });
      }
    }
  }
  return sum;
}

/// Returns the unmatched backprojection at one voxel. It interpolates the pixels' values, each weighted by the
/// density of its rays at the voxel.
double unmatched_at(const ReferenceOperator& op, const Voxel& voxel, const Samples& projections) {
  double sum = 0;
  for (Index index = 0; index < op.geometry.shape()[0]; ++index) {
    const View& view = op.geometry.views()[index];
    const auto [pixel, depth] = project_point(op.geometry, view, op.grid.position(voxel.x, voxel.y, voxel.z));
    for (int corner = 0; corner < 4; ++corner) {
      const Index column = static_cast<Index>(std::floor(pixel.x())) + corner % 2;
      const Index row = static_cast<Index>(std::floor(pixel.y())) + corner / 2;
      if (column < 0 || column >= op.geometry.columns() || row < 0 || row >= op.geometry.rows()) continue;
      const Vector3d direction = Line(op, {column, row, index}).direction.cwiseProduct(op.grid.voxel_size());
      const double area = std::abs(view.column_step.cross(view.row_step).dot(direction)) * depth * depth;
      sum += (1 - (Vector2d(column, row) - pixel).array().abs()).prod() * projections(index, row, column) / area;
    }
  }
  return sum * op.grid.voxel_size().prod();
}

}  // namespace

std::vector<double> ReferenceOperator::apply(const Samples& input, std::span<const Voxel> outputs) const {
  const Voxels all(GridSize::Zero(), grid.size() - GridSize::Ones());
  std::vector<double> values(outputs.size());
  std::optional<FootprintReference> footprints;
  if (model == Model::footprint && operation != OperatorKind::unmatched) footprints.emplace(geometry, grid);
#pragma omp parallel for schedule(dynamic, 8)
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Voxel& at = outputs[i];
    switch (operation) {
      case OperatorKind::forward:
        values[i] = footprints ? footprints->forward_at(at, input) : ray_sum(*this, at, all, input);
        break;
      case OperatorKind::adjoint:
        values[i] = footprints ? footprints->adjoint_at(at, input) : adjoint_at(*this, at, input);
        break;
      case OperatorKind::unmatched: values[i] = unmatched_at(*this, at, input); break;
    }
  }
  return values;
}

Deviation ReferenceOperator::deviation(const Spots& spots, const Samples& input, Precision precision) const {
  // A slope has 30 bits, and a float32 sum loses some more.
  double allowed = std::max(2e-5, 1e-8 * static_cast<double>(grid.size().maxCoeff()));
  if (operation == OperatorKind::forward && model == Model::interpolated && precision == Precision::fast)
    allowed += 6e-3;
  // The edges of a shadow are float32 coordinates on the detector or in the volume.
  if (model == Model::footprint)
    allowed =
        2e-5 + 2e-7 * static_cast<double>(std::max({geometry.rows(), geometry.columns(), grid.size().maxCoeff()}));
  if (operation == OperatorKind::unmatched) allowed = allowed_by_voxels(geometry, precision);
  return {spots.values, apply(input, spots.voxels), allowed};
}

void call(Projector& projector, OperatorKind operation, ConstArrayView input, ArrayView output,
          const CallOptions& options) {
  if (operation == OperatorKind::forward) return projector.forward(input, output, options);
  if (operation == OperatorKind::adjoint) return projector.adjoint(input, output, options);
  projector.unmatched_backproject(input, output, options);
}

}  // namespace ctrecon::reference
