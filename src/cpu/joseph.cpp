// Joseph's projector and its adjoint on the CPU. This file cuts a step into bricks and shares them among the
// threads. A thread copies a brick once, and then takes the rays of many views through it while it is in the cache.

#include "cpu/joseph.hpp"

#include <omp.h>

#include <numeric>

#include "cpu/joseph_kernels.hpp"
#include "cpu/rounds.hpp"
#include "projectors/paired_layout.hpp"

namespace ctrecon::cpu {
namespace {

/// A pass takes all rays of a step that share one main axis.
struct Pass {
  int axis = 0;
  /// The views that have such rays.
  std::vector<Index> views;
  /// About how many slices the rays cross in all.
  Index samples = 0;
  /// A box that holds every voxel of the step that they meet.
  Box voxels;
};

/// Cuts the range into at most `count` pieces of about the same size.
std::vector<Range> cut_into(Range range, Index count) { return cut(range, ceil_div(range.size(), count)); }

/// The bricks of one main axis that tile a box of voxels.
struct Bricks {
  Bricks(const Box& voxels, int axis, Index floats) {
    const BrickSides sides = paired_brick_sides(voxels, axis, floats);
    const Range all[] = {voxels.x, voxels.y, voxels.z};
    const int axes[] = {axis, across(axis, 0), across(axis, 1)};
    for (int i = 0; i < 3; ++i) cuts[axes[i]] = cut_into(all[axes[i]], ceil_div(all[axes[i]].size(), sides[i]));
  }

  Index count() const { return std::ssize(cuts[0]) * std::ssize(cuts[1]) * per_pillar(); }
  /// A pillar is a line of bricks along z. Its bricks have consecutive numbers.
  Index per_pillar() const { return std::ssize(cuts[2]); }
  Box at(Index number) const {
    const Index pillar = number / per_pillar();
    return {cuts[0][pillar % std::ssize(cuts[0])], cuts[1][pillar / std::ssize(cuts[0])],
            cuts[2][number % per_pillar()]};
  }

  std::array<std::vector<Range>, 3> cuts;
};

/// The base of Joseph's projection and its adjoint, which both work brick by brick.
class BrickComputation : public Computation {
 public:
  BrickComputation(const RayDrivenOperation& operation, const ExecutorSetup& setup,
                   std::unique_ptr<Computation> ray_by_ray)
      : setup_(setup),
        operation_(operation),
        ray_by_ray_(std::move(ray_by_ray)),
        storage_(std::make_unique_for_overwrite<float[]>(setup.device.processors * setup.buffers.scratch)) {}

  void add(const Step& step, const Pace& pace) final {
    // With fewer rays than this, copying the bricks would take longer than following the rays one by one.
    constexpr Index kMostVoxelsPerSample = 4;
    const Box& voxels = operation_.writes_scan ? step.box : step.part.output;
    const Box& pixels = operation_.writes_scan ? step.part.output : step.box;
    std::vector<Pass> passes;
    Index samples = 0;
    Index copied = 0;
    for (int axis = 0; axis < 3; ++axis) {
      Pass pass = pass_of(axis, voxels, pixels);
      if (pass.voxels.empty()) continue;
      samples += pass.samples;
      copied += pass.voxels.count();
      passes.push_back(std::move(pass));
    }
    if (samples < copied / kMostVoxelsPerSample) return ray_by_ray_->add(step, pace);
    double done = 0;
    for (const Pass& pass : passes) {
      const double share = static_cast<double>(pass.samples) / static_cast<double>(samples);
      if (!add_pass(step, pass, [&](double fraction) { return pace(std::min(done + fraction * share, 1.0)); }))
        return;
      done += share;
    }
  }

 protected:
  /// Returns false if `pace` has stopped the work.
  virtual bool add_pass(const Step& step, const Pass& pass, const Pace& pace) const = 0;

  /// Returns a box within `voxels` that holds all that the rays of these views and pixels may meet in the pass.
  Box voxels_met(const Pass& pass, std::span<const Index> views, const Box& voxels, const Window& pixels) const {
    Box met;
    for (const Index view : views) {
      const TracedView& traced = operation_.tracing.views[view];
      met = hull(met, traced.voxels_met(intersection(pixels, traced.by_axis[pass.axis]), voxels));
      if (met == voxels) break;
    }
    return met;
  }

  /// Returns a brick of zeros in the calling thread's storage.
  PairedBrick empty_brick(const Pass& pass, const Box& voxels) const {
    return {storage_.get() + omp_get_thread_num() * setup_.buffers.scratch, voxels, pass.axis};
  }

  /// Calls use(rays, their view as a box) for each of the views that may meet the voxels in the pass.
  template <class Use>
  void for_each_view(int axis, std::span<const Index> views, const Box& voxels, const Box& pixels, Use use) const {
    for (const Index view : views) {
      const TracedView& traced = operation_.tracing.views[view];
      const Window window = traced.window(voxels, intersection(window_of(pixels), traced.by_axis[axis]));
      if (window.empty()) continue;
      use(BrickRays{operation_.tracing.frame, traced, window, traced.starts_near(voxels)},
          Box{pixels.x, pixels.y, {view, view + 1}});
    }
  }

  const ExecutorSetup& setup_;

 private:
  Pass pass_of(int axis, const Box& voxels, const Box& pixels) const {
    std::vector<Index> views(pixels.z.size());
    std::iota(views.begin(), views.end(), pixels.z.begin);
    const Index slices = shape_of(voxels)[2 - axis];
    Pass pass{axis, {}, 0, {}};
    for_each_view(axis, views, voxels, pixels, [&](const BrickRays& rays, const Box& view) {
      const Window& window = rays.window;
      pass.views.push_back(view.z.begin);
      pass.samples += slices * (window.column_end - window.column_begin) * (window.row_end - window.row_begin);
    });
    pass.voxels = voxels_met(pass, pass.views, voxels, window_of(pixels));
    return pass;
  }

  const RayDrivenOperation& operation_;
  const std::unique_ptr<Computation> ray_by_ray_;
  const std::unique_ptr<float[]> storage_;
};

/// A thread takes a band of rows in a group of views, so no two threads add to the same pixel. The bricks and their
/// order do not depend on the number of threads, and so neither do the sums.
class BrickProjection final : public BrickComputation {
 public:
  using BrickComputation::BrickComputation;

 private:
  bool add_pass(const Step& step, const Pass& pass, const Pace& pace) const override {
    // Each task copies the bricks for itself, which costs about as much as one view.
    constexpr Index kLeastViews = 16;
    constexpr Index kLeastRows = 8;
    const Box& pixels = step.part.output;
    const Index threads = setup_.device.processors;
    const Index views = std::ssize(pass.views);
    const Index most_bands = ceil_div(pixels.y.size(), kLeastRows);
    const Index tasks = threads == 1 ? 1 : 2 * threads;
    const Index groups =
        std::clamp(std::max(views / kLeastViews, ceil_div(tasks, most_bands)), Index{1}, std::min(views, tasks));
    const std::vector<Range> bands = cut_into(pixels.y, std::min(ceil_div(tasks, groups), most_bands));
    // The views are dealt out in turn, so that each group has about the same work in every brick.
    std::vector<std::vector<Index>> dealt(groups);
    for (Index i = 0; i < views; ++i) dealt[i % groups].push_back(pass.views[i]);

    // A round takes whole pillars, so that every band has work in it.
    const Bricks bricks(step.box, pass.axis, setup_.buffers.scratch);
    const Index rounds = ceil_div(pass.samples, threads * kSamplesPerRound);
    for (const Range round :
         cut({0, bricks.count()}, round_up(ceil_div(bricks.count(), rounds), bricks.per_pillar()))) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
      for (Index task = 0; task < groups * std::ssize(bands); ++task) {
        for (Index number = round.begin; number < round.end; ++number)
          add_brick(step, pass, bricks.at(number), dealt[task % groups],
                    {pixels.x, bands[task / groups], pixels.z});
      }
      if (!pace(static_cast<double>(round.end) / static_cast<double>(bricks.count()))) return false;
    }
    return true;
  }

  void add_brick(const Step& step, const Pass& pass, const Box& whole_brick, std::span<const Index> views,
                 const Box& band) const {
    const Box voxels = voxels_met(pass, views, whole_brick, window_of(band));
    if (voxels.empty()) return;
    const PairedBrick brick = empty_brick(pass, voxels);
    brick.copy_from({static_cast<const float*>(step.samples), step.samples_box, voxels});
    for_each_view(pass.axis, views, voxels, band,
                  [&](const BrickRays& rays, const Box& view) { project_brick(rays, brick, step.output(view)); });
  }
};

/// A thread takes one brick at a time, so no two threads add to the same voxel. A voxel's sum does not depend on
/// the brick in which it lies, so the bricks may shrink until every thread has some.
class BrickBackprojection final : public BrickComputation {
 public:
  using BrickComputation::BrickComputation;

 private:
  bool add_pass(const Step& step, const Pass& pass, const Pace& pace) const override {
    constexpr Index kLeastFloats = paired_floats({16, 16, 16});
    Index floats = setup_.buffers.scratch;
    while (floats / 2 >= kLeastFloats &&
           Bricks(pass.voxels, pass.axis, floats).count() < 4 * setup_.device.processors)
      floats /= 2;
    const Bricks bricks(pass.voxels, pass.axis, floats);
    return in_rounds(setup_, bricks.count(), ceil_div(pass.samples, bricks.count()), pace,
                     [&](Index number) { add_brick(step, pass, bricks.at(number)); });
  }

  void add_brick(const Step& step, const Pass& pass, const Box& whole_brick) const {
    const Box voxels = voxels_met(pass, pass.views, whole_brick, window_of(step.box));
    if (voxels.empty()) return;
    const PairedBrick brick = empty_brick(pass, voxels);
    for_each_view(pass.axis, pass.views, voxels, step.box, [&](const BrickRays& rays, const Box& view) {
      backproject_brick(rays, brick, {static_cast<const float*>(step.samples), step.samples_box, view});
    });
    brick.add_to(step.output(voxels));
  }
};

}  // namespace

std::unique_ptr<Computation> in_paired_bricks(const ForwardOperation& forward, const ExecutorSetup& setup,
                                              std::unique_ptr<Computation> ray_by_ray) {
  return std::make_unique<BrickProjection>(forward, setup, std::move(ray_by_ray));
}

std::unique_ptr<Computation> in_paired_bricks(const AdjointOperation& adjoint, const ExecutorSetup& setup,
                                              std::unique_ptr<Computation> ray_by_ray) {
  return std::make_unique<BrickBackprojection>(adjoint, setup, std::move(ray_by_ray));
}

}  // namespace ctrecon::cpu
