#include "output/volume_output.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/notice.hpp"
#include "base/standard_streams.hpp"
#include "base/stopwatch.hpp"
#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "devices/array_streams.hpp"
#include "devices/host.hpp"
#include "devices/spread_array.hpp"
#include "files/text_file.hpp"
#include "geometry/grid_frame.hpp"
#include "options/messages.hpp"
#include "output/shared_folder.hpp"
#include "output/stored_work.hpp"
#include "volumes/placed_grid.hpp"

namespace ctrecon {
namespace {

std::string shard_list(const std::vector<Index>& shards) {
  std::vector<std::string> names(shards.size());
  std::ranges::transform(shards, names.begin(), [](Index index) { return std::to_string(index); });
  return listed(names);
}

}  // namespace

void notify_of_missing_shards(const Output& output, const std::vector<Index>& shards,
                              const NoticeCallback& on_notice) {
  notify(on_notice,
         fmt::format("{} appears when these shards are done too: {}", output.path.string(), shard_list(shards)));
}

VolumeOutput::Slab::Slab(const Grid& grid, const VolumeTarget& output, const Paths& inputs, const JobIdentity& job)
    : file(shares_a_folder(output)
               ? std::unique_ptr<SliceFile>(std::make_unique<SharedSlices>(grid, output, inputs, job))
               : std::make_unique<SlabFile>(output, grid.shape(), inputs)),
      recorder(*file, slices_of(output, output.shard.index, grid.size().z()), job, output) {}

VolumeOutput::VolumeOutput(Grid grid, VolumeTarget output, Paths inputs, WarningLog log, JobIdentity job,
                           bool may_spend_memory)
    : grid_(std::move(grid)),
      output_(std::move(output)),
      inputs_(std::move(inputs)),
      log_(std::move(log)),
      job_(std::move(job)),
      uses_slabs_(is_shard() || output_.voxels.compress || has_automatic_window(output_.voxels)),
      spare_memory_(may_spend_memory) {
  occupy_closed_standard_streams();
  check_volume_output(output_);
  if (is_preview_alone(output_)) {
    log_.check_strict();
    lone_preview_.emplace(grid_, output_, inputs_);
    return;
  }
  if (output_.format->check_output != nullptr) output_.format->check_output(grid_, output_, inputs_);
  log_.check_strict();
  if (is_shard() && !job_.is_known()) throw InputError("only FDK of a scan in files can be cut into shards");
  output_.resume = job_.is_known() && (output_.resume || is_shard());
  if (output_.resume) check_work_is_own(output_, job_);

  const Index own_slices = slices_of(output_, output_.shard.index, grid_.size().z()).size();
  if (is_shard()) {
    // A shard always syncs, because other machines see its slab only once it is on the disk.
    VolumeTarget synced = output_;
    synced.sync = true;
    if (own_slices > 0) slab_.emplace(grid_, synced, inputs_, job_);
  } else {
    volume_.emplace(grid_, output_, inputs_, job_);
    if (uses_slabs_) slab_.emplace(grid_, output_, inputs_, job_);
  }

  if (slab_) log_.repeat(slab_->recorder.found_warnings());
  if (volume_) log_.repeat(volume_->recorder().found_warnings());
  log_.check_strict();

  check_space();
  if (format_named_by(output_.path, {output_.format, 1}) == nullptr) {
    notify(log_, fmt::format("{} will be {}; the other formats are {}", output_.path.string(), output_.format->name,
                             other_format_endings()));
  }
  if (is_rotated(grid_) && !output_.format->has_directions) {
    notify(log_, fmt::format("the format {} has no standard place for a rotation, so other programs will show the "
                             "volume along its own axes; NRRD, MetaImage and DICOM have one",
                             output_.format->name));
  }
  if (is_shard() && output_.format->sharing != nullptr && !shares_a_folder(output_)) {
    notify(log_, with_option_names(
                     "the window depends on all the values, so the shards store float32 slices that the last one "
                     "must join; with `window` in values, or as float32, they would write the volume directly"));
  }
  if (const Index done = own_slices - count_of(missing()); done > 0)
    notify(log_, fmt::format("continuing: {} of {} slices are done", done, own_slices));
}

void VolumeOutput::check_space() {
  const Shape shape = grid_.shape();
  const Index own_slices = slices_of(output_, output_.shard.index, shape[0]).size();
  const Index own_voxels = own_slices * shape[1] * shape[2];
  const bool has_fresh_slab = slab_ && slab_->recorder.is_fresh();
  const Index volume_bytes = whole(shape).count() * voxel_bytes(output_.voxels.type);
  // The extra pages cover the headers and the rounding of slices to blocks.
  const Index extra_bytes = (shape[0] + 16) * 2 * kPageBytes;
  Index bytes = volume_bytes + (has_fresh_slab ? own_voxels * kFloatBytes + extra_bytes : 0);
  if (shares_a_folder(output_)) bytes = own_voxels * voxel_bytes(output_.voxels.type);
  if (!volume_) {
    if (has_fresh_slab) slab_->file->check_space(bytes);
    return;
  }
  if (!has_fresh_slab) return volume_->check_space(bytes);
  spare_memory_.plan_holding(*volume_, shape, bytes, volume_bytes + extra_bytes, log_);
}

std::vector<Range> VolumeOutput::missing() {
  if (lone_preview_) return {{0, grid_.size().z()}};
  if (!uses_slabs_) return volume_->recorder().missing();
  return slab_ ? slab_->recorder.missing() : std::vector<Range>{};
}

Index VolumeOutput::discarded() {
  return std::max(volume_ ? volume_->recorder().discarded() : 0, slab_ ? slab_->recorder.discarded() : 0);
}

Sink* VolumeOutput::begin(const Json& record, const char* units, const StopToken& stop) {
  log_.check_strict();
  header_ = header_of(grid_);
  header_.units = units;
  if (lone_preview_) return &lone_preview_->planes;
  header_.settings = with_warnings(record, log_.warnings());
  if (discarded() > 0) {
    notify(log_, fmt::format(
                     "starting anew, without the {} slices that an earlier run finished{}", discarded(),
                     output_.resume || !job_.is_known() ? "" : with_option_names("; `resume` keeps such slices")));
  }
  if (output_.resume && output_.overwrite) remove_slabs_of_other_counts(output_);
  if (volume_) volume_->limit_memory(buffer_bytes());
  header_.type = output_.voxels.type;
  header_.window = output_.voxels.window;
  const auto open_slab_later = [this]() -> Sink& { return open_slab(header_, {}); };
  if (Sink* const held = spare_memory_.hold(header_.shape, open_slab_later)) return held;
  if (uses_slabs_) return slab_ ? &open_slab(header_, stop) : nullptr;
  volume_->begin(header_, stop);
  spare_memory_.warm(*volume_);
  return &volume_->sink();
}

ProgressRecorder* VolumeOutput::recorder_of_levels() {
  if (slab_ && shares_a_folder(output_)) return &slab_->recorder;
  return uses_slabs_ || !output_.preview.empty() ? nullptr : &volume_.value().recorder();
}

Index VolumeOutput::buffer_bytes() const {
  // With a limit of 2 GiB, this share holds a layer of OME-Zarr's chunks on every level, for float32 slices of 2048
  // x 2048 voxels.
  return host_budget(host_memory_, host_device()) / 5 * 2;
}

Sink& VolumeOutput::open_slab(VolumeHeader header, const StopToken& stop) {
  const bool is_slab_file = !shares_a_folder(output_);
  if (is_slab_file) {
    header.type = VoxelType::float32;
    header.window.reset();
  }
  Slab& slab = slab_.value();
  slab.file->limit_memory(buffer_bytes());
  slab.recorder.begin(header, stop);
  return slab.sink.emplace(slab.recorder, header.type, header.window.value_or(VoxelWindow{}), is_slab_file);
}

void VolumeOutput::write(ConstArrayView values, const Box& box, const Json& record, const char* units,
                         const std::function<void(const Box&, float*)>& edit) {
  const Box all = whole(grid_.shape());
  Sink& sink = *begin(record, units);
  if (values.memory == Memory::host && box == whole(values.shape) && !edit) return sink.write(all, values.data);
  const ArrayPieces array(values);
  array.wait_for_gpus();
  // Some threads fetch their pieces while others write. A file that takes one writer at a time needs only a few.
  const Index buffer_values = std::min(buffer_bytes() / 8, 128 * kMiB) / kFloatBytes;
  const Index threads = std::clamp<Index>(buffer_values / (kMiB / kFloatBytes), 1,
                                          sink.storage().parallel || edit ? kTransferThreads : 4);
  const std::vector<Box> pieces = contiguous_pieces(all, std::max(buffer_values / threads, all.x.size()));
  std::atomic<std::size_t> next = 0;
  run_tasks(threads, threads, {}, [&](Index /*thread*/) {
    std::vector<float> copy;
    for (std::size_t i = next++; i < pieces.size(); i = next++) {
      copy.resize(pieces[i].count());
      array.copy_to(piece_on_host(shifted(pieces[i], box), copy.data()));
      if (edit) edit(pieces[i], copy.data());
      sink.write(pieces[i], copy.data());
    }
  });
}

bool VolumeOutput::try_lock_for_join() {
  try {
    volume_.emplace(grid_, output_, inputs_, job_);
  } catch (const BeingWritten&) {
    notify(log_, fmt::format("another process is joining the shards into {}", output_.path.string()));
    return false;
  } catch (const Error&) {
    if (!job_.made(output_)) throw;
  }
  if (job_.made(output_)) volume_.reset();
  if (!volume_) return false;
  volume_->limit_memory(buffer_bytes());
  return true;
}

void VolumeOutput::choose_window(const ValueSample& sample) {
  const VoxelWindow window = sample.window_for(output_.voxels, log_);
  log_.check_strict();
  header_.window = window;
  notify(log_, fmt::format("0 to {} stand for {:.6g} to {:.6g} in {}", highest_level(header_.type), window.low,
                           window.high, header_.units));
}

void VolumeOutput::join(const Slabs& slabs, const StopToken& stop) {
  log_.repeat(warnings_of_slabs(output_));
  log_.check_strict();
  header_.settings = with_warnings(header_.settings, log_.warnings());
  if (shares_a_folder(output_)) return complete_shared_folder(stop);
  if (is_shard()) notify(log_, fmt::format("joining the {} shards", output_.shard.count));
  if (has_automatic_window(output_.voxels)) choose_window(*slabs.sample(stop, host_memory_));
  volume_->begin(header_, stop);
  slabs.copy_to(*volume_, stop, host_memory_);
}

void VolumeOutput::complete_shared_folder(const StopToken& stop) {
  std::unique_ptr<VolumeWriter> shared = make_share_writer(grid_, output_, inputs_, job_, {});
  std::vector<Range> shares;
  std::vector<Index> lost;
  for (Index index = 0; index < output_.shard.count; ++index) {
    const Range share = slices_of(output_, index, grid_.size().z());
    if (share.empty()) continue;
    shares.push_back(share);
    if (!shared->is_intact(share) || !shared->holds(share)) lost.push_back(index);
  }
  if (lost.empty()) {
    notify(log_, fmt::format("completing the volume that the {} shards wrote", output_.shard.count));
    return volume_.value().begin_from_shards(std::move(shared), shares, header_, stop);
  }
  for (const Index index : lost) remove_slab(output_, index);
  throw Error(fmt::format("files that finished shards wrote for {} have been removed; run these shards again: {}",
                          output_.path.string(), shard_list(lost)));
}

void VolumeOutput::write_held(const HeldVoxels& held, const StopToken& stop) {
  header_.settings = with_warnings(header_.settings, log_.warnings());
  if (has_automatic_window(output_.voxels)) choose_window(held.sample());
  PendingVolume& volume = volume_.value();
  volume.begin(header_, stop);
  for (const Range slices : volume.recorder().missing()) {
    held.write_to(volume.sink(), slices, volume.layer_slices(), !output_.format->is_folder, stop);
  }
}

double VolumeOutput::commit(const StopToken& stop) {
  if (lone_preview_) {
    log_.check_strict();
    is_complete_ = true;
    return lone_preview_->file.commit(lone_preview_->planes, header_.units, log_);
  }
  spare_memory_.stop_warming();
  const HeldVoxels* const held = spare_memory_.finish_holding(stop);
  // The warnings are stored before a strict job fails, so that the slices never go on without them.
  if (slab_) slab_->recorder.store(log_.warnings());
  if (!uses_slabs_) volume_->recorder().store(log_.warnings());
  log_.check_strict();
  if (slab_) slab_->recorder.finish();
  double seconds = 0;
  if (is_shard() && slab_) {
    // Each shard marks all its slices before it looks at the other shards, so the last one sees that all are
    // finished.
    const Stopwatch stopwatch;
    slab_->recorder.wait_until_recorded(stop);
    seconds = stopwatch.seconds();
    slab_->sink.value().notify_of_clipping(log_);
    slab_.reset();
  }
  if (held != nullptr) {
    write_held(*held, stop);
  } else if (uses_slabs_) {
    const Slabs slabs(output_, grid_.shape(), job_);
    if (slabs.missing().empty()) {
      if (volume_ || try_lock_for_join()) join(slabs, stop);
    } else if (!is_shard()) {
      throw Error(
          fmt::format("{} was removed while in use; run the job again", slab_path(output_.path, {}).string()));
    } else if (!job_.made(output_)) {
      notify_of_missing_shards(output_, slabs.missing(), log_);
    }
  }
  spare_memory_.free_voxels();
  if (volume_) seconds += volume_->commit(log_, stop);
  is_complete_ = volume_ || job_.made(output_);
  volume_.reset();
  slab_.reset();
  if (is_complete_ && job_.is_known()) remove_slabs(output_, job_);
  return seconds;
}

void VolumeOutput::abandon(const StopToken& stop) {
  spare_memory_.stop_warming();
  try {
    job_.check_inputs();
  } catch (const InputError&) {
    if (volume_) volume_->recorder().give_up();
    if (slab_) slab_->recorder.give_up();
    return;
  }
  const Index in_volume = volume_ ? volume_->recorder().abandon(stop) : 0;
  const Index kept = slab_ ? slab_->recorder.abandon(stop) : in_volume;
  if (kept == 0) return;
  notify(log_, fmt::format("{} finished slices are kept; the same command {}continues from there", kept,
                           is_shard() ? "" : with_option_names("with `resume` ")));
}

}  // namespace ctrecon
