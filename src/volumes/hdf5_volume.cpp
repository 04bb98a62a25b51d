#include <fmt/core.h>
#include <zlib.h>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "files/hdf5/writer.hpp"
#include "volumes/plain_volume_writer.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {
namespace {

using namespace volume_paths;

constexpr int kFormatVersion = 1;
/// Noise leaves the higher levels little to gain, and they are several times slower.
constexpr int kDeflateLevel = 1;

std::vector<double> voxel_centers(const Grid& grid, int axis) {
  std::vector<double> centers(grid.size()[axis]);
  for (Index i = 0; i < grid.size()[axis]; ++i) centers[i] = grid.position(i, i, i)[axis];
  return centers;
}

class Hdf5Volume : public PlainVolumeWriter {
 public:
  Hdf5Volume(Grid grid, const Output& output, const Paths& inputs)
      : PlainVolumeWriter(output, inputs), grid_(std::move(grid)) {}

  void lay_out(const VolumeHeader& header) override {
    const std::string settings = json_text(header.settings);
    hdf5::Writer writer(pending_, header.shape[0] * header.slice_bytes() +
                                      grid_.size().sum() * Index{sizeof(double)} + std::ssize(settings));
    writer.attribute("/", "format_version", kFormatVersion);
    writer.attribute("/", "program", "ctrecon");
    writer.attribute("/", "program_version", std::string(version()));
    writer.text(kSettings, settings);
    for (int axis = 0; axis < 3; ++axis) {
      writer.numbers(axis_path(axis), voxel_centers(grid_, axis), "mm");
      writer.attribute(kGroup, fmt::format("{}_indices", kAxisNames[axis]).c_str(), 2 - axis);
    }
    writer.attribute("/", "default", "volume");
    writer.attribute(kGroup, "NX_class", "NXdata");
    writer.attribute(kGroup, "signal", "data");
    writer.attribute(kGroup, "axes", std::vector<const char*>(kAxisNames.rbegin(), kAxisNames.rend()));

    create_data(writer, header);
    const Eigen::Vector3d microns = kMicronsPerMillimeter * grid_.voxel_size();
    writer.attribute(kData, "units", header.units);
    writer.attribute(kData, kElementSize, std::vector{microns.z(), microns.y(), microns.x()});
    if (header.window) {
      writer.attribute(kData, kWindow, std::vector{header.window->low, header.window->high});
      writer.attribute(kData, "scale_factor", step_of(*header.window));
      writer.attribute(kData, "add_offset", header.window->low);
    }
    writer.finish();
  }

 private:
  virtual void create_data(hdf5::Writer& writer, const VolumeHeader& header) {
    voxels_ = writer.reserve(kData, header.shape, header.type());
  }

  Grid grid_;
};

/// Threads shuffle and deflate the chunks as HDF5's filters would, and take its lock only to hand them over.
class CompressedHdf5Volume final : public Hdf5Volume {
 public:
  using Hdf5Volume::Hdf5Volume;

  bool is_resumable() const override { return false; }

  void lay_out(const VolumeHeader& header) override {
    Hdf5Volume::lay_out(header);
    const hdf5::Lock lock;
    file_ = hdf5::Handle(H5Fopen(pending_.path().c_str(), H5F_ACC_RDWR, hdf5::file_access(/*locking=*/false)));
    check(file_);
    data_ = hdf5::Handle(H5Dopen2(file_, kData, H5P_DEFAULT));
    check(data_);
  }

  void write(const Box& box, const void* voxels) override {
    const Index count = whole(chunk_).count();
    std::vector<Bytef> shuffled(count * voxel_bytes_);
    const auto* const bytes = static_cast<const Bytef*>(voxels);
    for (Index byte = 0; byte < voxel_bytes_; ++byte) {
      for (Index i = 0; i < box.count(); ++i) shuffled[byte * count + i] = bytes[i * voxel_bytes_ + byte];
    }
    uLongf size = compressBound(shuffled.size());
    std::vector<Bytef> deflated(size);
    if (compress2(deflated.data(), &size, shuffled.data(), shuffled.size(), kDeflateLevel) != Z_OK)
      throw std::bad_alloc();

    const hdf5::Lock lock;
    // After a write that failed, HDF5 cannot close its file. So a full disk must show first, with room for the
    // index.
    hsize_t end = 0;
    check(H5Fget_filesize(file_, &end));
    pending_.file().reserve(static_cast<Index>(end), static_cast<Index>(size) + 256 * kKiB);
    const std::array<hsize_t, 3> corner{static_cast<hsize_t>(box.z.begin), static_cast<hsize_t>(box.y.begin), 0};
    check(H5Dwrite_chunk(data_, H5P_DEFAULT, 0, corner.data(), size, deflated.data()));
  }

  double commit() override {
    {
      const hdf5::Lock lock;
      check(H5Dclose(data_.release()));
      check(H5Fclose(file_.release()));
    }
    pending_.file().resize(pending_.file().size());  // frees what was reserved past the end
    return pending_.commit();
  }

 private:
  void create_data(hdf5::Writer& writer, const VolumeHeader& header) override {
    chunk_ = {1, chunk_rows(header.shape), header.shape[2]};
    voxel_bytes_ = size_of(header.type());
    writer.create_deflated(kData, header.shape, header.type(), chunk_, kDeflateLevel);
  }

  void check(hid_t result) const { hdf5::check_write(result, pending_.path()); }

  Shape chunk_{};
  Index voxel_bytes_ = 0;
  hdf5::Handle file_;
  hdf5::Handle data_;
};

}  // namespace

std::unique_ptr<VolumeWriter> make_hdf5_volume(const Grid& grid, const Output& output, const Paths& inputs) {
  if (output.voxels.compress) return std::make_unique<CompressedHdf5Volume>(grid, output, inputs);
  return std::make_unique<Hdf5Volume>(grid, output, inputs);
}

}  // namespace ctrecon
