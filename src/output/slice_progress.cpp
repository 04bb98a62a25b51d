#include "output/slice_progress.hpp"

#include <fstream>

#include "files/output_places.hpp"
#include "output/trailer.hpp"

namespace ctrecon {
namespace {

/// Returns an identifier that changes each time the machine starts, or an empty string if the kernel offers none.
std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace

std::vector<Range> runs_of(const std::vector<char>& done, Index first, bool wanted) {
  std::vector<Range> runs;
  for (Index z = first; z < first + std::ssize(done); ++z) {
    if ((done[z - first] != 0) != wanted) continue;
    if (runs.empty() || runs.back().end != z) runs.push_back({z, z});
    ++runs.back().end;
  }
  return runs;
}

SliceProgress::SliceProgress(const PosixFile& file, Json job, Range slices, Index voxels_offset, bool is_durable)
    : file_(&file),
      job_(std::move(job)),
      slices_(slices),
      voxels_offset_(voxels_offset),
      begin_(file.size()),
      boot_(is_durable ? "" : boot_id()),
      done_(slices.size()) {
  check_file_size_limit(marks_offset() + slices.size(), file.name());
  file.write(marks_offset(), slices.size(), done_.data());
  append_trailer(file, {{"job", job_},
                        {"slices", {slices.begin, slices.end}},
                        {"voxels_offset", voxels_offset},
                        {"record_offset", begin_},
                        {"boot_id", boot_}});
}

std::optional<SliceProgress> SliceProgress::read(const PosixFile& file) {
  const std::optional<Json> trailer = read_trailer(file);
  if (!trailer) return std::nullopt;
  SliceProgress progress(file);
  try {
    progress.job_ = trailer->at("job");
    progress.slices_ = {trailer->at("slices").at(0), trailer->at("slices").at(1)};
    progress.voxels_offset_ = trailer->at("voxels_offset");
    progress.begin_ = trailer->at("record_offset");
    progress.boot_ = trailer->at("boot_id");
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  const Range slices = progress.slices_;
  if (slices.begin < 0 || slices.empty() || slices.end > kMaxSide ||
      !Range{0, file.size()}.contains(progress.begin_) || progress.marks_offset() + slices.size() > file.size() ||
      (!progress.is_durable() && progress.boot_ != boot_id())) {
    return std::nullopt;
  }
  progress.done_.resize(slices.size());
  file.read(progress.marks_offset(), slices.size(), progress.done_.data());
  return progress;
}

void SliceProgress::mark(Range slices) const {
  const Index offset = marks_offset() + slices.begin - slices_.begin;
  file_->write(offset, slices.size(), std::vector<char>(slices.size(), 1).data());
  if (is_durable()) file_->sync(offset, slices.size());
}

}  // namespace ctrecon
