#include "ctrecon/ctrecon.hpp"
#include "files/hdf5/reader.hpp"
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

}  // namespace
}  // namespace ctrecon
