#include <cmath>
#include <numeric>
#include <thread>

#include "corrections/flat_field.hpp"
#include "ctrecon/fdk.hpp"
#include "files/hdf5/library.hpp"
#include "scan/scan_contents.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

using hdf5::Handle;

constexpr Shape kShape = {8, 9, 10};
constexpr H5Z_filter_t kCountingFilter = 300;  // in the range that HDF5 keeps for tests
int decoded_chunks = 0;

const ScanOptions kOptions{.source_to_axis = 100,
                           .source_to_detector = 200,
                           .pixel_width = 1,
                           .pixel_height = 1,
                           .arc = 360,
                           .open_beam = 1000};

Handle contiguous() { return Handle(H5Pcreate(H5P_DATASET_CREATE)); }

Handle chunked(const std::array<hsize_t, 3>& chunk) {
  Handle creation = contiguous();
  H5Pset_chunk(creation, 3, chunk.data());
  return creation;
}

class ScanFile : public ScratchFolder {
 protected:
  /// Each sample is its own offset in the array.
  Scan write_and_open(hid_t type, hid_t creation, hsize_t user_block = 0) {
    {
      const Handle file_creation(H5Pcreate(H5P_FILE_CREATE));
      H5Pset_userblock(file_creation, user_block);
      const Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, file_creation, H5P_DEFAULT));
      const Handle group(H5Gcreate2(file, "exchange", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
      const std::vector<hsize_t> extents(kShape.begin(), kShape.end());
      const Handle space(H5Screate_simple(3, extents.data(), nullptr));
      const Handle data(H5Dcreate2(group, "data", type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
      std::vector<int> samples(whole(kShape).count());
      std::iota(samples.begin(), samples.end(), 0);
      EXPECT_GE(H5Dwrite(data, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, samples.data()), 0);
    }
    return open_scan(path, kOptions);
  }

  static void expect_box(const Scan& scan, const Box& box) {
    std::vector<std::uint16_t> samples(box.count());
    ScanContents::of(scan).frames->read(box, samples.data());
    std::vector<std::uint16_t> all(whole(kShape).count());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::uint16_t> expected(box.count());
    copy_region(box, 2, all.data(), whole(kShape), expected.data(), box);
    EXPECT_EQ(samples, expected);
  }

  static void expect_boxes_from_threads(const Scan& scan) {
    std::vector<std::thread> threads;
    for (const Box& box : {whole(kShape), Box{{0, 10}, {2, 7}, {1, 6}}, Box{{3, 8}, {8, 9}, {7, 8}}}) {
      threads.emplace_back([&scan, box] { expect_box(scan, box); });
    }
    for (std::thread& thread : threads) thread.join();
  }

  static Storage storage(const Scan& scan) { return ScanContents::of(scan).frames->storage(); }

  std::filesystem::path path = folder / "scan.h5";
};

TEST_F(ScanFile, PlainSamplesBehindAUserBlockAreReadInParallel) {
  const Scan scan = write_and_open(H5T_NATIVE_UINT16, contiguous(), 1024);
  EXPECT_EQ(storage(scan), (Storage{.type = SampleType::uint16, .parallel = true}));
  expect_boxes_from_threads(scan);
}

TEST_F(ScanFile, BigEndianSamplesAreConverted) {
  const Scan scan = write_and_open(H5T_STD_U16BE, contiguous());
  EXPECT_EQ(storage(scan), Storage{.type = SampleType::uint16});
  expect_boxes_from_threads(scan);
}

TEST_F(ScanFile, ChunksWithoutFiltersNeedNoDecoding) {
  const Scan scan = write_and_open(H5T_NATIVE_UINT16, chunked({3, 4, 4}));
  EXPECT_EQ(storage(scan), (Storage{.type = SampleType::uint16, .host_bytes = (1024 + 9 * 8) << 10}));
  expect_boxes_from_threads(scan);
}

TEST_F(ScanFile, AveragingAStackDecodesEachChunkOnce) {
  H5Z_class2_t filter{};
  filter.version = H5Z_CLASS_T_VERS;
  filter.id = kCountingFilter;
  filter.encoder_present = filter.decoder_present = 1;
  filter.filter = [](unsigned flags, size_t, const unsigned*, size_t bytes, size_t*, void**) {
    if ((flags & H5Z_FLAG_REVERSE) != 0) ++decoded_chunks;
    return bytes;
  };
  ASSERT_GE(H5Zregister(&filter), 0);
  const Handle creation = chunked({3, 2, 2});
  H5Pset_filter(creation, kCountingFilter, H5Z_FLAG_MANDATORY, 0, nullptr);
  decoded_chunks = 0;  // The survey's reads count too.
  const Scan scan = write_and_open(H5T_NATIVE_UINT16, creation);
  EXPECT_EQ(storage(scan).decoded_chunk, (Shape{3, 2, 2}));

  const std::vector<float> mean = mean_frame(*ScanContents::of(scan).frames, whole(kShape));
  EXPECT_EQ(decoded_chunks, 3 * 5 * 5);
  for (std::size_t pixel = 0; pixel < mean.size(); ++pixel) EXPECT_FLOAT_EQ(mean[pixel], pixel + 3.5 * 90);
}

TEST_F(ScanFile, TruncationAfterOpeningIsNoticed) {
  const Scan scan = write_and_open(H5T_NATIVE_UINT16, contiguous());
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 100);
  EXPECT_THAT([&] { read_line_integrals(scan); }, IsRefusedWith("truncated"));
  EXPECT_THAT([&] { expect_box(scan, whole(kShape)); }, IsRefusedWith("truncated"));
}

TEST_F(ScanFile, CallersErrorHandlerIsNeitherCalledNorLostAndNothingStaysOpen) {
  int calls = 0;
  const H5E_auto2_t count_call = [](hid_t, void* counter) { return ++*static_cast<int*>(counter); };
  H5Eset_auto2(H5E_DEFAULT, count_call, &calls);
  write_and_open(H5T_NATIVE_UINT16, contiguous());
  std::filesystem::resize_file(path, 1000);
  EXPECT_THAT([&] { open_scan(path, kOptions); }, IsRefusedWith("truncated"));
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);

  EXPECT_LT(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), 0);
  EXPECT_EQ(calls, 1);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

TEST(Slices, AFewReadOnlyTheirRowsEvenForRings) {
  struct ObservedSource final : Source {
    Storage storage() const override { return {}; }
    void read(const Box& box, void* samples) const override {
      std::fill_n(static_cast<float*>(samples), box.count(), 1.0F);
      const std::lock_guard lock(mutex);
      rows = hull(rows, box.y);
    }
    mutable std::mutex mutex;
    mutable Range rows;
  };
  const Geometry geometry({400, 800, 200, 16, 2, 2, {}, {}, 0, even_angles(12)});
  const auto frames = std::make_shared<ObservedSource>();
  const Scan scan = ScanContents::wrap(
      {.frames = frames, .selection = {{}, geometry.shape()}, .geometry = geometry, .corrections = {.rings = 2}});
  fdk(scan, field_of_view(geometry).slices({120, 122}), {.devices = "cpu"});
  EXPECT_TRUE(frames->rows.contains(120) && frames->rows.size() < 16);
}

}  // namespace
}  // namespace ctrecon
