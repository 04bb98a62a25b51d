#include "bench_scan.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <cmath>

#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "files/hdf5/writer.hpp"
#include "formats/scan_paths.hpp"
#include "formats/scan_writer.hpp"
#include "plan/device.hpp"
#include "reference/noise.hpp"
#include "volumes/tiff_directory.hpp"

namespace ctrecon::bench {
namespace {

using Pixel = std::uint16_t (*)(Index view, Index row, Index column);

std::uint16_t scaled_noise(float scale, Index view, Index row, Index column) {
  return static_cast<std::uint16_t>(scale * reference::noise(view, row, column));
}
std::uint16_t count(Index view, Index row, Index column) { return scaled_noise(12000, view, row, column); }
std::uint16_t flat(Index /*view*/, Index row, Index column) {
  return 50000 + scaled_noise(4000, 1 << 20, row, column);
}
std::uint16_t dark(Index /*view*/, Index row, Index column) { return scaled_noise(100, 1 << 19, row, column); }

using Image = std::vector<std::uint16_t>;

void for_each_image(const Shape& shape, Pixel pixel, const std::function<void(const Box&, const Image&)>& use) {
  const Box all = whole(shape);
  run_tasks(all.z.size(), kUnlimited, {}, [&](Index view) {
    const Box frame{all.x, all.y, {view, view + 1}};
    Image values(frame.count());
    for (Index row = 0; row < all.y.size(); ++row) {
      for (Index column = 0; column < all.x.size(); ++column) {
        values[frame.offset(column, row, view)] = pixel(view, row, column);
      }
    }
    use(frame, values);
  });
}

void write_images(const PendingFile& file, const RawArray& array, Pixel pixel) {
  for_each_image(array.shape, pixel,
                 [&](const Box& frame, const Image& values) { array.write(file.file(), frame, values.data()); });
}

std::vector<char> deflated(const Image& values, int level) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::size_t bytes = values.size() * sizeof(values[0]);
  std::vector<char> result(libdeflate_zlib_compress_bound(compressor.get(), bytes));
  result.resize(libdeflate_zlib_compress(compressor.get(), values.data(), bytes, result.data(), result.size()));
  return result;
}

/// Replaces the file's dataset of frames by one in which each frame is a deflated chunk.
void write_deflated_frames(const PendingFile& pending, const Shape& shape) {
  constexpr int kLevel = 4;  // h5py's default
  const auto check = [&](hid_t result) { hdf5::check_write(result, pending.path()); };
  const std::array sides{static_cast<hsize_t>(shape[0]), static_cast<hsize_t>(shape[1]),
                         static_cast<hsize_t>(shape[2])};
  const std::array chunk{hsize_t{1}, sides[1], sides[2]};
  const hdf5::Handle file(H5Fopen(pending.path().c_str(), H5F_ACC_RDWR, hdf5::file_access(/*locking=*/false)));
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation, 3, chunk.data()));
  check(H5Pset_deflate(creation, kLevel));
  check(H5Ldelete(file, scan_paths::kFrames, H5P_DEFAULT));
  const hdf5::Handle frames(H5Dcreate2(file, scan_paths::kFrames, H5T_NATIVE_UINT16,
                                       hdf5::Handle(H5Screate_simple(3, sides.data(), nullptr)), H5P_DEFAULT,
                                       creation, H5P_DEFAULT));
  check(frames);
  for_each_image(shape, count, [&](const Box& frame, const Image& values) {
    const std::vector<char> bytes = deflated(values, kLevel);
    const std::array<hsize_t, 3> corner{static_cast<hsize_t>(frame.z.begin), 0, 0};
    const hdf5::Lock lock;
    check(H5Dwrite_chunk(frames, H5P_DEFAULT, 0, corner.data(), bytes.size(), bytes.data()));
  });
}

/// Returns the bytes of a TIFF of one uint16 image that come before its pixels.
std::string header_of_tiff(Index rows, Index columns) {
  constexpr Index kDirectoryOffset = 8;
  constexpr Index kHeaderBytes = 256;
  TiffDirectory tags(/*big=*/false, kDirectoryOffset);
  tags.add_long(TIFFTAG_IMAGEWIDTH, columns);
  tags.add_long(TIFFTAG_IMAGELENGTH, rows);
  tags.add_short(TIFFTAG_BITSPERSAMPLE, 16);
  tags.add_short(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  tags.add_address(TIFFTAG_STRIPOFFSETS, kHeaderBytes);
  tags.add_address(TIFFTAG_STRIPBYTECOUNTS, rows * columns * size_of(SampleType::uint16));
  std::string header = tiff_file_start(/*big=*/false, kDirectoryOffset) + tags.bytes(/*is_last=*/true);
  header.resize(kHeaderBytes);
  return header;
}

void write_tiffs(const std::filesystem::path& folder, const char* prefix, const Shape& shape, Pixel pixel) {
  const std::string header = header_of_tiff(shape[1], shape[2]);
  for_each_image(shape, pixel, [&](const Box& frame, const Image& values) {
    PendingFile pending({.path = folder / fmt::format("{}_{:04}.tif", prefix, frame.z.begin), .sync = false});
    const PosixFile& file = pending.file();
    file.write(0, std::ssize(header), header.data());
    file.write(std::ssize(header), frame.count() * size_of(SampleType::uint16), values.data());
    // The disk starts on this frame at once, while the next ones are generated.
    ::sync_file_range(file.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
    pending.commit();
  });
}

void write_tiff_folder(const std::filesystem::path& folder, const Shape& shape) {
  std::filesystem::create_directory(folder);
  write_tiffs(folder, "view", shape, count);
  write_tiffs(folder, "flat", {1, shape[1], shape[2]}, flat);
  write_tiffs(folder, "dark", {1, shape[1], shape[2]}, dark);
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) open_input(path).sync();
}

}  // namespace

ScanOptions options_for_scan(const Workload& workload, ScanForm form) {
  if (form != ScanForm::tiff_folder) return {};
  if (!workload.orbit || workload.is_helix() || workload.orbit->axis_tilt != 0)
    throw InputError("workload " + workload.name + " cannot be a folder of TIFFs; choose a plain circle");
  const CircularOrbit& orbit = workload.orbit.value();
  return {.source_to_axis = orbit.source_to_axis,
          .source_to_detector = orbit.source_to_detector,
          .pixel_width = orbit.pixel_width,
          .pixel_height = orbit.pixel_height,
          .center_column = orbit.center_column.value_or(middle_of(orbit.columns)),
          .center_row = orbit.center_row.value_or(middle_of(orbit.rows)),
          .roll = orbit.roll,
          .start_angle = orbit.angles.front(),
          .arc = 360};
}

void write_scan(const std::filesystem::path& path, const Workload& workload, ScanForm form) {
  if (form == ScanForm::tiff_folder) return write_tiff_folder(path, workload.geometry.shape());
  // The file is synced, so that no timed job competes with its writing for the disk.
  PendingFile file({.path = path, .sync = true});
  const ScanArrays arrays = lay_out_scan(file, workload.geometry, workload.orbit, ScanImages::counts(4));
  write_images(file, *arrays.flats, flat);
  write_images(file, *arrays.darks, dark);
  form == ScanForm::gzip ? write_deflated_frames(file, arrays.frames.shape)
                         : write_images(file, arrays.frames, count);
  file.commit();
}

double line_integral_in_scan(Index view, Index row, Index column) {
  const double offset = dark(0, row, column);
  return -std::log((count(view, row, column) - offset) / (flat(0, row, column) - offset));
}

}  // namespace ctrecon::bench
