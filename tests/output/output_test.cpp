#include <fstream>

#include "base/notice.hpp"
#include "ctrecon/ctrecon.hpp"
#include "files/hdf5/reader.hpp"
#include "output/stored_work.hpp"
#include "output/volume_output.hpp"
#include "support/counting_voxels.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"
#include "volumes/hdf5_volume_paths.hpp"

namespace ctrecon {
namespace {

class VolumeFile : public ScratchFolder {
 protected:
  std::filesystem::path path = folder / "out.h5";
};

TEST_F(VolumeFile, VolumeTakesBoxesSplitAlongAnyAxis) {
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

TEST_F(VolumeFile, ScanInMemoryGivesTheSameVolumeOnDisk) {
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

/// Runs jobs that give a warning only after they have written their voxels.
class LateWarnings : public ScratchFolder, public testing::WithParamInterface<const char*> {
 protected:
  LateWarnings() { std::ofstream(input) << "a scan"; }

  JobIdentity job() const { return {Json{{"size", {7, 5, 4}}}, {input}}; }

  void run(const Warnings& late, Shard shard = {}, bool is_strict = false) const {
    const WarningLog log([](std::string_view /*notice*/) {}, is_strict);
    VolumeOutput volume(grid, Output{.path = path, .sync = false, .resume = true, .shard = shard}, {input}, log,
                        job());
    const std::vector<Range> missing = volume.missing();
    Sink& sink = *volume.begin(job().with_job_id(Json::object()));
    const Box all = whole(grid.shape());
    for (const Range z : missing) write_counting_voxels(sink, grid.shape(), {all.x, all.y, z});
    for (const std::string& warning : late) warn(log, warning);
    try {
      volume.commit();
    } catch (const InputError&) {
      volume.abandon({});
      throw;
    }
  }

  /// Returns the warnings of the output, which must be whole.
  Warnings stored() const {
    EXPECT_TRUE(job().made(Output{path}));
    return warnings_in(stored_record(Output{path}));
  }

  const Grid grid{{7, 5, 4}, {1, 1, 1}};
  const std::filesystem::path input = folder / "scan";
  const std::filesystem::path path = folder / GetParam();
};

TEST_P(LateWarnings, AreStoredOnceAndAsTheyWereGiven) {
  run({"a \\ \"\u00b5\"\n\n", "b", "b"});
  EXPECT_EQ(stored(), (Warnings{"a \\ \"\u00b5\"\n\n", "b"}));
}

TEST_P(LateWarnings, OfAllShardsAreJoined) {
  run({"both", "first"}, {0, 2});
  run({"both", "second"}, {1, 2});
  EXPECT_THAT(stored(), testing::UnorderedElementsAre("both", "first", "second"));
}

TEST_P(LateWarnings, FailAStrictJobAndItsRerunButReachTheRunThatFinishesIt) {
  EXPECT_THAT([&] { run({"first"}, {}, /*is_strict=*/true); }, IsRefusedWith("first"));
  EXPECT_THAT([&] { run({}, {}, /*is_strict=*/true); }, IsRefusedWith("first"));
  EXPECT_FALSE(std::filesystem::exists(path));
  run({"second"});
  EXPECT_EQ(stored(), (Warnings{"first", "second"}));
}

TEST_P(LateWarnings, OfAnotherShardFailAStrictJoin) {
  run({"first"}, {0, 2});
  EXPECT_THAT([&] { run({}, {1, 2}, /*is_strict=*/true); }, IsRefusedWith("first"));
  EXPECT_FALSE(std::filesystem::exists(path));
  run({}, {1, 2});
  EXPECT_EQ(stored(), Warnings{"first"});
}

TEST_P(LateWarnings, ThatAHeaderHasNoRoomForAreCounted) {
  const std::string huge(2 * kSpareRecordBytes, 'x');
  run({"first", huge});
  EXPECT_THAT(stored(),
              testing::ElementsAre("first", testing::AnyOf(huge, testing::HasSubstr("no room for 1 more"))));
}

INSTANTIATE_TEST_SUITE_P(EachFormat, LateWarnings, testing::Values("v.h5", "v.tif", "v.nrrd", "v/"));

}  // namespace
}  // namespace ctrecon
