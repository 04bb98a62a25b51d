#include "output/kept_slices.hpp"

#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

KeptSlices::KeptSlices(SliceFile& file, Range slices, const JobIdentity& job, const Output& output)
    : file_(file),
      slices_(slices),
      job_(file.is_resumable() ? job.facts() : Json()),
      syncs_(output.sync),
      record_(SliceRecord::read(file.progress_file())),
      found_(slices.size()) {
  const Index done = record_ ? count_of(runs_of(record_->done(), 0, true)) : 0;
  if (record_ && output.resume && job.owns(record_->job(), file.progress_file().name(), output) &&
      record_->slices() == slices && file.is_intact(slices) && done > 0) {
    found_ = record_->done();
    whole_ = recorded_ = done;
    return;
  }
  record_.reset();
  discarded_ = done;
  if (discarded_ == 0) file.clear();
}

KeptSlices::~KeptSlices() { stop_recorder(); }

void KeptSlices::begin(const VolumeHeader& header) {
  if (record_) {
    file_.resume(header, record_->voxels_offset());
  } else {
    if (discarded_ > 0) file_.clear();
    file_.lay_out(header);
    if (job_.is_null()) return;
    record_.emplace(file_.progress_file(), job_, slices_, file_.voxels_offset(), syncs_);
  }
  slice_voxels_ = header.shape[1] * header.shape[2];
  slice_bytes_ = header.slice_bytes();
  voxels_written_.resize(slices_.size());
  waiting_.resize(slices_.size());
  recorder_ = std::thread([this] { record_in_background(); });
}

void KeptSlices::write(const Box& box, const void* voxels) {
  file_.write(box, voxels);
  if (!record_) return;
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  for (Index i = box.z.begin - slices_.begin; i < box.z.end - slices_.begin; ++i) {
    voxels_written_[i] += box.x.size() * box.y.size();
    if (voxels_written_[i] < slice_voxels_) continue;
    waiting_[i] = 1;
    ++whole_;
    changed_.notify_all();
  }
}

Range KeptSlices::next_to_record(Index most) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return stopping_ || recorded_ < whole_; });
  if (stopping_) return {};
  const auto first = std::ranges::find(waiting_, 1);
  const auto last = std::find(first, first + std::min<Index>(most, waiting_.end() - first), 0);
  std::fill(first, last, 0);
  return {slices_.begin + (first - waiting_.begin()), slices_.begin + (last - waiting_.begin())};
}

void KeptSlices::record_in_background() {
  // Nothing can interrupt a wait for the disk, so each is kept short. Much shorter ones would slow it down.
  constexpr double kSecondsPerWait = 0.3;
  constexpr Index kFirstBytes = 16 * kMiB;
  try {
    if (record_->is_durable()) file_.sync_layout();
    Index most = ceil_div(kFirstBytes, slice_bytes_);
    for (Range run = next_to_record(most); !run.empty(); run = next_to_record(most)) {
      const Stopwatch stopwatch;
      if (record_->is_durable()) file_.sync(run);
      record_->mark(run);
      file_.keep();
      if (stopwatch.seconds() > kSecondsPerWait) most = ceil_div(run.size(), 2);
      if (stopwatch.seconds() < kSecondsPerWait / 2) most = std::max(most, 2 * run.size());
      const std::lock_guard lock(mutex_);
      recorded_ += run.size();
      changed_.notify_all();
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

void KeptSlices::settle(const StopToken& stop) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, std::chrono::milliseconds(100),
                            [this] { return failure_ || recorded_ == whole_; })) {
    lock.unlock();
    stop.throw_if_requested("stopped before the output was on the disk");
    lock.lock();
  }
  if (failure_) std::rethrow_exception(failure_);
}

Index KeptSlices::abandon(const StopToken& stop) {
  try {
    settle(stop);
  } catch (const Error&) {
    // The first failure is the one to report.
  }
  stop_recorder();
  return record_ ? recorded_ : 0;
}

void KeptSlices::remove_record() {
  stop_recorder();
  // The kernel reports a failed write only once.
  if (failure_) std::rethrow_exception(failure_);
  if (record_) file_.drop_progress(record_->offset());
  record_.reset();
}

void KeptSlices::stop_recorder() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (recorder_.joinable()) recorder_.join();
}

}  // namespace ctrecon
