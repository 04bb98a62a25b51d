#include "projectors/fdk_adjoint.hpp"

#include "fdk/cpu_layout.hpp"

namespace ctrecon {

FdkAdjoint::FdkAdjoint(FdkTables of_fdk, const Shape& shape)
    : tables(std::move(of_fdk)), weighted_views(weighted_views_of(tables)), kept(kept_spans(tables)) {
  volume = tables.perspective.volume;
  scan = whole(shape);
  writes_scan = true;
  for (const SharedStage& stage : tables.resampling) {
    for (const TableUse& use : stage->needs(frames(scan.z)).tables) stage_tables.push_back(use.table);
  }
}

Range FdkAdjoint::filtered_views(Range views) const {
  // A stage's halo of views is symmetric, so its transpose has that halo too.
  for (const SharedStage& stage : tables.resampling) views = stage->needs(frames(views)).input.z;
  return views;
}

Part FdkAdjoint::part_of(const Box& pixels) const {
  // The first and the last row also stand for their copies beyond the detector.
  const Range rows = tables.resampling.empty() ? pixels.y : tables.perspective.detector_rows;
  const Range slices =
      tables.perspective.slices_seen(filtered_views(pixels.z), {rows.begin - 1, rows.end + 1}, volume);
  return {pixels, intersection(volume, {volume.x, volume.y, slices})};
}

Index FdkAdjoint::plane_values(const Buffers& buffers) const {
  // A helix has a halo of one view on either side.
  const Index halo = tables.turns.empty() ? 0 : 2;
  return (buffers.scratch + halo) * tables.perspective.detector_rows.size() * tables.filtered_columns.size();
}

void FdkAdjoint::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const Device& device = budget.device;
  // A GPU needs many pixels to be busy. Each thread of a CPU takes a few views of its own.
  const Index frame = frames({0, 1}).count();
  const Index wanted = device.gpu ? (Index{1} << 24) / frame : 4 * device.processors;
  constexpr Index kMostViews = 4096;
  buffers.scratch = std::clamp<Index>(wanted, 1, std::min(views(), kMostViews));
  const auto fixed_bytes = [&] { return input_bytes(job, device, {.scratch = buffers.scratch}).total(); };
  while (buffers.scratch > 1 && fixed_bytes() > budget.bytes / 4) buffers.scratch /= 2;
  // Every brick costs a pass of the filter over all views, so the frames and the tables must not crowd the bricks
  // out. With this budget, a brick may take a third of the memory that they leave.
  Budget for_bricks = budget;
  for_bricks.bytes += 2 * fixed_bytes();
  const Index side = std::ranges::min(device.max_texture_layered);
  const auto updates = static_cast<double>(device.most_updates_per_launch()) * rates(device).relative_speed;
  choose_brick(job, for_bricks,
               {.input = {volume.x.size(), volume.y.size(), volume.z.size()},
                .longest_sides = {side, side, side},
                .most_values_on_gpu =
                    static_cast<Index>(std::clamp(updates / static_cast<double>(buffers.scratch), 4.0, 0x1p27))},
               buffers);
}

InputBytes FdkAdjoint::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  bytes.working += planes() * plane_values(buffers) * kFloatBytes;
  if (device.gpu) {
    // A GPU keeps a masked copy of the brick, and its own copy of each table.
    bytes.working += (brick_values(buffers) + tables.fft_length) * kFloatBytes + host_bytes() +
                     views() * Index{sizeof(WeightedView)};
    for (const Table& table : stage_tables) bytes.working += table.box().count() * kFloatBytes;
  } else {
    bytes.working += threads_on(device, buffers) * 2 * kCpuTransformRows * tables.fft_length * kFloatBytes;
  }
  return bytes;
}

void FdkAdjoint::add(const Step& step, const Buffers& buffers, FdkAdjointDevice& device, const Pace& pace) const {
  const Box& pixels = step.part.output;
  for (const Range views : cut(pixels.z, buffers.scratch)) {
    const Range filtered = filtered_views(views);
    Range rows;
    for (Index view = filtered.begin; view < filtered.end; ++view)
      rows = hull(rows, tables.perspective.shadow(view, step.box, tables.filtered_columns).rows);
    if (rows.empty()) continue;
    if (tables.resampling.empty()) {
      // A row beyond the detector is a copy of the nearest row on it.
      const Range on_detector{std::min(rows.begin, scan.y.end - 1), std::max<Index>(rows.end, 1)};
      const Box met = intersection(pixels, {pixels.x, on_detector, views});
      if (!met.empty()) device.project_and_filter(step, step.output(met));
    } else {
      add_through_stages(step, views, device);
    }
    if (!pace(static_cast<double>(views.end - pixels.z.begin) / static_cast<double>(pixels.z.size()))) return;
  }
}

void FdkAdjoint::add_through_stages(const Step& step, Range views, FdkAdjointDevice& device) const {
  const auto cleared_frames = [&](Index plane, Range own) {
    device.clear(device.plane(plane), frames(own).count());
    return Block<float>(device.plane(plane), frames(own), frames(own));
  };
  // Plane i + 1 holds the output side of stage i, and plane 0 is scratch memory.
  Range taken = filtered_views(views);
  device.project_and_filter(step, cleared_frames(planes() - 1, taken));
  std::size_t first_table = stage_tables.size();
  for (Index number = planes() - 2; number >= 0; --number) {
    const Stage& stage = *tables.resampling[number];
    // Only the last stage has a halo of views.
    const Box box = number == 0 ? Box{step.part.output.x, step.part.output.y, views} : frames(views);
    StageWork work{.box = box,
                   .input = {device.plane(number + 1), frames(taken), frames(taken)},
                   .output = number == 0 ? step.output(box) : cleared_frames(number, views),
                   .scratch = device.plane(0),
                   .tables = {},
                   .bad_samples = nullptr,
                   .counted_rows = {},
                   .run = [&](const Box& own, const RowFunction& function) { device.run(own, function); }};
    const std::vector<TableUse> uses = stage.needs(frames(views)).tables;
    first_table -= uses.size();
    for (std::size_t i = 0; i < uses.size(); ++i)
      work.tables.emplace_back(device.stage_table(first_table + i), uses[i].table.box(), uses[i].box);
    stage.add_transposed(work);
    taken = views;
  }
}

}  // namespace ctrecon
