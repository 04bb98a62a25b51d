#include "output/slice_progress.hpp"

#include <fstream>

#include "ctrecon/errors.hpp"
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

Json window_json(const std::optional<VoxelWindow>& window) {
  return window ? Json::array({window->low, window->high}) : Json();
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

SliceProgress::SliceProgress(const PosixFile& file, Json job, const VolumeHeader& header, Range slices,
                             Index voxels_offset, bool is_durable)
    : file_(&file),
      slices_(slices),
      voxels_offset_(voxels_offset),
      begin_(file.size()),
      boot_(is_durable ? "" : boot_id()),
      done_(slices.size()) {
  check_file_size_limit(marks_offset() + slices.size(), file.name());
  file.write(marks_offset(), slices.size(), done_.data());
  const Json& record = header.settings;
  trailer_ = with_warnings({{"job", std::move(job)},
                            {"window", window_json(header.window)},
                            {"slices", {slices.begin, slices.end}},
                            {"voxels_offset", voxels_offset},
                            {"record_offset", begin_},
                            {"boot_id", boot_}},
                           warnings_in(record));
  if (record.contains("request_id")) trailer_["request_id"] = record["request_id"];
  append_trailer(file, trailer_);
}

std::optional<SliceProgress> SliceProgress::read(const PosixFile& file) {
  const std::optional<Json> trailer = read_trailer(file);
  if (!trailer) return std::nullopt;
  SliceProgress progress(file);
  progress.trailer_ = *trailer;
  try {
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

bool SliceProgress::has_window(const std::optional<VoxelWindow>& window) const {
  return trailer_.value("window", Json()) == window_json(window);
}

void SliceProgress::store(const Warnings& warnings) {
  if (std::ranges::is_permutation(warnings, warnings_in(trailer_))) return;
  const Json trailer = with_warnings(trailer_, warnings);
  const Index size = file_->size();
  try {
    append_trailer(*file_, trailer);
  } catch (const Error&) {
    file_->resize(size);  // Half a trailer would hide the earlier one.
    throw;
  }
  if (is_durable()) file_->sync(size, file_->size() - size);
  trailer_ = trailer;
}

void SliceProgress::mark(Range slices) const {
  const Index offset = marks_offset() + slices.begin - slices_.begin;
  file_->write(offset, slices.size(), std::vector<char>(slices.size(), 1).data());
  if (is_durable()) file_->sync(offset, slices.size());
}

}  // namespace ctrecon
