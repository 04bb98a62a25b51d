// The projectors of Siddon (1985) and Joseph (1982) on the CPU, one ray at a time. A projector and its adjoint make
// the same walk along a ray, and either read the voxels or add to them. Joseph's method takes this path only where
// the rays are too sparse for the SIMD code of joseph.cpp.

#include "cpu/joseph.hpp"
#include "cpu/rounds.hpp"
#include "geometry/stencil.hpp"

namespace ctrecon::cpu {
namespace {

/// Calls visit(corner, voxel, weight) for each voxel of the block that the ray meets. The block's first axis must
/// be the ray's main axis. `corner` is 0 to 3, and lets the caller keep four independent sums.
template <Model kModel, bool kPartial, class Value, class Visit>
void walk(Ray ray, RayStart start, const Block<Value>& voxels, Visit visit) {
  // The compiler knows that no store to a voxel can change this local copy.
  const Block<Value> block = voxels;
  const int width = block.size[1];
  const int height = block.size[2];
  ray.count_from(block.first[1], block.first[2]);
  const Slices slices = slices_near(ray, {block.first[0], block.first[0] + block.size[0]}, width, height);
  const Stencil<kModel, kPartial> stencil(ray);
  const int first_row = stencil.rows_swapped() ? 1 : 0;
  const Index to_second = stencil.rows_swapped() ? -block.stride[2] : block.stride[2];
  const auto below = [](int index, int end) { return static_cast<unsigned>(index) < static_cast<unsigned>(end); };
  for (int slice = slices.begin; slice < slices.end; ++slice) {
    const float cover = kPartial ? start.cover(slice, ray.heading) : 1;
    if (cover == 0) continue;
    const Square square = stencil.at(slice, cover);
    const int i = slice - block.first[0];
    if (below(square.j, width - 1) && below(square.k, height - 1)) [[likely]] {
      Value* const first = &block.at(i, square.j, square.k + first_row);
      visit(0, first[0], square.first[0]);
      visit(1, first[block.stride[1]], square.first[1]);
      visit(2, first[to_second], square.second[0]);
      visit(3, first[to_second + block.stride[1]], square.second[1]);
      continue;
    }
    const auto visit_if_inside = [&](int j, int k, float weight) {
      if (below(j, width) && below(k, height)) visit(0, block.at(i, j, k), weight);
    };
    for (int right = 0; right < 2; ++right) {
      visit_if_inside(square.j + right, square.k + first_row, square.first[right]);
      visit_if_inside(square.j + right, square.k + 1 - first_row, square.second[right]);
    }
  }
}

/// Follows the rays of one view through a box of voxels.
template <class Value>
class Sweep {
 public:
  Sweep(const RayDrivenOperation& operation, Index view, const Block<Value>& block, const Box& voxels)
      : operation_(operation),
        view_(operation.tracing.views[view]),
        starts_near_(view_.starts_near(voxels)),
        turned_{block.along(0), block.along(1), block.along(2)} {}

  Ray ray(int column, int row) const {
    return ray_of(operation_.model, operation_.tracing.frame, view_.rays, column, row);
  }

  template <class Visit>
  void follow(const Ray& ray, Visit visit) const {
    switch (operation_.model) {
      case Model::interpolated: return follow_by<Model::interpolated>(ray, visit);
      case Model::siddon: return follow_by<Model::siddon>(ray, visit);
      case Model::footprint: return;  // This model has operations of its own.
    }
  }

 private:
  template <Model kModel, class Visit>
  void follow_by(const Ray& ray, Visit visit) const {
    const RayStart start = view_.starts[ray.axis];
    const Block<Value>& block = turned_[ray.axis];
    starts_near_ ? walk<kModel, true>(ray, start, block, visit) : walk<kModel, false>(ray, start, block, visit);
  }

  const RayDrivenOperation& operation_;
  const TracedView& view_;
  bool starts_near_;
  std::array<Block<Value>, 3> turned_;
};

/// A thread takes one row of pixels at a time.
class ForwardProjection final : public Computation {
 public:
  ForwardProjection(const ForwardOperation& operation, const ExecutorSetup& setup)
      : operation_(operation), setup_(setup) {}

  void add(const Step& step, const Pace& pace) override {
    const Box& pixels = step.part.output;
    const Index longest_ray = std::max({step.box.x.size(), step.box.y.size(), step.box.z.size()});
    // The view is the fastest index, because the same row of the next view meets nearly the same voxels.
    in_rounds(setup_, pixels.y.size() * pixels.z.size(), pixels.x.size() * longest_ray, pace, [&](Index task) {
      const Index row = pixels.y.begin + task / pixels.z.size();
      const Index view = pixels.z.begin + task % pixels.z.size();
      add_row(step, {pixels.x, {row, row + 1}, {view, view + 1}});
    });
  }

 private:
  void add_row(const Step& step, const Box& row) const {
    const Window window = operation_.tracing.views[row.z.begin].window(step.box, window_of(row));
    if (window.empty()) return;
    const Sweep sweep(operation_, row.z.begin, step.input(), step.box);
    const Block<float> pixels = step.output(row);
    for (int column = window.column_begin; column < window.column_end; ++column) {
      const Ray ray = sweep.ray(column, window.row_begin);
      std::array<float, 4> sums{};
      sweep.follow(ray, [&](int corner, float voxel, float weight) { sums[corner] += weight * voxel; });
      pixels.at(column - pixels.first[0], 0, 0) += (sums[0] + sums[1] + sums[2] + sums[3]) * ray.length;
    }
  }

  const RayDrivenOperation& operation_;
  const ExecutorSetup& setup_;
};

/// A thread takes one cube of voxels at a time, so no two threads add to the same voxel.
class AdjointProjection final : public Computation {
 public:
  AdjointProjection(const AdjointOperation& operation, const ExecutorSetup& setup)
      : operation_(operation), setup_(setup) {}

  void add(const Step& step, const Pace& pace) override {
    const Box& voxels = step.part.output;
    const auto cubes = [&](Index side) {
      return std::array{ceil_div(voxels.x.size(), side), ceil_div(voxels.y.size(), side),
                        ceil_div(voxels.z.size(), side)};
    };
    const auto count = [&](Index side) { return whole(cubes(side)).count(); };
    // Each ray is set up again for each cube, so the cubes are as large as the cache and the number of threads
    // allow.
    Index side = 64;
    while (side > 16 && count(side) < 2 * setup_.device.processors) side /= 2;
    const std::array along = cubes(side);
    const Index samples = std::max(side * side * side * step.box.z.size(), step.box.count() * side / count(side));
    in_rounds(setup_, count(side), samples, pace, [&](Index task) {
      const auto piece = [&](Range all, Index i) {
        return Range{all.begin + i * side, std::min(all.begin + (i + 1) * side, all.end)};
      };
      add_cube(step, {piece(voxels.x, task % along[0]), piece(voxels.y, task / along[0] % along[1]),
                      piece(voxels.z, task / along[0] / along[1])});
    });
  }

 private:
  void add_cube(const Step& step, const Box& cube) const {
    const Block<const float> pixels = step.input();
    for (int i = 0; i < pixels.size[2]; ++i) {
      const Index view = step.box.z.begin + i;
      const Window window = operation_.tracing.views[view].window(cube, window_of(step.box));
      if (window.empty()) continue;
      const Sweep sweep(operation_, view, step.output(cube), cube);
      for (int row = window.row_begin; row < window.row_end; ++row) {
        for (int column = window.column_begin; column < window.column_end; ++column) {
          const Ray ray = sweep.ray(column, row);
          const float value = ray.length * pixels.at(column - pixels.first[0], row - pixels.first[1], i);
          sweep.follow(ray, [value](int /*corner*/, float& voxel, float weight) { voxel += weight * value; });
        }
      }
    }
  }

  const RayDrivenOperation& operation_;
  const ExecutorSetup& setup_;
};

template <class RayByRay, class ConcreteOperation>
std::unique_ptr<Computation> fastest_computation(const ConcreteOperation& operation, const ExecutorSetup& setup) {
  auto ray_by_ray = std::make_unique<RayByRay>(operation, setup);
  if (operation.model != Model::interpolated) return ray_by_ray;
  return in_paired_bricks(operation, setup, std::move(ray_by_ray));
}

}  // namespace

std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const ExecutorSetup& setup) {
  return fastest_computation<ForwardProjection>(forward, setup);
}

std::unique_ptr<Computation> make_computation(const AdjointOperation& adjoint, const ExecutorSetup& setup) {
  return fastest_computation<AdjointProjection>(adjoint, setup);
}

}  // namespace ctrecon::cpu
