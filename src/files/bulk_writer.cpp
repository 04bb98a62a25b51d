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
/// Filling a mapping takes about three times the processor time of pwrite, so it needs many threads to be faster.
constexpr Index kMappingThreads = 8;
/// Writes are cut into stretches of this size, which give each thread one huge page.
constexpr Index kStretchBytes = kMappingThreads * kHugePageBytes;
/// A smaller write would spend more on the calls around a mapping than it gains.
constexpr Index kLeastMappedBytes = 128 * kKiB;
/// The numbers of stretches that are timed with pwrite and then through a mapping. Other work can delay any one
/// stretch, so only the best speeds are compared. Mapping gets more trials, as it suffers more from busy cores.
constexpr Index kPlainTrials = 2;
constexpr Index kMappedTrials = 8;
/// MADV_POPULATE_READ and MADV_POPULATE_WRITE of Linux 5.14, which older headers lack and older kernels refuse.
constexpr int kPopulateForReading = 22;
constexpr int kPopulateForWriting = 23;

/// Returns true on ext4 and XFS. They overwrite in place, so a mapping of allocated blocks cannot run out of space.
/// They are also local, so no other machine caches the file.
bool has_local_blocks(const PosixFile& file) {
  struct statfs system {};
  return ::fstatfs(file.descriptor(), &system) == 0 &&
         (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC);
}

/// Returns null if the system refuses.
std::shared_ptr<std::byte> map_for_writing(const PosixFile& file, Index start, Index length) {
  void* const address = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), start);
  if (address == MAP_FAILED) return nullptr;
  ::madvise(address, length, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(address), [length](std::byte* first) { ::munmap(first, length); }};
}

/// Copies to these bytes of a mapping. Returns false if the system cannot provide their pages.
bool copy_to_mapping(std::byte* mapping, Range bytes, const void* from) {
  const Index aligned = bytes.begin / kPageBytes * kPageBytes;
  // Populating the pages first turns a failure, which would raise SIGBUS during the copy, into an error code.
  if (::madvise(mapping + aligned, bytes.end - aligned, kPopulateForWriting) != 0) return false;
  std::memcpy(mapping + bytes.begin, from, bytes.size());
  return true;
}

}  // namespace

bool write_mapped(const PosixFile& file, Index offset, Index bytes, const void* from, ThreadPool& pool) {
  if (offset + bytes > file.size()) return false;
  // All threads share one mapping, because creating or removing a mapping stalls the page faults of other threads.
  const Index start = offset / kHugePageBytes * kHugePageBytes;
  const Range wanted{offset - start, offset - start + bytes};
  const Index length = round_up(wanted.end, kHugePageBytes);
  const std::shared_ptr<std::byte> mapping = map_for_writing(file, start, length);
  if (!mapping) return false;

  std::atomic<bool> complete = true;
  pool.for_each(length / kHugePageBytes, [&](Index page) {
    const Range in_page{std::max(page * kHugePageBytes, wanted.begin),
                        std::min((page + 1) * kHugePageBytes, wanted.end)};
    if (!copy_to_mapping(mapping.get(), in_page,
                         static_cast<const std::byte*>(from) + (in_page.begin - wanted.begin)))
      complete = false;
  });
  return complete;
}

bool read_into_cache(const PosixFile& file, Index offset, Index bytes) {
  const std::shared_ptr<std::byte> mapping = map_for_writing(file, offset, bytes);
  return mapping && ::madvise(mapping.get(), bytes, kPopulateForReading) == 0;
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

void BulkWriter::write_small(Index offset, Index bytes, const void* from) {
  if (!may_map_small_ || bytes < kLeastMappedBytes) return file_.write(offset, bytes, from);
  if (const std::unique_lock lock(small_write_mutex_, std::try_to_lock); lock)
    return file_.write(offset, bytes, from);
  std::call_once(is_mapped_, [this] {
    mapped_bytes_ = file_.size();
    mapping_ = map_for_writing(file_, 0, round_up(mapped_bytes_, kHugePageBytes));
  });
  if (!mapping_ || offset + bytes > mapped_bytes_ ||
      !copy_to_mapping(mapping_.get(), {offset, offset + bytes}, from))
    return file_.write(offset, bytes, from);
  // The pages leave the process, but stay in the file's cache with their new contents.
  const Index aligned = offset / kPageBytes * kPageBytes;
  ::madvise(mapping_.get() + aligned, offset + bytes - aligned, MADV_DONTNEED);
}

void BulkWriter::write_stretch(Index offset, Index bytes, const void* from) {
  if (bytes < kStretchBytes / 2) return write_small(offset, bytes, from);
  const std::lock_guard lock(mutex_);
  if (!may_map_) return file_.write(offset, bytes, from);
  if (!pool_) pool_.emplace(kMappingThreads);

  const bool maps = ++stretches_ > kPlainTrials;
  const Stopwatch stopwatch;
  if (maps) may_map_ = write_mapped(file_, offset, bytes, from, *pool_);
  if (!maps || !may_map_) file_.write(offset, bytes, from);

  double& best = maps ? best_mapped_speed_ : best_plain_speed_;
  best = std::max(best, static_cast<double>(bytes) / stopwatch.seconds());
  if (stretches_ == kPlainTrials + kMappedTrials && best_mapped_speed_ <= best_plain_speed_) may_map_ = false;
}

}  // namespace ctrecon
