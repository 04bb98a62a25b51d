// Runs the threads that read scans, write volumes and record finished slices, so that the sanitizers can watch
// them. The tests use only the public API. The scans and volumes are just large enough to be shared among threads.

#include <hdf5.h>
#include <omp.h>
#include <png.h>
#include <tiffio.h>

#include <cmath>
#include <fstream>
#include <future>
#include <set>

#include "ctrecon/ctrecon.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

using Counts = std::vector<std::uint16_t>;

constexpr double kOpenBeam = 50000;

CircularOrbit orbit_of(Index views, Index side) {
  return {.source_to_axis = 400,
          .source_to_detector = 800,
          .rows = side,
          .columns = side,
          .pixel_width = 1,
          .pixel_height = 1,
          .angles = even_angles(views)};
}

Phantom off_center_ellipsoid() { return {{{.center = {2, -1, 1}, .semi_axes = {9, 8, 7}, .attenuation = 0.05}}}; }

/// Expects the largest difference to stay below `tolerance` times the largest expected value.
void expect_close(const Array& actual, const Array& expected, float tolerance = 1e-4F) {
  ASSERT_EQ(actual.shape(), expected.shape());
  const float peak = *std::max_element(expected.data(), expected.data() + expected.size());
  ASSERT_GT(peak, 0);
  EXPECT_TRUE(std::equal(actual.data(), actual.data() + actual.size(), expected.data(),
                         [&](float a, float b) { return std::abs(a - b) <= tolerance * peak; }));
}

class FileThreads : public ScratchFolder {
 protected:
  FileThreads() { omp_set_num_threads(4); }
  ~FileThreads() override { omp_set_num_threads(threads_before_); }

  /// Two devices, each with threads of its own that read and write.
  FdkOptions options{.devices = "cpu:threads=2,cpu:threads=2", .on_notice = [](std::string_view) {}};

 private:
  const int threads_before_ = omp_get_max_threads();
};

/// Stores one scan in each layout that has its own way of being read.
class ReadingThreads : public FileThreads {
 protected:
  /// The headers of more than 64 image files are read by several threads.
  static constexpr Index kViews = 72;
  static constexpr Index kSide = 128;

  static const Array& line_integrals() {
    static const Array values = simulate(off_center_ellipsoid(), Geometry(orbit_of(kViews, kSide)));
    return values;
  }

  static const Counts& counts() {
    static const Counts values = [] {
      Counts all(line_integrals().size());
      std::transform(line_integrals().data(), line_integrals().data() + all.size(), all.begin(),
                     [](float integral) { return std::lround(kOpenBeam * std::exp(-integral)); });
      return all;
    }();
    return values;
  }

  static Counts frame(Index view) {
    const auto first = counts().begin() + view * kSide * kSide;
    return {first, first + kSide * kSide};
  }

  /// Writes a contiguous dataset if `chunk` is empty, and shuffled gzip chunks otherwise.
  fs::path write_hdf5(const std::vector<hsize_t>& chunk) const {
    const fs::path path = folder / "scan.h5";
    const std::array<hsize_t, 3> extents{kViews, kSide, kSide};
    const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(3, extents.data(), nullptr);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (!chunk.empty()) {
      H5Pset_chunk(creation, 3, chunk.data());
      H5Pset_shuffle(creation);
      H5Pset_deflate(creation, 1);
    }
    const hid_t dataset = H5Dcreate2(file, "frames", H5T_NATIVE_UINT16, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    EXPECT_GE(H5Dwrite(dataset, H5T_NATIVE_UINT16, H5S_ALL, H5S_ALL, H5P_DEFAULT, counts().data()), 0);
    for (const hid_t id : {dataset, creation, space, file}) H5Idec_ref(id);
    return path.string() + ":/frames";
  }

  fs::path image_path(Index view, const char* ending) const {
    return folder / ("view_" + std::to_string(view) + ending);
  }

  /// Every other file is compressed, so that plain and decoded reads run side by side.
  fs::path write_tiffs() const {
    for (Index view = 0; view < kViews; ++view) {
      TIFF* const tiff = TIFFOpen(image_path(view, ".tif").c_str(), "w");
      for (const int tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH}) TIFFSetField(tiff, tag, int{kSide});
      TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
      TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
      TIFFSetField(tiff, TIFFTAG_COMPRESSION, view % 2 == 0 ? COMPRESSION_LZW : COMPRESSION_NONE);
      EXPECT_GT(TIFFWriteEncodedStrip(tiff, 0, frame(view).data(), 2 * kSide * kSide), 0);
      TIFFClose(tiff);
    }
    return folder;
  }

  fs::path write_pngs() const {
    for (Index view = 0; view < kViews; ++view) {
      png_image image{};
      image.version = PNG_IMAGE_VERSION;
      image.width = image.height = kSide;
      image.format = PNG_FORMAT_LINEAR_Y;
      EXPECT_NE(
          png_image_write_to_file(&image, image_path(view, ".png").c_str(), 0, frame(view).data(), 0, nullptr), 0);
    }
    return folder;
  }

  Scan open(const fs::path& path, const Corrections& corrections = {}) const {
    return open_scan(path, {.source_to_axis = 400,
                            .source_to_detector = 800,
                            .pixel_width = 1,
                            .pixel_height = 1,
                            .arc = 360,
                            .open_beam = kOpenBeam,
                            .corrections = corrections,
                            .on_notice = options.on_notice});
  }

  /// The grid has few voxels, but is tall enough to need nearly all detector rows.
  Array reconstruct(const Scan& scan) const { return fdk(scan, Grid({4, 4, 12}, {4, 4, 5}), options); }

  void expect_to_read(const fs::path& path) const {
    static const Array expected = reconstruct(Scan(Geometry(orbit_of(kViews, kSide)), line_integrals()));
    expect_close(reconstruct(open(path)), expected, 0.01F);
  }
};

TEST_F(ReadingThreads, ContiguousHdf5) { expect_to_read(write_hdf5({})); }

TEST_F(ReadingThreads, GzipChunksOfOneFrame) { expect_to_read(write_hdf5({1, kSide, kSide})); }

TEST_F(ReadingThreads, GzipChunksOfSeveralFrames) { expect_to_read(write_hdf5({8, 32, 64})); }

TEST_F(ReadingThreads, TiffFolder) { expect_to_read(write_tiffs()); }

TEST_F(ReadingThreads, PngFolder) { expect_to_read(write_pngs()); }

TEST_F(ReadingThreads, CorrectedScanAndItsConvertedCopyGiveOneVolume) {
  const Scan scan =
      open(write_hdf5({1, kSide, kSide}), {.drift = true, .outliers = 0.5, .rings = 1, .beam_hardening = {1, 0.1}});
  convert_scan(scan, {folder / "converted.h5"}, {.on_notice = options.on_notice});
  expect_close(reconstruct(scan), reconstruct(open_scan(folder / "converted.h5")));
}

class WritingThreads : public FileThreads {
 protected:
  WritingThreads() { options.devices = "cpu:threads=2:memory=1MiB,cpu:threads=2:memory=1MiB"; }

  Scan simulated_scan() const {
    simulate_to_file(off_center_ellipsoid(), orbit_of(8, 48), {folder / "scan.h5"}, {.exposure = Exposure{}});
    return open_scan(folder / "scan.h5");
  }

  /// Reads one page into a slice of `volume`.
  static void read_page(TIFF* tiff, Index slice, Array& volume) {
    ASSERT_NE(tiff, nullptr);
    for (Index y = 0; y < volume.shape()[1]; ++y) ASSERT_EQ(TIFFReadScanline(tiff, &volume(slice, y, 0), y), 1);
  }

  static auto open_tiff(const fs::path& path) {
    return std::unique_ptr<TIFF, decltype(&TIFFClose)>(TIFFOpen(path.c_str(), "r"), TIFFClose);
  }

  Array read_back(const fs::path& path) const {
    if (path.extension() == ".h5") return read_volume(path).values;
    Array volume(grid.shape());
    if (path.extension() == ".nrrd") {
      const Index bytes = volume.size() * Index{sizeof(float)};
      std::ifstream(path).seekg(-bytes, std::ios::end).read(reinterpret_cast<char*>(volume.data()), bytes);
    } else if (path.extension() == ".tif") {
      const auto tiff = open_tiff(path);
      for (Index z = 0; z < grid.size().z(); ++z, TIFFReadDirectory(tiff.get())) read_page(tiff.get(), z, volume);
    } else {
      std::set<fs::path> slices(fs::directory_iterator(path), {});
      slices.erase(path / "ctrecon.json");
      EXPECT_EQ(std::ssize(slices), grid.size().z());
      for (Index z = 0; const fs::path& slice : slices) read_page(open_tiff(slice).get(), z++, volume);
    }
    return volume;
  }

  /// The volume is larger than the memory of both devices, so it is written in several parts.
  const Grid grid{{96, 96, 64}, {0.2, 0.2, 0.3}};
  const Scan scan = simulated_scan();
  const Array expected = fdk(scan, grid, options);
};

TEST_F(WritingThreads, EveryFormatIsStoppedAndResumed) {
  for (const char* name : {"volume.h5", "volume.tif", "volume.nrrd", "slices/"}) {
    SCOPED_TRACE(name);
    const Output output{.path = folder / name, .resume = true};
    FdkOptions stopping = options;
    stopping.on_progress = [](double fraction) { return fraction < 0.5; };
    EXPECT_THROW(fdk_to_file(scan, grid, output, stopping), Cancelled);
    fdk_to_file(scan, grid, output, options);
    expect_close(read_back(output.path), expected);
  }
}

TEST_F(WritingThreads, CompressedIntegersWithAPreview) {
  const Output output{.path = folder / "volume.h5",
                      .voxels = {.type = VoxelType::uint16, .compress = true},
                      .preview = folder / "volume.png"};
  fdk_to_file(scan, grid, output, options);
  expect_close(read_back(output.path), expected);
  EXPECT_GT(fs::file_size(output.preview), 0U);
}

TEST_F(WritingThreads, ShardsRunAtOnceAndAreJoined) {
  constexpr Index kShards = 3;
  const fs::path path = folder / "slices/";
  std::vector<std::future<RunReport>> shards(kShards);
  for (Index index = 0; index < kShards; ++index) {
    shards[index] = std::async(std::launch::async, [&, index] {
      return fdk_to_file(scan, grid, {.path = path, .shard = {index, kShards}}, options);
    });
  }
  for (auto& shard : shards) shard.get();
  expect_close(read_back(path), expected);
}

}  // namespace
}  // namespace ctrecon
