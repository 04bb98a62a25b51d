#include "fdk/operation.hpp"

#include <utility>

#include "base/notice.hpp"
#include "base/precision.hpp"
#include "corrections/stages/stage_list.hpp"
#include "ctrecon/fdk.hpp"
#include "fdk/cpu_layout.hpp"
#include "fdk/memory.hpp"
#include "geometry/box_samples.hpp"
#include "geometry/view_lists.hpp"
#include "options/hounsfield.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns whether a part is thick enough for the shared-memory kernel, whose blocks take equally long however few
/// of their slices are wanted.
bool is_thick_enough(Index part_slices, Index volume_slices, Precision precision) {
  switch (precision) {
    // From 5 to 7 slices the plain kernel is about as fast. A part then follows the whole volume, so that a split
    // keeps its rounding.
    case Precision::fast: return part_slices >= 5 && volume_slices >= 8;
    case Precision::exact: return part_slices >= 3;
  }
  __builtin_unreachable();
}

/// Returns the speed of the shared-memory kernel, relative to its speed for an upright detector.
double speed_with(const Regularity& regularity, Precision precision, bool is_helix) {
  const std::optional<Footprint>& footprint = regularity.footprints.back();
  switch (kernel_variant(footprint ? footprint->tilt_in(precision) : regularity.tilt, is_helix)) {
    case DetectorTilt::upright: return 1;
    case DetectorTilt::rolled: return 0.9;
    case DetectorTilt::tilted: return 0.6;
  }
  __builtin_unreachable();
}

/// The numbers of layers with which a kernel is worth running.
struct LayerBounds {
  Index least;
  Index most;
};

LayerBounds layer_bounds(const FdkOperation& fdk, Kernel kernel) {
  // Each step reads and writes every voxel. With fewer views, that costs more than a faster kernel saves.
  constexpr Index kLeastPackedViews = 8;
  const Index views = std::min(std::max(fdk.views(), fdk.views_to_allow_for), kMaxLayers);
  const Index quarter = views_per_quarter(fdk.views());
  switch (kernel) {
    case Kernel::plain: return {1, views};
    case Kernel::shared_memory: return {kLeastPackedViews, views};
    case Kernel::quarter_turns:
      return {kLeastPackedViews / 4, ceil_div(quarter, ceil_div(quarter, kMaxLayers / 2))};
  }
  __builtin_unreachable();
}

}  // namespace

FdkOperation::FdkOperation(FdkTables tables, Precision precision)
    : tables(std::move(tables)), precision(precision) {
  const Perspective& perspective = this->tables.perspective;
  volume = perspective.volume;
  scan = {perspective.detector_columns, perspective.detector_rows, {0, std::ssize(perspective.matrices)}};
}

FdkOperation::FdkOperation(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
    : FdkOperation({geometry, grid, options}, options.precision) {
  resumable = true;
  rescaling = hounsfield_rescaling(options.hounsfield);
  // The mask has warned already if its planes leave nothing.
  if (FdkOperation::part_of(volume).input.empty() &&
      (tables.mask.may_touch(volume) || !tables.mask.cylinder().touches(volume))) {
    warn(options.on_notice,
         with_option_names(
             "the volume lies outside the field of view, so it will be all zeros; check `center`, which is in mm"));
  }
}

Storage FdkOperation::resampled(Storage scan, const Shape& shape, Illumination illumination) const {
  if (tables.resampling.empty()) return scan;
  const StageList before =
      scan.stages ? StageList::of(scan)
                  : StageList(scan.type, {}, {line_integral_stage(std::move(illumination), shape[1])}, shape);
  const auto all = std::make_shared<StageList>(before.followed_by(tables.resampling, shape_of(input())));
  scan.host_bytes += all->table_bytes() - (scan.stages ? before.table_bytes() : 0);
  scan.stages = all;
  return scan;
}

Box FdkOperation::voxels_seen(Range views, const Box& voxels) const {
  if (!tables.travels) return voxels;
  // Whole runs of slices keep the kernels' blocks in the same places as in a launch of all voxels.
  const Range seen = tables.perspective.slices_seen(views, tables.perspective.sampled_rows, voxels);
  if (seen.empty()) return {};
  return {voxels.x, voxels.y, {seen.begin - (seen.begin - voxels.z.begin) % kRunLength, seen.end}};
}

Part FdkOperation::part_of(const Box& voxels) const {
  if (!tables.mask.may_touch(voxels)) return {voxels};
  Range rows;
  Index columns = 0;
  // A part of a helix or a stack reads only the views that see it.
  Range seeing = tables.travels ? Range{} : scan.z;
  for (Index view = 0; view < views(); ++view) {
    const Shadow shadow = tables.perspective.shadow(view, voxels, tables.filtered_columns);
    columns = std::max(columns, shadow.columns.size());
    rows = hull(rows, shadow.rows);
    if (!shadow.rows.empty()) seeing = hull(seeing, {view, view + 1});
  }
  if (columns == 0 || rows.empty()) return {voxels};
  // A row beyond the detector is a copy of the nearest row on it.
  const Range filtered{std::clamp<Index>(rows.begin, 0, scan.y.end - 1),
                       std::clamp<Index>(rows.end, 1, scan.y.end)};
  // The ramp filter needs whole rows, so all columns are read.
  const Range rows_read{filtered.begin - tables.halo_rows, filtered.end + tables.halo_rows};
  return {voxels, intersection(scan, {scan.x, rows_read, seeing}), filtered, columns, hull(rows, filtered)};
}

std::vector<StepInput> FdkOperation::steps_of(const Buffers& buffers, const Part& part) const {
  std::vector<StepInput> steps;
  const auto add = [&](Range first_views, Index boxes) {
    for (const Range z : cut(first_views, buffers.layers))
      steps.push_back({{part.input.x, part.input.y, z}, boxes, first_views.size()});
  };
  switch (kernel_of(buffers)) {
    case Kernel::plain:
    case Kernel::shared_memory:
      // The views of a step share their weights, so a step ends where the next circle of a stack begins.
      for (Index first = part.input.z.begin, view = first + 1; first < part.input.z.end; ++view) {
        if (view == part.input.z.end || &tables.circle_of(view) != &tables.circle_of(first))
          add({std::exchange(first, view), view}, 1);
      }
      break;
    case Kernel::quarter_turns:
      add({0, views_per_quarter(views())}, 4);
      // Up to three views are left over at the end, and share their texels with no other view.
      add({4 * views_per_quarter(views()), views()}, 1);
      break;
  }
  return steps;
}

Index FdkOperation::count_steps(const Buffers& buffers, const Box& input) const {
  return ceil_div(input.z.size(), views_per_step(buffers));
}

int FdkOperation::fastest_kernel(const Job& job, const Device& device, const Shape& part) const {
  const auto allowed = [&](Kernel kernel) { return device.gpu && kernel_limit >= kernel; };
  // A quarter turn maps a part onto itself only if the part is whole slices. The kernel also takes the views out of
  // order, which a compressed source would make slow.
  if (allowed(Kernel::quarter_turns) && is_fast(precision) && tables.regularity.quarter_turn != 0 &&
      part[1] == volume.y.size() && part[2] == volume.x.size() && !job.source.decoded_chunk) {
    return static_cast<int>(Kernel::quarter_turns);
  }
  const VoxelWeights& weights = tables.circles.front().voxel_weights;
  if (weights.is_helix() && weights.helix.node_spacing < kMostNodeSpacing) return static_cast<int>(Kernel::plain);
  if (allowed(Kernel::shared_memory) && is_thick_enough(part[0], volume.z.size(), precision) &&
      footprint_on(tables.regularity, precision, device)) {
    return static_cast<int>(Kernel::shared_memory);
  }
  return static_cast<int>(Kernel::plain);
}

KernelTraits FdkOperation::kernel_traits(int kernel) const {
  KernelTraits traits = traits_of(static_cast<Kernel>(kernel));
  const bool is_helix = !tables.turns.empty();
  if (static_cast<Kernel>(kernel) == Kernel::shared_memory)
    traits.speed_up *= speed_with(tables.regularity, precision, is_helix);
  constexpr double kSpeedOfAHelix = 0.6;
  if (is_helix) traits.speed_up *= kSpeedOfAHelix;
  return traits;
}

void FdkOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const Device& device = budget.device;
  // The rows of one pass of the filter should stay in a GPU's L2 cache, but still fill the card.
  const Index transform_bytes =
      device.cache_bytes > 0 ? std::clamp(device.cache_bytes / 3, 2 * kMiB, 16 * kMiB) : 16 * kMiB;
  const Index transforms_afforded =
      std::max<Index>(std::min(budget.bytes / 32, transform_bytes) / (tables.fft_length * 2 * kFloatBytes), 1);
  const LayerBounds layers = layer_bounds(*this, kernel_of(buffers));
  buffers.layers = std::min(layers.most, device.max_texture_layered[2]);
  for (;; buffers.layers = std::max(buffers.layers / 2, layers.least)) {
    // On a GPU each FFT filters two rows. On the CPU each thread runs one FFT.
    buffers.scratch = device.gpu
                          ? std::clamp<Index>(buffers.layers * ceil_div(buffers.height, 2), 1, transforms_afforded)
                          : std::min(device.processors, ceil_div(transforms_afforded, kCpuTransformRows / 2));
    if (leaves_room_for_tiles(input_bytes(job, device, buffers), budget) && !own_excess(device, buffers)) return;
    if (buffers.layers <= layers.least) break;
  }
  // The faster kernel would get too few views at once, so the plain one takes its place.
  if (kernel_of(buffers) == Kernel::plain) return;
  buffers.kernel = static_cast<int>(Kernel::plain);
  size_steps(job, budget, buffers);
}

InputBytes FdkOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  const FdkMemory memory(*this, device, buffers);
  InputBytes bytes = job.bytes_for_steps(
      device, buffers, {views_per_step(buffers), memory.band_pixels / scan.x.size(), scan.x.size()});
  bytes.part_tables = memory.flats;
  bytes.working += memory.working(std::max<Index>(buffers.held_steps, 1));
  return bytes;
}

std::optional<Excess> FdkOperation::own_excess(const Device& device, const Buffers& buffers) const {
  const Index bytes = FdkMemory(*this, device, buffers).texture;
  const Index most = most_texture_bytes(device, kernel_of(buffers));
  if (bytes > most) return Excess{Limit::indices, bytes, most};
  return std::nullopt;
}

Index FdkOperation::host_bytes() const {
  const Index flats = has_flat_images ? 2 * scan.y.size() * scan.x.size() : 0;
  return (flats + tables.fft_length) * kFloatBytes;
}

Rates FdkOperation::rates(const Device& device) const {
  if (device.gpu) return {.relative_speed = 1, .updates_per_sample = 36};
  // The CPU's kernel for a helix gathers every pixel, which slows it far more than kernel_traits() allows for.
  const bool is_helix = !tables.turns.empty();
  const bool is_tilted = tables.regularity.tilt == DetectorTilt::tilted;
  return {.relative_speed = is_helix ? 0.15 : (is_tilted ? 0.4 : 1), .updates_per_sample = 30};
}

double FdkOperation::load(const Box& voxels, int kernel) const {
  constexpr double kLeastLoad = 0.05;
  const auto is_kept = [&](Index x, Index y, Index /*z*/, Index /*view*/) {
    return tables.mask.cylinder().contains(static_cast<double>(x), static_cast<double>(y));
  };
  const double kept = fraction_where(voxels, views(), is_kept);
  if (tables.travels) {
    // Every kernel then runs only on the slices that its views see.
    double slices = 0;
    const ViewList sampled = sampled_views(views(), 512);
    for (const Index view : sampled) slices += static_cast<double>(voxels_seen({view, view + 1}, voxels).z.size());
    return std::max(kept, kLeastLoad) * std::max(slices, 1.0) /
           static_cast<double>(std::ssize(sampled) * voxels.z.size());
  }
  // Only the shared-memory kernel passes over a view in which a block of voxels falls beside the detector.
  if (static_cast<Kernel>(kernel) != Kernel::shared_memory) return std::max(kept, kLeastLoad);
  constexpr double kCostOfAMiss = 0.3;
  const double seen = fraction_where(voxels, views(), [&](Index x, Index y, Index z, Index view) {
    const Shadow shadow =
        tables.perspective.shadow(view, {{x, x + 1}, {y, y + 1}, {z, z + 1}}, tables.filtered_columns);
    return is_kept(x, y, z, view) && !shadow.columns.empty() && !shadow.rows.empty();
  });
  return std::max(seen + kCostOfAMiss * (kept - seen), kLeastLoad);
}

}  // namespace ctrecon
