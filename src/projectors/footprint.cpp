#include "projectors/footprint.hpp"

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {
namespace {

/// More scratch space would save almost no time. This holds 64 views of a little over 1024 x 1024 pixels.
constexpr Index kMostScratchValues = Index{80} << 20;
/// A running sum loses precision with its length, so a piece has at most this many upright rows.
constexpr Index kMostRowsPerPiece = 1536;

/// Returns the most scratch values that take no more than a sixth of a device's budget.
Index scratch_afforded(const Budget& budget, Index bytes_per_value) {
  return std::min(budget.bytes / 6 / bytes_per_value, kMostScratchValues / (budget.device.gpu ? 1 : 4));
}

/// Cuts a box of pixels in two. Fewer views make the kernels load each voxel more often, and fewer rows make them
/// waste more at the borders, so both are kept long while the other can give way.
std::array<Box, 2> halves_of(const Box& pixels, bool is_too_tall) {
  constexpr Index kAmpleRows = 256;
  Range Box::*axis = &Box::x;
  if (pixels.y.size() > 1 && (is_too_tall || pixels.y.size() > kAmpleRows)) {
    // The columns of a detector that is turned by about a quarter become the upright rows.
    if (!is_too_tall || pixels.x.size() <= 4 * pixels.y.size()) axis = &Box::y;
  } else if (pixels.z.size() > 1) {
    axis = &Box::z;
  } else if (pixels.y.size() > pixels.x.size()) {
    axis = &Box::y;
  }
  std::array halves{pixels, pixels};
  (halves[0].*axis).end = (halves[1].*axis).begin = (pixels.*axis).begin + (pixels.*axis).size() / 2;
  return halves;
}

Eigen::Array2d sides_of(const Window& window) {
  return {window.column_end - window.column_begin, window.row_end - window.row_begin};
}

}  // namespace

FootprintOperation::FootprintOperation(const Geometry& geometry, const Grid& grid)
    : shadows(shadowed_views(geometry, grid)), voxel_size(grid.voxel_size()) {
  volume = whole(grid.shape());
  scan = whole(geometry.shape());
  const Box upright = upright_pixels(scan);
  whole_window_ = sides_of(window_of(upright));
  for (const ShadowedView& view : shadows) {
    if (!view.map) continue;
    const PixelMap& map = *view.map;
    least_window_ = least_window_.max((2 * Eigen::Array2d(map.reach[0], map.reach[1])).ceil() + 2);
    for (int i = 0; i < 4; ++i)
      growth_(i / 2, i % 2) =
          std::max<double>(growth_(i / 2, i % 2), std::abs(map.to_upright.matrix[i / 2][i % 2]));
  }
}

Rates FootprintOperation::rates(const Device& device) const {
  const double to_resample = !resamples() ? 0 : (device.gpu ? 30 : 100);
  return {
      .relative_speed = relative_speed(device), .updates_per_sample = 8 + to_resample, .seconds_per_step = 2e-5};
}

Box FootprintOperation::upright_pixels(const Box& pixels) const {
  if (!resamples()) return pixels;
  return box_of_windows(pixels.z, [&](Index view) { return shadows[view].upright_pixels(window_of(pixels)); });
}

Box FootprintOperation::pixels_met(const Box& voxels, const Box& within) const {
  return box_of_windows(within.z, [&](Index view) { return shadows[view].pixels_met(voxels, window_of(within)); });
}

Box FootprintOperation::voxels_met(const Box& pixels, const Box& within) const {
  Box met;
  for (Index view = pixels.z.begin; view < pixels.z.end && met != within; ++view)
    met = hull(met, shadows[view].bounds.voxels_met(shadows[view].upright_pixels(window_of(pixels)), within));
  return met;
}

std::vector<DetectorPiece> FootprintOperation::pieces_of(const Box& pixels, const Box& voxels,
                                                         const Buffers& buffers) const {
  std::vector<DetectorPiece> pieces;
  const std::function<void(const Box&)> add = [&](const Box& box) {
    const Box met = pixels_met(voxels, box);
    if (met.empty()) return;
    const Box upright = upright_pixels(met);
    const bool is_too_tall = upright.y.size() > kMostRowsPerPiece && met.count() > 1;
    if (is_too_tall || ColumnLayout(upright, scan).count() > buffers.scratch) {
      for (const Box& half : halves_of(met, is_too_tall)) add(half);
    } else if (const Box casting = voxels_met(met, voxels); !casting.empty()) {
      pieces.push_back({met, upright, casting});
    }
  };
  const Index launches = ceil_div(pixels.z.size(), kMaxFootprintViews);
  // The forward kernel is fastest with all its warps busy, so only the last two launches share their views evenly.
  for (Index first = pixels.z.begin, left = launches; left > 0; --left) {
    const Index views = left > 2 ? kMaxFootprintViews : ceil_div(pixels.z.end - first, left);
    add({pixels.x, pixels.y, {first, first + views}});
    first += views;
  }
  return pieces;
}

FootprintBatch FootprintOperation::footprints_of(const DetectorPiece& piece) const {
  FootprintBatch batch{
      {piece.upright, scan}, {static_cast<int>(volume.x.size() / 2), static_cast<int>(volume.y.size() / 2)}, {}};
  for (int i = 0; i < batch.layout.views; ++i) batch.views[i] = shadows[piece.upright.z.begin + i].footprint;
  return batch;
}

SecantBatch FootprintOperation::secants_of(const DetectorPiece& piece) const {
  SecantBatch batch{{piece.upright, scan}, {}};
  for (int i = 0; i < batch.layout.views; ++i) batch.views[i] = shadows[piece.upright.z.begin + i].secants;
  return batch;
}

void FootprintOperation::for_each_resampling(const Block<const float>& input, const Block<float>& output,
                                             const std::function<void(const Box&, const Resampling&)>& run) const {
  const auto range = [&](int axis) { return Range{output.first[axis], output.first[axis] + output.size[axis]}; };
  for (Index first = range(2).begin, end = 0; first < range(2).end; first = end) {
    const Index last = std::min(first + kViewsResampledAtOnce, range(2).end);
    for (end = first + 1; end < last && shadows[end].map == shadows[first].map;) ++end;
    run({range(0), range(1), {first, first + 1}},
        {input, output, shadows[first].map.value(), static_cast<int>(end - first)});
  }
}

Index FootprintOperation::scratch_for(const Shape& pixels, Index most) const {
  const auto count_for = [&](const Eigen::Array2d& window, Index views) {
    return ColumnLayout(whole({views, static_cast<Index>(window.y()), static_cast<Index>(window.x())}), scan)
        .count();
  };
  const Eigen::Array2d window = least_window_ + (growth_.matrix() * Eigen::Vector2d(pixels[2], pixels[1])).array();
  const Index wanted = count_for(window.min(whole_window_), std::min(pixels[0], kMaxFootprintViews));
  return std::max(std::min(wanted, most), count_for(least_window_, 1));
}

FootprintForward::FootprintForward(const Geometry& geometry, const Grid& grid)
    : FootprintOperation(geometry, grid) {
  writes_scan = true;
}

Index FootprintForward::running_sum_bytes(const Buffers& buffers) {
  return (buffers.width * buffers.height * (buffers.layers + 1) + kRunningSumPadding) * kFloatBytes;
}

Index FootprintForward::peak_bytes(const Buffers& buffers) {
  return (1 + ceil_div(buffers.width, kPeakSlabVoxels) + ceil_div(buffers.height, kPeakSlabVoxels)) * kFloatBytes;
}

void FootprintForward::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const Device& device = budget.device;
  buffers.scratch = scratch_for({std::max(views(), views_to_allow_for), scan.y.size(), scan.x.size()},
                                scratch_afforded(budget, (resamples() ? 2 : 1) * kFloatBytes));
  // The planner holds every brick to the limits of a texture. A GPU needs no buffer for voxels that it holds.
  const Index most_values = Index{1} << (job.reads_in_place(device, buffers) ? 34 : 28);
  const TextureExtent& texture = device.max_texture_layered;
  choose_brick(job, budget,
               {.input = {volume.x.size(), volume.y.size(), volume.z.size()},
                .longest_sides = {texture[0], texture[1], Index{1} << 16},
                .most_values_on_gpu =
                    std::clamp<Index>(device.most_updates_per_launch() / kMaxFootprintViews, 1, most_values)},
               buffers);
}

InputBytes FootprintForward::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  bytes.working += buffers.scratch * kFloatBytes + upright_bytes(buffers) +
                   (device.gpu ? peak_bytes(buffers) : running_sum_bytes(buffers));
  return bytes;
}

Index FootprintAdjoint::running_sum_bytes(const Device& device, const Buffers& buffers) {
  // A GPU keeps the slope beside each sum.
  return (device.gpu ? 2 * buffers.scratch : buffers.scratch + kRunningSumPadding) * kFloatBytes;
}

void FootprintAdjoint::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const Device& device = budget.device;
  const TextureExtent& texture = device.max_texture_layered;
  const Index most_views =
      std::clamp<Index>(device.most_updates_per_launch() / volume.count(), 1, kMaxFootprintViews);
  const Index afforded = scratch_afforded(budget, ((device.gpu ? 2 : 1) + (resamples() ? 1 : 0)) * kFloatBytes);
  const Index all_views = std::max(views(), views_to_allow_for);
  buffers.scratch = scratch_for({std::min(all_views, most_views), scan.y.size(), scan.x.size()}, afforded);
  choose_brick(job, budget,
               {.input = {scan.x.size(), scan.y.size(), all_views},
                .longest_sides = {texture[0], texture[1], most_views},
                .most_values_on_gpu = job.reads_in_place(device, buffers) ? kUnlimited : kMostScratchValues},
               buffers);
  buffers.scratch = scratch_for(brick_shape(buffers), afforded);
}

InputBytes FootprintAdjoint::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  bytes.working += running_sum_bytes(device, buffers) + upright_bytes(buffers);
  return bytes;
}

double FootprintAdjoint::load(const Box& voxels, int /*kernel*/) const {
  return load_of_seen_voxels(voxels, views(), [&](const Box& voxel, Index view) {
    return !shadows[view].pixels_met(voxel, window_of(scan)).empty();
  });
}

}  // namespace ctrecon
