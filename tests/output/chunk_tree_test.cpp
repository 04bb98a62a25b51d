// Shows that a volume format needs only one class and one row, even if it is a tree of chunk files. The format here
// exists nowhere else, and gets overwriting, resuming, shards and the check for a finished job from the library.

#include <fmt/core.h>

#include <fstream>

#include "files/text_file.hpp"
#include "output/volume_output.hpp"
#include "support/counting_voxels.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"
#include "volumes/folder_volume_writer.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

// NAME.chunks holds meta.json, and a file Z/BAND/0 for each band of rows of each slice.
constexpr Index kBandRows = 2;
constexpr FolderLayout kTreeLayout{
    .metadata_name = "meta.json",
    .is_own_metadata = [](const std::string& text) { return text.starts_with(R"({"tree":)"); },
    .is_own_name = [](std::string_view name) { return name.find_first_not_of("0123456789/") == name.npos; }};

fs::path chunk_name(Index z, Index band) { return fmt::format("{}/{}/0", z, band); }

class ChunkTreeWriter final : public FolderVolumeWriter {
 public:
  ChunkTreeWriter(const Grid& grid, const Output& output, const Paths& inputs)
      : FolderVolumeWriter(kTreeLayout, output, inputs), bands_(cut({0, grid.size().y()}, kBandRows)) {}

  void lay_out(const VolumeHeader& header) override {
    resume(header, 0);
    folder_.write_metadata(Json{{"tree", header.settings}}.dump(), header.slice_bytes());
  }
  bool replace_record(const VolumeHeader& /*header*/) override { return false; }

  void resume(const VolumeHeader& header, Index /*voxels_offset*/) override {
    slices_ = header.shape[0];
    chunk_ = {0, {1, kBandRows, header.shape[2]}, voxel_bytes(header.type)};
  }
  Index voxels_offset() const override { return 0; }

  void write(const Box& box, const void* voxels) override {
    for_each_row(box, [&](const PosixFile& file, const Box& row, Index offset) {
      chunk_.write(file, row, static_cast<const std::byte*>(voxels) + offset);
    });
  }
  void read(const Box& box, void* voxels) const override {
    for_each_row(box, [&](const PosixFile& file, const Box& row, Index offset) {
      chunk_.read(file, row, static_cast<std::byte*>(voxels) + offset);
    });
  }

 private:
  Paths files_of(Range slices) const override {
    Paths names;
    for (Index z = slices.begin; z < slices.end; ++z) {
      for (Index band = 0; band < std::ssize(bands_); ++band) names.push_back(chunk_name(z, band));
    }
    return names;
  }

  /// Calls visit(chunk file, the row within the chunk, byte offset of the row within the box) for each row.
  template <class Visit>
  void for_each_row(const Box& box, Visit visit) const {
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      for (Index y = box.y.begin; y < box.y.end; ++y) {
        visit(folder_.open(chunk_name(z, y / kBandRows)), Box{box.x, {y % kBandRows, y % kBandRows + 1}, {0, 1}},
              box.offset(box.x.begin, y, z) * chunk_.element_bytes);
      }
    }
  }

  std::vector<Range> bands_;
  RawArray chunk_;
};

std::string chunk_tree_record(const fs::path& path, std::optional<ExpectedVoxels> expected) {
  Index bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.is_regular_file() && entry.path().filename() == "0") bytes += static_cast<Index>(entry.file_size());
  }
  return !expected || bytes == expected->slices * expected->slice_bytes ? read_text_file(path / "meta.json") : "";
}

VolumeFormat chunk_tree_format() {
  return {.name = "a chunk tree",
          .endings = {".chunks", ".chunks/"},
          .is_folder = true,
          .make_writer = make_writer<ChunkTreeWriter>,
          .is_volume = [](const fs::path& path) { return kTreeLayout.is_volume(path); },
          .stored_record = chunk_tree_record};
}

class ChunkTree : public ScratchFolder {
 protected:
  ChunkTree() {
    formats.push_back(chunk_tree_format());
    std::ofstream(input) << "a scan";
  }

  /// Completes `output` with the tree's name, and finds its format by that name.
  VolumeTarget target(Output output = {}) const {
    if (output.path.empty()) output.path = path;
    return {output, *format_named_by(output.path, formats)};
  }

  JobIdentity job(Index slices = 4) const { return {Json{{"size", {7, 5, slices}}}, {input}}; }

  /// Runs a job of `slices` slices, and fails after `stop_after` of them if that is not negative. Returns the
  /// slices that the job had to write.
  std::vector<Range> run(const Output& output, Index slices = 4, Index stop_after = -1) {
    const Grid grid({7, 5, slices}, {1, 1, 1});
    const Box all = whole(grid.shape());
    VolumeOutput volume(grid, target(output), {input},
                        WarningLog([&](std::string_view notice) { notices += notice; }), job(slices));
    std::vector<Range> missing = volume.missing();
    Sink& sink = *volume.begin(job(slices).with_job_id(Json::object()));
    for (const Range range : missing) {
      for (const Range z : cut(range, 1)) {
        if (z.begin == stop_after) {
          volume.abandon({});
          return missing;
        }
        for (const Range y : cut(all.y, 3)) write_counting_voxels(sink, grid.shape(), {all.x, y, z});
      }
    }
    volume.commit();
    return missing;
  }

  /// Joins the chunks without the writer's help.
  template <class Voxel = float>
  std::vector<Voxel> stored_voxels(Index slices = 4) const {
    std::vector<Voxel> voxels;
    for (Index chunk = 0; chunk < 3 * slices; ++chunk) {
      std::ifstream file(path / chunk_name(chunk / 3, chunk % 3), std::ios::binary);
      for (Voxel voxel{}; file.read(reinterpret_cast<char*>(&voxel), sizeof voxel);) voxels.push_back(voxel);
    }
    return voxels;
  }

  static std::vector<std::string> names_in(const fs::path& place) {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(place)) names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  std::vector<VolumeFormat> formats{volume_formats().begin(), volume_formats().end()};
  const fs::path input = folder / "scan";
  const fs::path path = folder / "v.chunks";
  const std::vector<float> expected = counting_voxels({4, 5, 7});
  std::string notices;
};

TEST_F(ChunkTree, IsWrittenAndFoundFinishedWithOrWithoutALastSlash) {
  for (const fs::path& name : {path, path / ""}) {
    EXPECT_FALSE(job().has_finished(target({name})));
    run({name});
    EXPECT_EQ(stored_voxels(), expected);
    EXPECT_THAT(names_in(path), testing::ElementsAre("0", "1", "2", "3", "meta.json"));
    EXPECT_THAT(names_in(folder), testing::ElementsAre("scan", "v.chunks"));
    EXPECT_TRUE(job().has_finished(target({name})));
    fs::remove_all(path);
  }
  EXPECT_EQ(notices, "");
}

TEST_F(ChunkTree, IsNotFinishedWithoutAChunkOrForOtherSettings) {
  run({});
  const JobIdentity other(Json{{"size", {7, 5, 4}}, {"filter", "hann"}}, {input});
  EXPECT_THAT([&] { other.has_finished(target()); }, IsRefusedWith("other settings"));
  fs::remove(path / chunk_name(2, 1));
  EXPECT_THAT([&] { job().has_finished(target()); }, IsRefusedWith("not the whole result"));
  EXPECT_FALSE(job().has_finished(target({.overwrite = true})));
}

TEST_F(ChunkTree, IsReplacedOnlyOnRequestAndLeavesNoStaleChunks) {
  run({});
  std::ofstream(path / "3/.DS_Store") << "litter";
  EXPECT_THAT([&] { run({}, 2); }, IsRefusedWith("exists"));
  run({.overwrite = true}, 2);
  EXPECT_EQ(stored_voxels(2), counting_voxels({2, 5, 7}));
  EXPECT_THAT(names_in(path), testing::ElementsAre("0", "1", "meta.json"));
  EXPECT_THAT(names_in(folder), testing::ElementsAre("scan", "v.chunks"));
}

TEST_F(ChunkTree, IsNeverReplacedIfAUserAddedAFileDeepInIt) {
  run({});
  std::ofstream(path / "2/1/notes.txt") << "mine";
  EXPECT_THAT([&] { run({.overwrite = true}); }, IsRefusedWith("also holds 2/1/notes.txt"));
  EXPECT_EQ(stored_voxels(), expected);
  EXPECT_TRUE(fs::exists(path / "2/1/notes.txt"));
}

TEST_F(ChunkTree, IsNeverReplacedThroughALinkToAnotherFolder) {
  run({});
  fs::rename(path / "2", folder / "moved");
  fs::create_directory_symlink(folder / "moved", path / "2");
  EXPECT_THAT([&] { run({.overwrite = true}); }, IsRefusedWith("also holds 2"));
  EXPECT_EQ(stored_voxels(), expected);
}

TEST_F(ChunkTree, ResumesWithItsPreviewButNotForAnotherJob) {
  run({}, 4, /*stop_after=*/3);
  EXPECT_FALSE(fs::exists(path));
  EXPECT_THAT([&] { check_work_is_own(target(), job(5)); }, IsRefusedWith("another job"));
  EXPECT_THAT(run({.preview = folder / "v.png", .resume = true}), testing::ElementsAre(Range{3, 4}));
  EXPECT_EQ(stored_voxels(), expected);
  EXPECT_THAT(names_in(folder), testing::ElementsAre("scan", "v.chunks", "v.png"));
}

TEST_F(ChunkTree, StartsAnewWithoutTheChunksOfAnInterruptedRun) {
  run({}, 4, /*stop_after=*/3);
  run({}, 2);
  EXPECT_THAT(names_in(path), testing::ElementsAre("0", "1", "meta.json"));
}

TEST_F(ChunkTree, IsJoinedFromShardsAsUint16) {
  const VoxelEncoding encoding{.type = VoxelType::uint16, .window = VoxelWindow{0, 65535}};
  run({.voxels = encoding, .shard = {1, 2}});
  EXPECT_FALSE(fs::exists(path));
  run({.voxels = encoding, .shard = {0, 2}});
  EXPECT_THAT(stored_voxels<std::uint16_t>(), testing::ElementsAreArray(expected));
  EXPECT_TRUE(job().has_finished(target({.voxels = encoding})));
  EXPECT_THAT(names_in(folder), testing::ElementsAre("scan", "v.chunks"));
}

TEST_F(ChunkTree, RefusesCompressionAndAPreviewInside) {
  EXPECT_THAT([&] { run({.voxels = {.compress = true}}); }, IsRefusedWith("is for HDF5"));
  run({});
  EXPECT_THAT([&] { run({.overwrite = true, .preview = path / "v.png"}); }, IsRefusedWith("beside it"));
}

}  // namespace
}  // namespace ctrecon
