#include "volumes/volume_reader.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/unit_names.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {
namespace {

using namespace volume_paths;

const std::filesystem::path& hdf5_only(const std::filesystem::path& path) {
  if (format_of(path) == VolumeFormat::hdf5 || hdf5::is_hdf5_file(path)) return path;
  throw InputError(fmt::format(
      "of volumes ctrecon reads only HDF5 files; in place of {}, write one that ends in .h5", path.string()));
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
  // An axis of one voxel has no step of its own.
  const double widest = voxel_size.maxCoeff();
  for (double& side : voxel_size) side = side == 0 ? widest : side;
  return {size, voxel_size, center};
}

std::optional<VoxelWindow> read_window(const hdf5::Dataset& data) {
  const std::vector<double> ends = data.number_attribute(kWindow, 2);
  return ends.empty() || !data.type_text().ends_with("uint16") ? std::nullopt
                                                               : std::optional(VoxelWindow{ends[0], ends[1]});
}

VolumeReader::VolumeReader(const std::filesystem::path& path)
    : file_(hdf5_only(path)),
      grid_(read_grid(file_)),
      voxels_(file_, kData),
      window_(read_window(voxels_.dataset())) {
  voxels_.check_complete(whole(voxels_.shape()).z);
  // A backprojection is in mm, and may be projected again.
  const std::string units = plain_word(voxels_.dataset().text_attribute("units").value_or(""));
  if (!units.empty() && units != kAttenuationUnits && units != "mm") {
    throw InputError(
        fmt::format("{} has the units '{}', but attenuation must be in {}; convert it, or remove that attribute to "
                    "use the numbers as they are",
                    voxels_.dataset().label(), units, kAttenuationUnits));
  }
}

Storage VolumeReader::storage() const {
  Storage storage = voxels_.storage();
  if (window_) storage.type = SampleType::float32;
  return storage;
}

void VolumeReader::read(const Box& box, void* samples) const {
  if (!window_) return voxels_.read(box, samples);
  std::vector<std::uint16_t> stored(box.count());
  voxels_.read(box, stored.data());
  decode(stored, *window_, static_cast<float*>(samples));
}

std::vector<std::filesystem::path> VolumeReader::files() const {
  std::vector<std::filesystem::path> paths = voxels_.files();
  std::ranges::copy(file_.files(), std::back_inserter(paths));
  return paths;
}

}  // namespace ctrecon
