#include "output/pending_volume.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "ctrecon/errors.hpp"
#include "preview/figure.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {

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
      preview_file_(output.preview.empty() ? nullptr
                                           : std::make_unique<PendingFile>(
                                                 Output{output.preview, output.overwrite, output.sync}, inputs)),
      file_(output.format->make_writer(grid_, output, inputs)),
      recorder_(*file_, {0, grid_.size().z()}, job, output) {}

void PendingVolume::check_space(Index bytes) const {
  if (recorder_.is_fresh()) file_->check_space(bytes);
}

void PendingVolume::begin(const VolumeHeader& header, const StopToken& stop) {
  header_ = header;
  recorder_.begin(header);
  voxels_.emplace(recorder_, header.type, header.window.value_or(VoxelWindow{}),
                  /*is_one_file=*/!output_.format->is_folder);
  if (!preview_file_) return;
  middle_slices_.emplace(grid_, *voxels_);
  const Box all = whole(header.shape);
  for (const Range found : recorder_.found()) {
    for (const Box& piece : contiguous_pieces({all.x, all.y, found}, 4 * kChunkVoxels)) {
      stop.throw_if_requested("stopped before the output was complete");
      middle_slices_->sample(piece, voxels_->read(*file_, piece).data());
    }
  }
}

void PendingVolume::store_in_record(Warnings warnings) {
  VolumeHeader header = header_;
  header.settings = with_warnings(header_.settings, warnings);
  for (std::size_t left_out = 1; !file_->replace_record(header) && !warnings.empty(); ++left_out) {
    warnings.pop_back();
    header.settings["warnings"] = warnings;
    header.settings["warnings"].push_back(
        fmt::format("this file has no room for {} more warnings; see the job's log", left_out));
  }
}

double PendingVolume::commit(const WarningLog& log, const StopToken& stop) {
  const Stopwatch stopwatch;
  recorder_.finish();
  if (output_.sync) recorder_.wait_until_recorded(stop);
  double seconds = output_.sync ? stopwatch.seconds() : 0;
  recorder_.remove_progress();
  // A resumed file has the record of the run that laid it out.
  const Warnings in_file = recorder_.found().empty() ? warnings_in(header_.settings) : Warnings{};
  if (log.warnings() != in_file) store_in_record(log.warnings());
  // The volume is committed first, so that a failure of the preview cannot lose it.
  seconds += file_->commit();
  if (voxels_->clipped() > 0) {
    notify(log, fmt::format("{} voxels lie outside the window, and are stored as 0 or {}", voxels_->clipped(),
                            highest_level(header_.type)));
  }
  if (preview_file_) {
    const std::vector<std::uint8_t> png = draw_preview(*middle_slices_, header_.units).to_png();
    preview_file_->file().write(0, std::ssize(png), png.data());
    seconds += preview_file_->commit();
  }
  return seconds;
}

}  // namespace ctrecon
