#include "files/bulk_writer.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>

#include "base/host_limits.hpp"
#include "base/stopwatch.hpp"
#include "base/units.hpp"

namespace ctrecon {
namespace {

constexpr Index kHugePageBytes = 2 * kMiB;
/// Mapping takes some four times the processor time of writing, so fewer threads gain nothing.
constexpr Index kMappingThreads = 8;
constexpr Index kStretchBytes = kMappingThreads * kHugePageBytes;
/// MADV_POPULATE_WRITE of Linux 5.14, which older headers lack and older kernels refuse.
constexpr int kPopulateForWriting = 23;

/// These write in place, so claimed blocks cannot run out under a mapping, and no other machine has the file
/// cached.
bool has_local_blocks(const PosixFile& file) {
  struct statfs system {};
  return ::fstatfs(file.descriptor(), &system) == 0 &&
         (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC);
}

}  // namespace

bool write_mapped(const PosixFile& file, Index offset, Index bytes, const void* from, ThreadPool& pool) {
  if (offset + bytes > file.size()) return false;
  // One mapping serves all threads, as making or removing one stalls the faults of the others.
  const Index start = offset / kHugePageBytes * kHugePageBytes;
  const Range wanted{offset - start, offset - start + bytes};
  const Index length = round_up(wanted.end, kHugePageBytes);
  const auto unmap = [length](void* address) { ::munmap(address, length); };
  void* const address = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), start);
  if (address == MAP_FAILED) return false;
  const std::unique_ptr<std::byte, decltype(unmap)> mapping(static_cast<std::byte*>(address), unmap);
  ::madvise(address, length, MADV_HUGEPAGE);

  std::atomic<bool> complete = true;
  pool.for_each(length / kHugePageBytes, [&](Index page) {
    const Range own{std::max(page * kHugePageBytes, wanted.begin),
                    std::min((page + 1) * kHugePageBytes, wanted.end)};
    const Index aligned = own.begin / kPageBytes * kPageBytes;
    // It fails where the copy would get SIGBUS.
    if (::madvise(mapping.get() + aligned, own.end - aligned, kPopulateForWriting) == 0) {
      std::memcpy(mapping.get() + own.begin, static_cast<const std::byte*>(from) + (own.begin - wanted.begin),
                  own.size());
    } else {
      complete = false;
    }
  });
  return complete;
}

bool BulkWriter::mapping_may_pay(const PosixFile& file) {
  return has_local_blocks(file) && host_threads() >= kMappingThreads;
}

void BulkWriter::write(const RawArray& array, const Box& box, const void* from) {
  array.for_each_run(box, [&](Index in_file, Index bytes, Index in_box) {
    for (const Range stretch : cut({0, bytes}, kStretchBytes)) {
      write_stretch(in_file + stretch.begin, stretch.size(),
                    static_cast<const std::byte*>(from) + in_box + stretch.begin);
    }
  });
}

void BulkWriter::write_stretch(Index offset, Index bytes, const void* from) {
  if (bytes < kStretchBytes / 2) return file_.write(offset, bytes, from);
  const std::lock_guard lock(mutex_);
  if (!may_map_) return file_.write(offset, bytes, from);
  if (!pool_) pool_.emplace(kMappingThreads);

  // Both ways take turns at first. Then the slower gets a turn now and then, in case things have changed.
  constexpr Index kFirstTrials = 6;
  constexpr Index kTrialEvery = 32;
  const Index turn = stretches_++;
  const bool mapping_leads = seconds_per_byte_[1] < seconds_per_byte_[0];
  const bool maps = turn < kFirstTrials ? turn % 2 == 1 : mapping_leads != (turn % kTrialEvery == 0);
  const Stopwatch stopwatch;
  if (maps) may_map_ = write_mapped(file_, offset, bytes, from, *pool_);
  if (!maps || !may_map_) file_.write(offset, bytes, from);
  // Other work delays single stretches, so good news counts at once and bad news slowly.
  const double seconds = stopwatch.seconds() / static_cast<double>(bytes);
  double& lately = seconds_per_byte_[maps ? 1 : 0];
  lately = lately == 0 ? seconds : std::min(seconds, 1.05 * lately);
}

}  // namespace ctrecon
