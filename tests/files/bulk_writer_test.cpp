#include "files/bulk_writer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "base/sample_type.hpp"
#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "files/cache_warmer.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

/// Asks the kernel itself whether it knows MADV_POPULATE_WRITE, which came with Linux 5.14. For an empty range,
/// madvise checks only that it knows the advice.
bool kernel_can_populate() {
  constexpr int kPopulateWrite = 23;
  return ::madvise(nullptr, 0, kPopulateWrite) == 0;
}

class BulkWriting : public ScratchFolder {
 protected:
  using Words = std::vector<std::uint32_t>;

  PosixFile open(int flags) const { return {::open((folder / "bulk").c_str(), flags | O_CREAT, 0600), "bulk"}; }

  static Words counting_words(Index bytes) {
    Words words(bytes / kFloatBytes);
    std::iota(words.begin(), words.end(), 1);
    return words;
  }

  static Words read(const PosixFile& file, Index offset, Index bytes) {
    Words words(bytes / kFloatBytes);
    file.read(offset, bytes, words.data());
    return words;
  }
};

TEST_F(BulkWriting, AMappedWriteTakesAnyRangeOrReturnsFalse) {
  constexpr Index kOffset = kMiB + 1236;
  constexpr Index kBytes = 5 * kMiB + 52;
  const PosixFile file = open(O_RDWR);
  const Words words = counting_words(kBytes);
  ThreadPool pool(3);
  EXPECT_FALSE(write_mapped(file, kOffset, kBytes, words.data(), pool)) << "past the end";
  file.resize(kOffset + kBytes + 8);
  EXPECT_FALSE(write_mapped(open(O_WRONLY), kOffset, kBytes, words.data(), pool));
  ASSERT_EQ(write_mapped(file, kOffset, kBytes, words.data(), pool), kernel_can_populate());
  EXPECT_TRUE(read(file, kOffset, kBytes) == (kernel_can_populate() ? words : Words(words.size())));
  EXPECT_EQ(read(file, kOffset - 8, 8), Words(2));
  EXPECT_EQ(read(file, kOffset + kBytes, 8), Words(2));
}

TEST_F(BulkWriting, PlainAndMappedWritesTogetherFillAnArray) {
  const RawArray array{1236, {15, 1001, 1003}, kFloatBytes};
  const Index bytes = whole(array.shape).count() * kFloatBytes;
  const PosixFile file = open(O_RDWR);
  file.resize(array.offset + bytes);
  const Words words = counting_words(bytes);
  BulkWriter(file, /*may_map=*/true).write(array, whole(array.shape), words.data());
  EXPECT_TRUE(read(file, array.offset, bytes) == words);
  EXPECT_EQ(file.size(), array.offset + bytes);
}

TEST_F(BulkWriting, TwoThreadsShareOneWriterBeyondItsTrials) {
  const RawArray array{1236, {2, 2048, 1025}, kFloatBytes};
  const Box all = whole(array.shape);
  const PosixFile file = open(O_RDWR);
  file.resize(array.offset + all.count() * kFloatBytes);
  const Words words = counting_words(all.count() * kFloatBytes);
  const Words zeros(words.size());
  BulkWriter writer(file, /*may_map=*/true);
  ThreadPool(1).for_each(2, [&](Index z) {
    const Box slice{all.x, all.y, {z, z + 1}};
    for (int i = 0; i < 6; ++i) writer.write(array, slice, zeros.data());
    writer.write(array, slice, words.data() + all.offset(slice));
  });
  EXPECT_TRUE(read(file, array.offset, all.count() * kFloatBytes) == words);
}

TEST_F(BulkWriting, SmallWritesOfManyThreadsFillAnArray) {
  const RawArray array{1236, {64, 257, 259}, kFloatBytes};
  const Box all = whole(array.shape);
  const PosixFile file = open(O_RDWR);
  file.resize(array.offset + all.count() * kFloatBytes);
  const Words words = counting_words(all.count() * kFloatBytes);
  BulkWriter writer(file, /*may_map=*/true);
  ThreadPool(7).for_each(all.z.size(), [&](Index z) {
    const Box slice{all.x, all.y, {z, z + 1}};
    writer.write(array, slice, words.data() + all.offset(slice));
  });
  EXPECT_TRUE(read(file, array.offset, all.count() * kFloatBytes) == words);
  EXPECT_EQ(file.size(), array.offset + all.count() * kFloatBytes);
}

TEST_F(BulkWriting, AWarmerCachesAllOfAFileAndLosesNoWrite) {
  if (!kernel_can_populate()) GTEST_SKIP() << "the kernel is older than 5.14";
  constexpr Index kBytes = 70 * kMiB + 12;
  const PosixFile file = open(O_RDWR);
  file.resize(kBytes);
  const Words words = counting_words(3 * kMiB);
  const auto is_all_cached = [&] {
    std::vector<unsigned char> pages(ceil_div(kBytes, ::sysconf(_SC_PAGESIZE)));
    void* const mapping = ::mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, file.descriptor(), 0);
    EXPECT_EQ(::mincore(mapping, kBytes, pages.data()), 0);
    ::munmap(mapping, kBytes);
    return std::ranges::all_of(pages, [](unsigned char page) { return (page & 1) != 0; });
  };
  const CacheWarmer warmer(file);
  file.write(15 * kMiB, 3 * kMiB, words.data());
  for (const Stopwatch stopwatch; !is_all_cached() && stopwatch.seconds() < 20;) std::this_thread::yield();
  EXPECT_TRUE(is_all_cached());
  EXPECT_TRUE(read(file, 15 * kMiB, 3 * kMiB) == words);
  EXPECT_EQ(file.size(), kBytes);
}

}  // namespace
}  // namespace ctrecon
