#include "fdk/view_batch.hpp"

#include <cmath>

namespace ctrecon {

Batch::Batch(const Job& job, const Buffers& buffers, const Part& part, Range views)
    : views(views), first_row(window_start(part.rows, buffers.height, job.scan.y)) {
  for (Index i = 0; i < views.size(); ++i) {
    const Range columns = job.perspective.shadow(views.begin + i, part.output, job.filtered_columns).columns;
    first_column[i] = window_start(columns, buffers.width, job.filtered_columns);
  }
}

KernelViews kernel_views(const Job& job, const Batch& batch) {
  KernelViews views{};
  views.count = static_cast<int>(batch.views.size());
  views.row_shift = static_cast<float>(middle_index(job.scan.y) - batch.first_row);
  for (int i = 0; i < views.count; ++i) {
    views.column_shift[i] = static_cast<float>(middle_index(job.scan.x) - batch.first_column[i]);
    views.matrices[i] = rounded(job.perspective.matrices[batch.views.begin + i]);
  }
  return views;
}

KernelVoxels kernel_voxels(const Job& job, const Box& voxels, float* array, const Box& array_box) {
  const Box& volume = job.volume;
  const auto first = [](Range range, Range axis) { return static_cast<int>(range.begin - middle_index(axis)); };
  const auto size = [](Range range) { return static_cast<int>(range.size()); };
  Cylinder mask = job.mask;
  mask.center_x -= static_cast<double>(middle_index(volume.x));
  mask.center_y -= static_cast<double>(middle_index(volume.y));
  return {array + array_box.offset(voxels),
          array_box.x.size(),
          array_box.x.size() * array_box.y.size(),
          {first(voxels.x, volume.x), first(voxels.y, volume.y), first(voxels.z, volume.z)},
          {size(voxels.x), size(voxels.y), size(voxels.z)},
          mask};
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
