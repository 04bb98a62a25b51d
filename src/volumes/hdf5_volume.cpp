// A volume as an HDF5 file, in which /volume is a NeXus NXdata group and /settings holds the job's record.

#include <fmt/core.h>

#include <cmath>
#include <mutex>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "files/hdf5/chunk_compressor.hpp"
#include "files/hdf5/frame_stack.hpp"
#include "files/hdf5/writer.hpp"
#include "files/unit_names.hpp"
#include "geometry/grid_frame.hpp"
#include "volumes/hdf5_record.hpp"
#include "volumes/hdf5_volume_paths.hpp"
#include "volumes/plain_volume_writer.hpp"

namespace ctrecon {
namespace {

using volume_paths::kData;
constexpr const char* kGroup = "/volume";
constexpr const char* kRotation = "/volume/rotation";
constexpr const char* kDirections = "/volume/directions";
constexpr const char* kSettings = "/settings";
constexpr const char* kElementSize = "element_size_um";
constexpr const char* kWindow = "window";
constexpr std::array<const char*, 3> kAxisNames = {"x", "y", "z"};

constexpr int kFormatVersion = 1;
/// The level that the file states for its deflate filter. Readers do not need it.
constexpr int kDeflateLevel = 1;

std::string axis_path(int axis) { return std::string(kGroup) + "/" + kAxisNames[axis]; }

std::vector<double> voxel_centers(const Grid& grid, int axis) {
  std::vector<double> centers(grid.size()[axis]);
  for (Index i = 0; i < grid.size()[axis]; ++i) centers[i] = grid.position(i, i, i)[axis];
  return centers;
}

/// HDF5 writes only the metadata. The voxels go straight into the file, where a contiguous dataset has its space.
class Hdf5VolumeWriter : public PlainVolumeWriter {
 public:
  Hdf5VolumeWriter(Grid grid, const Output& output, const Paths& inputs)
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
      writer.numbers(axis_path(axis), voxel_centers(unrotated(grid_), axis), "mm");
      writer.attribute(kGroup, fmt::format("{}_indices", kAxisNames[axis]).c_str(), 2 - axis);
    }
    if (header.rotated) {
      writer.numbers(kRotation, {header.rotation.begin(), header.rotation.end()}, standard_units(Quantity::angle));
      // Eigen stores a matrix column by column, so each row of the table is the direction of one axis.
      writer.table(kDirections, {grid_.axes().data(), grid_.axes().data() + 9}, 3, "1");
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
      writer.attribute(kData, "scale_factor", step_of(*header.window, header.type));
      writer.attribute(kData, "add_offset", header.window->low);
    }
    writer.finish();
  }

  bool replace_record(const VolumeHeader& header) override {
    replace_hdf5_record(pending_.path(), header.settings);
    return true;
  }

 private:
  virtual void create_data(hdf5::Writer& writer, const VolumeHeader& header) {
    voxels_ = writer.reserve(kData, header.shape, sample_type_of(header.type));
  }

  Grid grid_;
};

/// The calling threads shuffle and deflate the chunks as HDF5's own filters would. They take the lock on the HDF5
/// library only to hand over a finished chunk, so they compress in parallel.
class CompressedHdf5VolumeWriter final : public Hdf5VolumeWriter {
 public:
  using Hdf5VolumeWriter::Hdf5VolumeWriter;

  bool is_resumable() const override { return false; }

  void lay_out(const VolumeHeader& header) override {
    Hdf5VolumeWriter::lay_out(header);
    const hdf5::Lock lock;
    file_ = hdf5::Handle(H5Fopen(pending_.path().c_str(), H5F_ACC_RDWR, hdf5::file_access(/*locking=*/false)));
    check(file_);
    data_ = hdf5::Handle(H5Dopen2(file_, kData, H5P_DEFAULT));
    check(data_);
  }

  void write(const Box& box, const void* voxels) override {
    std::unique_ptr<hdf5::ChunkCompressor> compressor = take_compressor();
    store(box, compressor->compress(voxels, box.count()));
    const std::lock_guard lock(idle_mutex_);
    idle_compressors_.push_back(std::move(compressor));
  }

  double commit() override {
    {
      const hdf5::Lock lock;
      check(H5Dclose(data_.release()));
      check(H5Fclose(file_.release()));
    }
    pending_.file().resize(pending_.file().size());  // This frees the blocks reserved past the end.
    return pending_.commit();
  }

 private:
  void create_data(hdf5::Writer& writer, const VolumeHeader& header) override {
    chunk_ = {1, chunk_rows(header.shape), header.shape[2]};
    voxel_bytes_ = voxel_bytes(header.type);
    writer.create_deflated(kData, header.shape, sample_type_of(header.type), chunk_, kDeflateLevel);
  }

  /// Compressors are used again, because the first touch of their memory takes about as long as compressing.
  std::unique_ptr<hdf5::ChunkCompressor> take_compressor() {
    std::unique_lock lock(idle_mutex_);
    if (idle_compressors_.empty()) {
      lock.unlock();
      return std::make_unique<hdf5::ChunkCompressor>(whole(chunk_).count(), voxel_bytes_);
    }
    std::unique_ptr<hdf5::ChunkCompressor> compressor = std::move(idle_compressors_.back());
    idle_compressors_.pop_back();
    return compressor;
  }

  void store(const Box& box, std::span<const std::uint8_t> chunk) {
    constexpr Index kIndexBytes = 256 * kKiB;
    constexpr Index kChunksPerReservation = 8;
    const hdf5::Lock lock;
    // HDF5 cannot close a file after a failed write. Reserving the space first, with a margin for the chunk index,
    // reveals a full disk before HDF5 meets it.
    hsize_t file_bytes = 0;
    check(H5Fget_filesize(file_, &file_bytes));
    if (const auto end = static_cast<Index>(file_bytes); end + std::ssize(chunk) + kIndexBytes > reserved_end_) {
      const Index bytes = kChunksPerReservation * std::ssize(chunk) + kIndexBytes;
      pending_.file().reserve(end, bytes);
      reserved_end_ = end + bytes;
    }
    const std::array<hsize_t, 3> corner{static_cast<hsize_t>(box.z.begin), static_cast<hsize_t>(box.y.begin), 0};
    check(H5Dwrite_chunk(data_, H5P_DEFAULT, 0, corner.data(), chunk.size(), chunk.data()));
  }

  void check(hid_t result) const { hdf5::check_write(result, pending_.path()); }

  Shape chunk_{};
  Index voxel_bytes_ = 0;
  hdf5::Handle file_;
  hdf5::Handle data_;
  Index reserved_end_ = 0;  ///< is guarded by the lock on the HDF5 library
  std::mutex idle_mutex_;
  std::vector<std::unique_ptr<hdf5::ChunkCompressor>> idle_compressors_;
};

std::unique_ptr<VolumeWriter> make_hdf5_writer(const Grid& grid, const Output& output, const Paths& inputs) {
  if (output.voxels.compress) return std::make_unique<CompressedHdf5VolumeWriter>(grid, output, inputs);
  return std::make_unique<Hdf5VolumeWriter>(grid, output, inputs);
}

/// Returns the spacing of the voxel centers. Throws InputError unless they increase evenly, to 1% of a step.
double even_step(const std::vector<double>& centers, const std::string& label) {
  const double step = (centers.back() - centers.front()) / static_cast<double>(centers.size() - 1);
  for (std::size_t i = 0; i < centers.size(); ++i) {
    if (!(std::abs(centers[i] - centers.front() - static_cast<double>(i) * step) < 0.01 * step)) {
      throw InputError(fmt::format("{} must increase in even steps, but does not at index {}", label, i));
    }
  }
  return step;
}

Eigen::Vector3d read_rotation(const hdf5::Reader& file) {
  if (!file.has(kRotation)) return Eigen::Vector3d::Zero();
  const hdf5::Dataset dataset = file.open(kRotation);
  return units_factor(dataset.text_attribute("units").value_or(""), Quantity::angle, dataset.label()) *
         Eigen::Vector3d(dataset.numbers(3).data());
}

/// Throws InputError unless the file's axes increase evenly and match the shape of its voxels.
Grid read_grid(const hdf5::Reader& file) {
  if (!file.has(kData)) {
    throw InputError(
        fmt::format("{} is not a volume file: it has no {}, the voxels as [z, y, x]", file.path().string(), kData));
  }
  const hdf5::Dataset data = file.open(kData);
  const std::vector<Index>& extents = data.extents();
  if (extents.size() != 3) {
    throw InputError(fmt::format("{} is {}, but must be [z, y, x]", data.label(), data.extents_text()));
  }
  check_shape({extents[0], extents[1], extents[2]}, data.label());
  const GridSize size(extents[2], extents[1], extents[0]);
  const std::vector<double> microns = data.number_attribute(kElementSize, 3);

  Eigen::Vector3d voxel_size = Eigen::Vector3d::Zero();
  Eigen::Vector3d center;
  for (int axis = 0; axis < 3; ++axis) {
    const hdf5::Dataset dataset = file.open(axis_path(axis));
    const double factor =
        units_factor(dataset.text_attribute("units").value_or(""), Quantity::length, dataset.label());
    const std::vector<double> centers = dataset.numbers(size[axis]);
    center[axis] = factor * (centers.front() + centers.back()) / 2;
    if (centers.size() > 1) {
      voxel_size[axis] = factor * even_step(centers, dataset.label());
    } else if (!microns.empty()) {
      voxel_size[axis] = microns[2 - axis] / kMicronsPerMillimeter;
    }
  }
  // An axis with a single voxel and no stated size takes the largest voxel size of the other axes.
  const double widest = voxel_size.maxCoeff();
  for (double& side : voxel_size) side = side == 0 ? widest : side;
  return {size, voxel_size, center, read_rotation(file)};
}

/// Returns nothing unless the voxels are uint16 or uint8, and have a window attribute.
std::optional<VoxelWindow> read_window(const hdf5::Dataset& data) {
  const std::vector<double> ends = data.number_attribute(kWindow, 2);
  const std::string type = data.type_text();
  if (ends.empty() || !(type.ends_with("uint16") || type.ends_with("uint8"))) return std::nullopt;
  return VoxelWindow{ends[0], ends[1]};
}

VolumeFacts describe_hdf5(const std::filesystem::path& path) {
  const hdf5::Reader file(path);
  const Grid grid = read_grid(file);
  const hdf5::Dataset data = file.open(kData);
  VolumeFacts facts{grid, data.type_text(), data.text_attribute("units").value_or(kAttenuationUnits),
                    read_window(data), Json()};
  if (file.has(kSettings))
    facts.settings = parse_stored_json(file.open(kSettings).text(), /*allow_exceptions=*/false);
  return facts;
}

StoredVoxels open_hdf5_voxels(const std::filesystem::path& path) {
  // The file must stay open for as long as its voxels are read.
  struct OpenVolume {
    explicit OpenVolume(const std::filesystem::path& name) : file(name) {}

    hdf5::Reader file;
    Grid grid = read_grid(file);
    FrameStack voxels{file, kData};
  };
  const auto volume = std::make_shared<const OpenVolume>(path);
  const hdf5::Dataset& data = volume->voxels.dataset();
  const std::optional<VoxelWindow> window = read_window(data);
  volume->voxels.check_complete(whole(volume->voxels.shape()).z);
  Paths files = volume->voxels.files();
  std::ranges::copy(volume->file.files(), std::back_inserter(files));
  return {.grid = volume->grid,
          .source = {volume, &volume->voxels},
          .window = window,
          .units = data.text_attribute("units").value_or(""),
          .label = data.label(),
          .files = std::move(files)};
}

/// Needs no count of the voxels, because HDF5 itself refuses a truncated file. Scan files keep their record under
/// the same name.
std::string hdf5_record(const std::filesystem::path& path, std::optional<ExpectedVoxels> /*expected*/) {
  return hdf5::Reader(path).open(kSettings).text();
}

}  // namespace

void replace_hdf5_record(const std::filesystem::path& path, const Json& record) {
  const std::string text = json_text(record);
  const char* const characters = text.c_str();
  const hdf5::Lock lock;
  hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, hdf5::file_access(/*locking=*/false)));
  hdf5::check_write(file, path);
  hdf5::Handle dataset(H5Dopen2(file, kSettings, H5P_DEFAULT));
  hdf5::check_write(dataset, path);
  hdf5::check_write(
      H5Dwrite(dataset, hdf5::Handle(H5Dget_type(dataset)), H5S_ALL, H5S_ALL, H5P_DEFAULT, &characters), path);
  hdf5::check_write(H5Dclose(dataset.release()), path);
  hdf5::check_write(H5Fclose(file.release()), path);
}

VolumeFormat hdf5_format() {
  return {
      .name = "HDF5",
      .endings = {".h5", ".hdf5", ".hdf", ".he5", ".nxs", ".nx"},
      .compresses = true,
      .is_scan_input = true,
      .is_scan_output = true,
      .make_writer = make_hdf5_writer,
      .is_volume = [](const std::filesystem::path& path) { return hdf5::Reader(path).has(kData); },
      .stored_record = hdf5_record,
      .reading =
          VolumeReading{.has_signature = hdf5::is_hdf5_file, .describe = describe_hdf5, .open = open_hdf5_voxels},
      .has_directions = true};
}

}  // namespace ctrecon
