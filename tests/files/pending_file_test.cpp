#include "files/pending_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>

#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text);
  return text;
}

class OutputFile : public ScratchFolder {
 protected:
  fs::path path = folder / "out.h5";
  fs::path partial = folder / "out.h5.partial";
};

TEST_F(OutputFile, AppearsOnlyOnCommit) {
  PendingFile file({path});
  file.file().write(0, 4, "done");
  EXPECT_FALSE(fs::exists(path));
  file.commit();
  EXPECT_EQ(contents(path), "done");
  EXPECT_FALSE(fs::exists(partial));
}

TEST_F(OutputFile, AbandonedOverwriteKeepsTheOldFile) {
  std::ofstream(path) << "old";
  PendingFile({path, true}).file().write(0, 3, "new");
  EXPECT_EQ(contents(path), "old");
  EXPECT_FALSE(fs::exists(partial));
}

TEST_F(OutputFile, SecondWriterIsRefusedAndDisturbsNothing) {
  PendingFile first({path});
  first.file().write(0, 5, "first");
  EXPECT_THAT([&] { PendingFile second({path, true}); }, IsRefusedWith("another process"));
  first.commit();
  EXPECT_EQ(contents(path), "first");
}

TEST_F(OutputFile, LeftoverIsReplacedWithoutEmptyingAHardLinkToIt) {
  std::ofstream(partial) << "a long leftover";
  fs::create_hard_link(partial, folder / "twin");
  PendingFile file({path});
  EXPECT_EQ(file.file().size(), 0);
  EXPECT_EQ(contents(folder / "twin"), "a long leftover");
}

TEST_F(OutputFile, FileThatAppearsBeforeTheCommitIsKeptAndSoIsTheResult) {
  {
    PendingFile file({path});
    file.file().write(0, 4, "ours");
    std::ofstream(path) << "theirs";
    EXPECT_THROW(file.commit(), Error);
  }
  EXPECT_EQ(contents(path), "theirs");
  EXPECT_EQ(contents(partial), "ours");
}

TEST_F(OutputFile, ErrorSaysThatTheDiskIsFull) {
  const PosixFile full(::open("/dev/full", O_WRONLY), "volume.h5");
  ASSERT_GE(full.descriptor(), 0);
  EXPECT_THAT([&] { full.write(0, 4, "data"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("disk is full")));
}

TEST_F(OutputFile, AMappingThatOutlivesItsWriterHoldsNoLock) {
  std::optional<PosixFile> file = open_locked(partial, path);
  void* const mapping = ::mmap(nullptr, kPageBytes, PROT_WRITE, MAP_SHARED, file->descriptor(), 0);
  ASSERT_NE(mapping, MAP_FAILED);
  EXPECT_TRUE(is_locked(partial));
  file.reset();
  EXPECT_FALSE(is_locked(partial));
  ::munmap(mapping, kPageBytes);
}

TEST_F(OutputFile, TheLockLeavesTheContentsFreeAndMeetsALockOnTheWholeFile) {
  std::optional<PosixFile> file = open_locked(partial, path);
  const PosixFile other(::open(partial.c_str(), O_RDWR), partial);
  const auto lock_first = [&](off_t bytes) {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_len = bytes;
    return ::fcntl(other.descriptor(), F_OFD_SETLK, &lock) == 0;
  };
  constexpr off_t kWholeFile = 0;
  EXPECT_TRUE(lock_first(off_t{1} << 50));
  EXPECT_FALSE(lock_first(kWholeFile));
  file.reset();
  ASSERT_TRUE(lock_first(kWholeFile));
  EXPECT_TRUE(is_locked(partial));
  EXPECT_FALSE(open_locked(partial, path));
}

TEST_F(OutputFile, AFileThatAnotherJobHasReplacedIsLeftAlone) {
  std::optional<PendingFile> first(Output{path});
  fs::remove(partial);
  PendingFile second({path});
  second.file().write(0, 6, "second");
  EXPECT_THROW(first->check_space(1), Error);
  EXPECT_THROW(first->commit(), Error);
  first.reset();
  second.commit();
  EXPECT_EQ(contents(path), "second");
}

TEST_F(OutputFile, OffsetsPassFourBillionElements) {
  const PendingFile file({path});
  const RawArray array{.offset = 100, .shape = {1025, 2048, 2048}, .element_bytes = 1};
  const Box last{{2046, 2048}, {2047, 2048}, {1024, 1025}};
  array.write(file.file(), last, "ok");
  EXPECT_EQ(file.file().size(), 100 + Index{1025} * 2048 * 2048);
  std::string back = "..";
  array.read(file.file(), last, back.data());
  EXPECT_EQ(back, "ok");
}

}  // namespace
}  // namespace ctrecon
