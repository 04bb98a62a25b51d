#include "output/slice_record.hpp"

#include <fstream>

#include "files/output_places.hpp"
#include "output/tail.hpp"

namespace ctrecon {
namespace {

/// New at each start of the machine. Empty if it is not to be had.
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

SliceRecord::SliceRecord(const PosixFile& file, Json job, Range slices, Index voxels_offset, bool is_durable)
    : file_(&file),
      job_(std::move(job)),
      slices_(slices),
      voxels_offset_(voxels_offset),
      begin_(file.size()),
      boot_(is_durable ? "" : boot_id()),
      done_(slices.size()) {
  check_file_size_limit(marks_offset() + slices.size(), file.name());
  file.write(marks_offset(), slices.size(), done_.data());
  append_tail(file, {{"job", job_},
                     {"slices", {slices.begin, slices.end}},
                     {"voxels_offset", voxels_offset},
                     {"record_offset", begin_},
                     {"boot_id", boot_}});
}

std::optional<SliceRecord> SliceRecord::read(const PosixFile& file) {
  const std::optional<Json> tail = read_tail(file);
  if (!tail) return std::nullopt;
  SliceRecord record(file);
  try {
    record.job_ = tail->at("job");
    record.slices_ = {tail->at("slices").at(0), tail->at("slices").at(1)};
    record.voxels_offset_ = tail->at("voxels_offset");
    record.begin_ = tail->at("record_offset");
    record.boot_ = tail->at("boot_id");
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  const Range slices = record.slices_;
  if (slices.begin < 0 || slices.empty() || slices.end > kMaxSide ||
      !Range{0, file.size()}.contains(record.begin_) || record.marks_offset() + slices.size() > file.size() ||
      (!record.is_durable() && record.boot_ != boot_id())) {
    return std::nullopt;
  }
  record.done_.resize(slices.size());
  file.read(record.marks_offset(), slices.size(), record.done_.data());
  return record;
}

void SliceRecord::mark(Range slices) const {
  const Index offset = marks_offset() + slices.begin - slices_.begin;
  file_->write(offset, slices.size(), std::vector<char>(slices.size(), 1).data());
  if (is_durable()) file_->sync(offset, slices.size());
}

}  // namespace ctrecon
