#include "output/pending_volume.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {
namespace {

/// Returns the boxes to read for what the preview shows of one layer of slices.
std::vector<Box> boxes_for_preview(const MiddleSlices& planes, Range layer) {
  constexpr Index kMostVoxels = 8 * kChunkVoxels;
  const auto& [across_z, across_y, across_x] = planes.slices();
  const Box all = whole(planes.grid().shape());
  const auto only = [](const Slice& plane) { return Range{plane.index, plane.index + 1}; };
  // A single slice is read whole, because reading one column of it would take a call for each row.
  if (layer.size() == 1 && layer.begin % across_y.up.stride == 0)
    return contiguous_pieces({all.x, all.y, layer}, kMostVoxels);
  std::vector<Box> boxes;
  if (layer.contains(across_z.index)) boxes = contiguous_pieces({all.x, all.y, only(across_z)}, kMostVoxels);
  if (layer.size() > 1) boxes.insert(boxes.end(), {{all.x, only(across_y), layer}, {only(across_x), all.y, layer}});
  return boxes;
}

}  // namespace

void check_preview_is_apart(const VolumeTarget& output) {
  const std::filesystem::path& volume = output.path;
  const std::filesystem::path& preview = output.preview;
  const std::filesystem::path own = without_last_slash(volume);
  const bool is_work_file = preview.filename().string().starts_with(work_path(volume, "").filename().string()) &&
                            same_file(folder_of(own), folder_of(preview));
  if (is_work_file || same_file(own, preview) || same_file(partial_path(own), preview) ||
      same_file(own, partial_path(preview))) {
    throw InputError(
        fmt::format("the preview {} and the volume {} would replace each other; give them different names",
                    preview.string(), volume.string()));
  }
  if (output.format->is_folder && same_file(own, folder_of(preview))) {
    throw InputError(
        fmt::format("the folder {} holds only the slices; put the preview beside it", volume.string()));
  }
}

PendingVolume::PendingVolume(Grid grid, const VolumeTarget& output, const Paths& inputs, const JobIdentity& job)
    : grid_(std::move(grid)),
      output_(output),
      preview_file_(output.preview.empty() ? nullptr : std::make_unique<PendingPreview>(output, inputs)),
      file_(output.format->make_writer(grid_, output, inputs)),
      recorder_(*file_, {0, grid_.size().z()}, job, output) {}

void PendingVolume::check_space(Index bytes) const {
  if (recorder_.is_fresh()) file_->check_space(bytes);
}

void PendingVolume::begin(const VolumeHeader& header, const StopToken& stop) {
  header_ = header;
  file_->limit_memory(memory_limit_);
  recorder_.begin(header, stop);
  open_sink(recorder_.found(), stop);
}

void PendingVolume::begin_from_shards(std::unique_ptr<VolumeWriter> shared, const std::vector<Range>& shares,
                                      const VolumeHeader& header, const StopToken& stop) {
  header_ = header;
  recorder_.give_up();
  file_->clear();
  shared_ = std::move(shared);
  shared_->limit_memory(memory_limit_);
  shared_->lay_out(header);
  shared_->take_over(shares, stop);
  open_sink(shares, stop);
}

void PendingVolume::open_sink(const std::vector<Range>& finished, const StopToken& stop) {
  VoxelSink& voxels = voxels_.emplace(recorder_, header_.type, header_.window.value_or(VoxelWindow{}),
                                      /*is_one_file=*/!output_.format->is_folder);
  if (!preview_file_) return;
  MiddleSlices& planes = middle_slices_.emplace(grid_, voxels);
  const VolumeWriter& file = volume_file();
  constexpr Index kThreadBytes = 64 * kMiB;
  for (const Range slices : finished) {
    const std::vector<Range> layers = cut(slices, file.layer_slices());
    run_tasks(std::ssize(layers), memory_limit_ / kThreadBytes, stop.as_progress_callback(), [&](Index layer) {
      for (const Box& box : boxes_for_preview(planes, layers[layer]))
        planes.sample(box, voxels.read(file, box, value_of_air(header_.units)).data());
    });
  }
}

void PendingVolume::store_in_record(Warnings warnings) {
  VolumeHeader header = header_;
  header.settings = with_warnings(header_.settings, warnings);
  for (std::size_t left_out = 1; !volume_file().replace_record(header) && !warnings.empty(); ++left_out) {
    warnings.pop_back();
    header.settings["warnings"] = warnings;
    header.settings["warnings"].push_back(
        fmt::format("this file has no room for {} more warnings; see the job's log", left_out));
  }
}

double PendingVolume::commit(const WarningLog& log, const StopToken& stop) {
  voxels_->warn_of_unused_levels(whole(header_.shape).count(), log);
  recorder_.store(log.warnings());
  log.check_strict();
  const Stopwatch stopwatch;
  recorder_.finish();
  if (output_.sync) recorder_.wait_until_recorded(stop);
  double seconds = output_.sync ? stopwatch.seconds() : 0;
  recorder_.remove_progress();
  // A resumed file has the record of the run that laid it out.
  const Warnings in_file = recorder_.found().empty() ? warnings_in(header_.settings) : Warnings{};
  if (shared_ || log.warnings() != in_file) store_in_record(log.warnings());
  // The volume is committed first, so that a failure of the preview cannot lose it.
  seconds += volume_file().commit();
  voxels_->notify_of_clipping(log);
  if (preview_file_) seconds += preview_file_->commit(*middle_slices_, header_.units, log);
  return seconds;
}

}  // namespace ctrecon
