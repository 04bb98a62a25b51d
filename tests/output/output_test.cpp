#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>

#include "ctrecon/ctrecon.hpp"
#include "engine/arrays.hpp"
#include "files/hdf5/reader.hpp"
#include "output/volume_output.hpp"
#include "preview/middle_slices.hpp"
#include "support/counting_voxels.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"
#include "volumes/hdf5_volume_paths.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text);
  return text;
}

/// Writes counting_voxels() in boxes of at most `steps` voxels along z, y and x.
void write_in_boxes(Sink& sink, const Shape& shape, const Shape& steps) {
  for (const Range x : cut({0, shape[2]}, steps[2])) {
    for (const Range y : cut({0, shape[1]}, steps[1])) {
      for (const Range z : cut({0, shape[0]}, steps[0])) write_counting_voxels(sink, shape, {x, y, z});
    }
  }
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

TEST_F(OutputFile, VolumeTakesBoxesSplitAlongAnyAxis) {
  const Grid grid({7, 5, 4}, {0.5, 0.25, 2}, {1, -2, 3});
  for (const Shape& steps : {Shape{4, 5, 7}, Shape{3, 5, 7}, Shape{4, 2, 7}, Shape{3, 2, 4}}) {
    VolumeOutput file(grid, Output{.path = path, .overwrite = true, .sync = false}, {});
    write_in_boxes(*file.begin(Json::object()), grid.shape(), steps);
    file.commit();

    const hdf5::Reader reader(path);
    EXPECT_THAT(reader.open(volume_paths::kData).numbers(140),
                testing::ElementsAreArray(counting_voxels(grid.shape())));
    EXPECT_EQ(VolumeReader(path).grid(), grid);
  }
}

TEST_F(OutputFile, ScanInMemoryGivesTheSameVolumeOnDisk) {
  const Geometry geometry(CircularOrbit{.source_to_axis = 100,
                                        .source_to_detector = 200,
                                        .rows = 12,
                                        .columns = 16,
                                        .pixel_width = 4,
                                        .pixel_height = 4,
                                        .angles = even_angles(30)});
  const Array line_integrals = simulate(head_phantom(geometry), geometry);
  const Scan scan(geometry, line_integrals);
  const Grid grid = field_of_view(geometry);
  const Array expected = fdk(scan, grid, {.devices = "cpu"});
  ASSERT_GT(expected(6, 8, 8), 0.05);

  const RunReport report = fdk_to_file(scan, grid, {path}, {.devices = "cpu"});
  EXPECT_THAT(hdf5::Reader(path).open(volume_paths::kData).numbers(expected.size()),
              testing::ElementsAreArray(expected.data(), expected.size()));
  EXPECT_GT(report.sync_seconds, 0);
  EXPECT_GT(report.seconds, report.setup_seconds + report.sync_seconds);
}

TEST(MiddleSlices, KeepsSubsampledPlanesAndPassesEverythingOn) {
  const Grid grid({2500, 5, 4}, {1, 1, 1});
  std::vector<float> volume(whole(grid.shape()).count());
  HostArraySink sink(volume.data(), grid.shape());
  MiddleSlices slices(grid, sink);
  write_in_boxes(slices, grid.shape(), {3, 2, 700});

  EXPECT_EQ(volume, counting_voxels(grid.shape()));
  const auto& [xy, xz, yz] = slices.slices();
  ASSERT_EQ(xy.across.count, 834);
  for (Index i = 0; i < 834; ++i) {
    ASSERT_EQ(xy.values[Index{4} * 834 + i], whole(grid.shape()).offset(3 * i, 4, 2));
    ASSERT_EQ(xz.values[Index{3} * 834 + i], whole(grid.shape()).offset(3 * i, 2, 3));
  }
  EXPECT_EQ(yz.values[1 * 5 + 3], whole(grid.shape()).offset(1250, 3, 1));
}

}  // namespace
}  // namespace ctrecon
