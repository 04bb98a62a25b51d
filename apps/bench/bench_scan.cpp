#include "bench_scan.hpp"

#include <libdeflate.h>

#include <cmath>

#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "files/hdf5/writer.hpp"
#include "formats/scan_paths.hpp"
#include "formats/scan_writer.hpp"
#include "plan/device.hpp"
#include "reference/noise.hpp"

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

}  // namespace

void write_scan(const std::filesystem::path& path, const Workload& workload, bool gzip) {
  // The file is synced, so that no timed job competes with its writing for the disk.
  PendingFile file({.path = path, .sync = true});
  const ScanArrays arrays = lay_out_scan(file, workload.geometry, workload.orbit, ScanImages::counts(4));
  write_images(file, *arrays.flats, flat);
  write_images(file, *arrays.darks, dark);
  gzip ? write_deflated_frames(file, arrays.frames.shape) : write_images(file, arrays.frames, count);
  file.commit();
}

double line_integral_in_scan(Index view, Index row, Index column) {
  const double offset = dark(0, row, column);
  return -std::log((count(view, row, column) - offset) / (flat(0, row, column) - offset));
}

}  // namespace ctrecon::bench
