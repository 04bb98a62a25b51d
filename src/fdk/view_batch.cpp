#include "fdk/view_batch.hpp"

#include <cmath>

#include "fdk/operation.hpp"

namespace ctrecon {
namespace {

/// Returns the start of a window of `size` that holds `wanted` and lies within `available`. If `wanted` ends where
/// the data end, so does the window, and the zeros beyond the texture's border are then the right values.
constexpr Index window_start(Range wanted, Index size, Range available) {
  return std::min(wanted.begin, available.end - size);
}

}  // namespace

Batch::Batch(const FdkOperation& fdk, const Buffers& buffers, const Part& part, Range views)
    : views(views), first_row(window_start(part.window_rows, buffers.height, fdk.tables.perspective.sampled_rows)) {
  for (Index i = 0; i < views.size(); ++i) {
    const Range columns =
        fdk.tables.perspective.shadow(views.begin + i, part.output, fdk.tables.filtered_columns).columns;
    first_column[i] = window_start(columns, buffers.width, fdk.tables.filtered_columns);
  }
}

KernelViews kernel_views(const FdkOperation& fdk, const Batch& batch) {
  KernelViews views{};
  views.count = static_cast<int>(batch.views.size());
  views.row_shift = static_cast<float>(middle_index(fdk.scan.y) - batch.first_row);
  for (int i = 0; i < views.count; ++i) {
    views.column_shift[i] = static_cast<float>(middle_index(fdk.scan.x) - batch.first_column[i]);
    views.matrices[i] = rounded(fdk.tables.perspective.matrices[batch.views.begin + i]);
    if (!fdk.tables.turns.empty()) views.turns[i] = fdk.tables.turns[batch.views.begin + i];
  }
  return views;
}

KernelVoxels kernel_voxels(const FdkOperation& fdk, const Box& voxels, const Step& step) {
  const Box& array_box = step.values_box;
  const Box& volume = fdk.volume;
  const auto first = [](Range range, Range axis) { return static_cast<int>(range.begin - middle_index(axis)); };
  const auto size = [](Range range) { return static_cast<int>(range.size()); };
  Cylinder mask = fdk.tables.mask.cylinder();
  mask.center_x -= static_cast<double>(middle_index(volume.x));
  mask.center_y -= static_cast<double>(middle_index(volume.y));
  return {step.values + array_box.offset(voxels),
          array_box.x.size(),
          array_box.x.size() * array_box.y.size(),
          {first(voxels.x, volume.x), first(voxels.y, volume.y), first(voxels.z, volume.z)},
          {size(voxels.x), size(voxels.y), size(voxels.z)},
          mask,
          fdk.tables.circle_of(step.box.z.begin).voxel_weights};
}

KernelViews trial_views(Index texture_size, float pitch) {
  constexpr float kRadius = 4096;  // voxels
  KernelViews views{};
  views.count = kMaxLayers;
  views.row_shift = static_cast<float>(middle_index({0, texture_size}));
  for (int i = 0; i < views.count; ++i) {
    const float cosine = std::cos(0.1F * static_cast<float>(i));
    const float sine = std::sin(0.1F * static_cast<float>(i));
    views.column_shift[i] = views.row_shift;
    views.matrices[i] = {
        {pitch * cosine, pitch * sine, 0, 0}, {0, 0, pitch, 0}, {-sine / kRadius, cosine / kRadius, 0, 1}};
  }
  return views;
}

}  // namespace ctrecon
