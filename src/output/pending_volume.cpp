#include "output/pending_volume.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "preview/figure.hpp"

namespace ctrecon {
namespace {

std::unique_ptr<VolumeWriter> make_file(const Grid& grid, const Output& output, const Paths& inputs) {
  switch (format_of(output.path)) {
    case VolumeFormat::tiff_stack: return make_tiff_stack(output, inputs);
    case VolumeFormat::big_tiff: return make_big_tiff(output, inputs);
    case VolumeFormat::nrrd: return make_nrrd(output, inputs);
    case VolumeFormat::hdf5: break;
  }
  return make_hdf5_volume(grid, output, inputs);
}

}  // namespace

VolumeFormat format_of(const std::filesystem::path& path) {
  if (!path.empty() && !path.has_filename()) return VolumeFormat::tiff_stack;
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".tif" || ending == ".tiff") return VolumeFormat::big_tiff;
  return ending == ".nrrd" ? VolumeFormat::nrrd : VolumeFormat::hdf5;
}

void check_apart(const std::filesystem::path& volume, const std::filesystem::path& preview) {
  const std::filesystem::path own = volume.has_filename() ? volume : volume.parent_path();
  const bool is_work = preview.filename().string().starts_with(work_path(volume, "").filename().string()) &&
                       same_file(folder_of(own), folder_of(preview));
  if (is_work || same_file(own, preview) || same_file(partial_path(own), preview) ||
      same_file(own, partial_path(preview))) {
    throw InputError(
        fmt::format("the preview {} and the volume {} would replace each other; give them different names",
                    preview.string(), volume.string()));
  }
  if (!volume.has_filename() && same_file(own, folder_of(preview))) {
    throw InputError(
        fmt::format("the folder {} holds only the slices; put the preview beside it", volume.string()));
  }
}

PendingVolume::PendingVolume(Grid grid, const Output& output, const Paths& inputs, const JobIdentity& job)
    : grid_(std::move(grid)),
      output_(output),
      preview_file_(output.preview.empty() ? nullptr
                                           : std::make_unique<PendingFile>(
                                                 Output{output.preview, output.overwrite, output.sync}, inputs)),
      file_(make_file(grid_, output, inputs)),
      kept_(*file_, {0, grid_.size().z()}, job, output) {}

void PendingVolume::check_space(Index bytes) const {
  if (kept_.is_fresh()) file_->check_space(bytes);
}

void PendingVolume::begin(const VolumeHeader& header, const StopToken& stop) {
  units_ = header.units;
  kept_.begin(header);
  voxels_.emplace(kept_, header.window, format_of(output_.path) != VolumeFormat::tiff_stack);
  if (!preview_file_) return;
  slices_.emplace(grid_, *voxels_);
  const Box all = whole(header.shape);
  for (const Range found : kept_.found()) {
    for (const Box& piece : contiguous_pieces({all.x, all.y, found}, 4 * kChunkVoxels)) {
      stop.throw_if_requested("stopped before the output was complete");
      slices_->note(piece, voxels_->read(*file_, piece).data());
    }
  }
}

double PendingVolume::commit(const NoticeCallback& on_notice, const StopToken& stop) {
  const Stopwatch stopwatch;
  if (output_.sync) kept_.settle(stop);
  double seconds = output_.sync ? stopwatch.seconds() : 0;
  kept_.remove_record();
  // The volume comes first, so that no trouble with the preview can cost it.
  seconds += file_->commit();
  if (voxels_->clipped() > 0) {
    notify(on_notice,
           fmt::format("{} voxels lie outside the window, and are stored as 0 or 65535", voxels_->clipped()));
  }
  if (preview_file_) {
    const std::vector<std::uint8_t> png = draw_preview(*slices_, units_).to_png();
    preview_file_->file().write(0, std::ssize(png), png.data());
    seconds += preview_file_->commit();
  }
  return seconds;
}

}  // namespace ctrecon
