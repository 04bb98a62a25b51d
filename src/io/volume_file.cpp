#include "io/volume_file.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "io/hdf5_writer.hpp"
#include "io/unit_names.hpp"

namespace ctrecon {
namespace {

constexpr int kFormatVersion = 1;
constexpr double kMicronsAMillimeter = 1000;
constexpr const char* kGroup = "/volume";
constexpr const char* kElementSize = "element_size_um";
constexpr std::array<const char*, 3> kAxisNames = {"x", "y", "z"};

std::string axis_path(int axis) { return fmt::format("{}/{}", kGroup, kAxisNames[axis]); }

std::vector<double> voxel_centers(const Grid& grid, int axis) {
  std::vector<double> centers(grid.size()[axis]);
  for (Index i = 0; i < grid.size()[axis]; ++i) centers[i] = grid.position(i, i, i)[axis];
  return centers;
}

double even_step(const std::vector<double>& centers, const std::string& label) {
  const double step = (centers.back() - centers.front()) / static_cast<double>(centers.size() - 1);
  for (std::size_t i = 0; i < centers.size(); ++i) {
    if (!(std::abs(centers[i] - centers.front() - static_cast<double>(i) * step) < 0.01 * step)) {
      throw InputError(fmt::format("{} must increase in even steps, but does not at index {}", label, i));
    }
  }
  return step;
}

}  // namespace

RawArraySink lay_out_volume(const PendingFile& file, const Grid& grid, const std::string& settings_json,
                            const char* units) {
  hdf5::Writer writer(file, whole(grid.shape()).count() * kFloatBytes + grid.size().sum() * Index{sizeof(double)} +
                                std::ssize(settings_json));
  writer.attribute("/", "format_version", kFormatVersion);
  writer.attribute("/", "program", "ctrecon");
  writer.attribute("/", "program_version", std::string(version()));
  writer.text(kVolumeSettings, settings_json);
  for (int axis = 0; axis < 3; ++axis) {
    writer.numbers(axis_path(axis), voxel_centers(grid, axis), "mm");
    writer.attribute(kGroup, fmt::format("{}_indices", kAxisNames[axis]).c_str(), 2 - axis);
  }
  writer.attribute("/", "default", "volume");
  writer.attribute(kGroup, "NX_class", "NXdata");
  writer.attribute(kGroup, "signal", "data");
  writer.attribute(kGroup, "axes", std::vector<const char*>(kAxisNames.rbegin(), kAxisNames.rend()));

  const RawArray voxels = writer.reserve(kVolumeData, grid.shape(), SampleType::float32);
  const Eigen::Vector3d microns = kMicronsAMillimeter * grid.voxel_size();
  writer.attribute(kVolumeData, "units", units);
  writer.attribute(kVolumeData, kElementSize, std::vector{microns.z(), microns.y(), microns.x()});
  writer.finish();
  return {file.file(), voxels};
}

Grid read_grid(const hdf5::Reader& file) {
  if (!file.has(kVolumeData)) {
    throw InputError(fmt::format("{} is not a volume file: it has no {}, the voxels as [z, y, x]",
                                 file.path().string(), kVolumeData));
  }
  const hdf5::Dataset data = file.open(kVolumeData);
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
      voxel_size[axis] = microns[2 - axis] / kMicronsAMillimeter;
    }
  }
  // An axis of one voxel has no step of its own.
  const double widest = voxel_size.maxCoeff();
  for (double& side : voxel_size) side = side == 0 ? widest : side;
  return {size, voxel_size, center};
}

VolumeReader::VolumeReader(const std::filesystem::path& path)
    : file_(path), grid_(read_grid(file_)), voxels_(file_, kVolumeData) {
  voxels_.check_complete();
  // A backprojection is in mm, and may be projected again.
  const std::string units = plain_word(voxels_.dataset().text_attribute("units").value_or(""));
  if (!units.empty() && units != kAttenuationUnits && units != "mm") {
    throw InputError(
        fmt::format("{} has the units '{}', but attenuation must be in {}; convert it, or remove that attribute to "
                    "use the numbers as they are",
                    voxels_.dataset().label(), units, kAttenuationUnits));
  }
}

std::vector<std::filesystem::path> VolumeReader::files() const {
  std::vector<std::filesystem::path> paths = voxels_.files();
  paths.push_back(file_.path());
  return paths;
}

}  // namespace ctrecon
