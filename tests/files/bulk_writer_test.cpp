#include "files/bulk_writer.hpp"

#include <fcntl.h>

#include <numeric>

#include "base/units.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

class BulkWriting : public ScratchFolder {
 protected:
  using Words = std::vector<std::uint32_t>;

  PosixFile open(int flags) const { return {::open((folder / "bulk").c_str(), flags | O_CREAT, 0600), "bulk"}; }

  static Words counting(Index bytes) {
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

TEST_F(BulkWriting, AMappedWriteStartsAndEndsAnywhereOrSaysThatItCannot) {
  constexpr Index kOffset = kMiB + 1236;
  constexpr Index kBytes = 5 * kMiB + 52;
  const PosixFile file = open(O_RDWR);
  const Words words = counting(kBytes);
  ThreadPool pool(3);
  EXPECT_FALSE(write_mapped(file, kOffset, kBytes, words.data(), pool)) << "past the end";
  file.resize(kOffset + kBytes + 8);
  EXPECT_FALSE(write_mapped(open(O_WRONLY), kOffset, kBytes, words.data(), pool));
  if (!write_mapped(file, kOffset, kBytes, words.data(), pool)) GTEST_SKIP() << "it needs Linux 5.14";
  EXPECT_TRUE(read(file, kOffset, kBytes) == words);
  EXPECT_EQ(read(file, kOffset - 8, 8), Words(2));
  EXPECT_EQ(read(file, kOffset + kBytes, 8), Words(2));
}

TEST_F(BulkWriting, BothWaysTogetherFillAnArray) {
  const RawArray array{1236, {15, 1001, 1003}, kFloatBytes};
  const Index bytes = whole(array.shape).count() * kFloatBytes;
  const PosixFile file = open(O_RDWR);
  file.resize(array.offset + bytes);
  const Words words = counting(bytes);
  BulkWriter(file, /*may_map=*/true).write(array, whole(array.shape), words.data());
  EXPECT_TRUE(read(file, array.offset, bytes) == words);
  EXPECT_EQ(file.size(), array.offset + bytes);
}

}  // namespace
}  // namespace ctrecon
