// Walks the table of volume formats, so that a new row is tested without a change here.

#include "volumes/volume_format.hpp"

#include <fstream>
#include <set>

#include "base/if_readable.hpp"
#include "support/counting_voxels.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

TEST(VolumeFormats, EachEndingChoosesItsOwnFormatInAnyLetterCase) {
  std::set<std::string_view> names;
  for (const VolumeFormat& format : volume_formats()) {
    EXPECT_TRUE(names.insert(format.name).second) << format.name;
    ASSERT_FALSE(format.endings.empty()) << format.name;
    for (const std::string_view ending : format.endings) {
      std::string name = "some.folder/v" + std::string(ending);
      EXPECT_EQ(&format_of(name), &format) << name;
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
      EXPECT_EQ(&format_of(name), &format) << name;
      EXPECT_TRUE(format.is_folder || !ending.ends_with('/')) << name;
    }
  }
}

TEST(VolumeFormats, OddNames) {
  for (const char* name : {"", "v", "v.raw", ".tif", "a/.nrrd", "v.tif.partial", "tif", "."}) {
    EXPECT_EQ(format_named_by(name), nullptr) << name;
    EXPECT_EQ(format_of(name).name, "HDF5") << name;
  }
  for (const char* name : {"v.h5/", "v.tif//", "/", "./", ".hidden/"})
    EXPECT_EQ(format_of(name).name, "TIFF slices") << name;
  EXPECT_EQ(format_of(".hidden.tif").name, "BigTIFF");
}

TEST(VolumeFormats, HelpAndMessagesListThem) {
  EXPECT_EQ(format_choices(),
            "NAME.h5, NAME.ome.zarr, NAME.tif, NAME.nrrd, NAME.mha, NAME.mhd, NAME.vgi, NAME.dcm/, or NAME/ for "
            "TIFF slices");
  EXPECT_EQ(other_format_endings(), ".ome.zarr, .tif, .nrrd, .mha, .mhd, .vgi, .dcm/ and a folder/");
  EXPECT_EQ(compressing_formats().endings, ".h5");
}

/// Writes a small volume in the format whose row number is the test's parameter.
class EachVolumeFormat : public ScratchFolder, public testing::WithParamInterface<std::size_t> {
 protected:
  void write(const VoxelEncoding& encoding) {
    const std::unique_ptr<VolumeWriter> writer =
        format.make_writer(grid, {.path = path, .overwrite = true, .sync = false, .voxels = encoding}, {});
    const VolumeHeader header{grid.shape(), {0.5, 0.25, 2}, {-17.25, -6.125, -3}, "1/mm",
                              settings,     encoding.type,  encoding.window};
    expected = {header.shape[0], header.slice_bytes()};
    writer->lay_out(header);
    const std::vector<std::uint16_t> levels(values.begin(), values.end());
    const Box all = whole(header.shape);
    ASSERT_EQ(chunk_rows(header.shape), all.y.size());
    for (const Range z : cut(all.z, 1)) {
      const Box slice{all.x, all.y, z};
      const Index first = all.offset(slice);
      writer->write(slice, encoding.window ? static_cast<const void*>(&levels[first]) : &values[first]);
    }
    writer->commit();
  }

  /// Returns every way in which the format stores voxels. Each level of uint16 stands for its own number.
  std::vector<VoxelEncoding> encodings() const {
    std::vector<VoxelEncoding> all{{}, {VoxelType::uint16, VoxelWindow{0, 65535}}};
    if (format.only_type)
      std::erase_if(all, [&](const VoxelEncoding& one) { return one.type != format.only_type; });
    if (format.compresses) all.push_back({.compress = true});
    return all;
  }

  fs::path largest_file() const {
    if (!format.is_folder) return format.data_file != nullptr ? format.data_file(path) : path;
    fs::path largest;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (entry.is_regular_file() && (largest.empty() || entry.file_size() > fs::file_size(largest)))
        largest = entry;
    }
    return largest;
  }

  std::string stored_record() const {
    return if_readable([&] { return format.stored_record(path, expected); }).value_or("");
  }

  const VolumeFormat& format = volume_formats()[GetParam()];
  const fs::path path = folder / ("v" + std::string(format.endings.front()));
  const Grid grid{{70, 50, 4}, {0.5, 0.25, 2}};
  const std::vector<float> values = counting_voxels(grid.shape());
  const Json settings = {{"job_id", "the-job"}};
  ExpectedVoxels expected;
};

TEST_P(EachVolumeFormat, RecognizesWhatItWrote) {
  for (const VoxelEncoding& encoding : encodings()) {
    write(encoding);
    EXPECT_EQ(fs::is_directory(path), format.is_folder);
    EXPECT_EQ(is_volume_folder(path), format.is_folder);
    EXPECT_TRUE(format.is_volume(path));
    EXPECT_THAT(stored_record(), testing::HasSubstr("the-job"));
  }
}

TEST_P(EachVolumeFormat, HasNoRecordOnceItsLargestFileIsTruncated) {
  for (const VoxelEncoding& encoding : encodings()) {
    write(encoding);
    const fs::path largest = largest_file();
    fs::resize_file(largest, fs::file_size(largest) - kPageBytes - 2);
    EXPECT_EQ(stored_record(), "");
  }
}

TEST_P(EachVolumeFormat, TellsAVolumeFromOtherFilesIfScansShareItsNames) {
  if (!format.is_scan_input) return;
  if (format.is_folder) fs::create_directory(path);
  std::ofstream(format.is_folder ? path / "frame_0000.tif" : path) << "a scan";
  EXPECT_NE(if_readable([&] { return format.is_volume(path); }), true);
}

TEST_P(EachVolumeFormat, IsReadBack) {
  for (const VoxelEncoding& encoding : encodings()) {
    write(encoding);
    EXPECT_EQ(format_by_signature(path), &format);
    const VolumeFacts facts = format.reading.describe(path);
    EXPECT_EQ(facts.grid, grid);
    EXPECT_EQ(facts.type, name_of(sample_type_of(encoding.type)));
    EXPECT_EQ(facts.units, "1/mm");
    EXPECT_EQ(facts.window.has_value(), encoding.window.has_value());
    EXPECT_EQ(facts.settings, settings);

    std::vector<float> read(values.size());
    VolumeReader(path).read(whole(grid.shape()), read.data());
    EXPECT_EQ(read, values);
  }
}

INSTANTIATE_TEST_SUITE_P(Table, EachVolumeFormat, testing::Range(std::size_t{0}, volume_formats().size()));

}  // namespace
}  // namespace ctrecon
