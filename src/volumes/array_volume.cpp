#include "volumes/array_volume.hpp"

#include <fmt/format.h>

#include <Eigen/Geometry>
#include <cmath>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/arrays/array_frames.hpp"
#include "files/unit_names.hpp"

namespace ctrecon {
namespace {

/// Says for x, y and z whether the stored index falls as the coordinate grows.
using ReversedAxes = std::array<bool, 3>;

/// Presents an array with reversed axes so that each index grows with its coordinate.
class UprightVoxels final : public Source {
 public:
  UprightVoxels(SharedFrames stored, const ReversedAxes& reversed)
      : stored_(std::move(stored)), reversed_(reversed) {}

  Storage storage() const override { return stored_->storage(); }

  void read(const Box& box, void* samples) const override {
    const Box all = whole(stored_->shape());
    const auto stored_range = [&](int axis, Range range, Index size) {
      return reversed_[axis] ? Range{size - range.end, size - range.begin} : range;
    };
    stored_->read(
        {stored_range(0, box.x, all.x.end), stored_range(1, box.y, all.y.end), stored_range(2, box.z, all.z.end)},
        samples);
    auto* const bytes = static_cast<std::byte*>(samples);
    const std::array<Index, 3> sides{box.x.size(), box.y.size(), box.z.size()};
    const Index end = box.count() * size_of(storage().type);
    // `step` is the distance in bytes between neighbours along the axis.
    for (Index axis = 0, step = size_of(storage().type); axis < 3; step *= sides[axis++]) {
      for (Index start = 0; reversed_[axis] && start < end; start += step * sides[axis]) {
        for (Index low = start, high = start + (sides[axis] - 1) * step; low < high; low += step, high -= step)
          std::swap_ranges(bytes + low, bytes + low + step, bytes + high);
      }
    }
  }

 private:
  SharedFrames stored_;
  ReversedAxes reversed_;
};

/// Says how an array's axes lie in space. `rotation` is that of the grid after the reversed axes have been flipped.
struct ArrayOrientation {
  ReversedAxes reversed{};
  Eigen::Vector3d rotation = Eigen::Vector3d::Zero();
};

/// Returns the angles in degrees that give a Grid these axes. If the angle about y is a right angle, the other two
/// turn about one line, and the one about z makes up for whatever rounding gives the one about x.
Eigen::Vector3d angles_of_axes(const Eigen::Matrix3d& axes) {
  const double about_x = std::atan2(axes(2, 1), axes(2, 2));
  const Eigen::Matrix3d rest = axes * Eigen::AngleAxisd(-about_x, Eigen::Vector3d::UnitX()).toRotationMatrix();
  return {degrees(about_x), degrees(std::atan2(0 - rest(2, 0), rest(2, 2))),
          degrees(std::atan2(0 - rest(0, 1), rest(1, 1)))};
}

/// Throws InputError unless the array's axes are at right angles to each other.
ArrayOrientation orientation_of_array(const ArrayVolume& volume) {
  // Directions that were stored with six digits still pass, and the far corner moves by a tenth of a voxel at most.
  const double tolerance = std::clamp(0.1 / static_cast<double>(std::ranges::max(volume.header.layout.shape)),  //
                                      2e-6, 1e-4);
  const auto& stored = volume.header.directions;
  Eigen::Matrix3d directions;
  for (int axis = 0; axis < 3; ++axis) directions.col(axis) = Eigen::Vector3d(stored[axis].data());
  const auto fits = [&](const ArrayOrientation& orientation) {
    Eigen::Matrix3d axes = Grid(GridSize::Ones(), {1, 1, 1}, {0, 0, 0}, orientation.rotation).axes();
    for (int axis = 0; axis < 3; ++axis) axes.col(axis) *= orientation.reversed[axis] ? -1 : 1;
    return ((axes - directions).array().abs() <= tolerance).all();
  };

  if (volume.notes.rotation) {
    ArrayOrientation noted{.rotation = Eigen::Vector3d(volume.notes.rotation->data())};
    if (fits(noted)) return noted;
  }
  ArrayOrientation orientation{.reversed = {stored[0][0] < 0, stored[1][1] < 0, stored[2][2] < 0}};
  if (fits(orientation)) return orientation;
  // A grid is right-handed, so a left-handed array is read from its last slice to its first.
  orientation.reversed = {false, false, directions.determinant() < 0};
  orientation.rotation =
      angles_of_axes(directions * Eigen::Vector3d(1, 1, orientation.reversed[2] ? -1 : 1).asDiagonal());
  if (orientation.rotation.allFinite() && fits(orientation)) return orientation;
  throw InputError(fmt::format(
      "{} is sheared: its axes run along ({:.4g}), ({:.4g}) and ({:.4g}); resample it to a grid whose axes are at "
      "right angles",
      volume.path.string(), fmt::join(stored[0], ", "), fmt::join(stored[1], ", "), fmt::join(stored[2], ", ")));
}

/// As in ITK, a header without an origin has its first voxel at 0, and lengths without units are mm.
Grid grid_of_array(const ArrayVolume& volume, const ArrayOrientation& orientation) {
  const ArrayHeader& header = volume.header;
  const double millimeters = units_factor(header.units, Quantity::length, volume.path.string());
  const GridSize size(header.layout.shape[2], header.layout.shape[1], header.layout.shape[0]);
  Eigen::Vector3d voxel_size;
  GridSize first_stored;
  for (int axis = 0; axis < 3; ++axis) {
    voxel_size[axis] = millimeters * header.spacing[axis].value_or(0);
    if (voxel_size[axis] == 0) {
      throw InputError(fmt::format("{} gives no voxel size along {}; save it as a 3D volume with its spacing",
                                   volume.path.string(), "xyz"[axis]));
    }
    first_stored[axis] = orientation.reversed[axis] ? size[axis] - 1 : 0;
  }
  const Grid centered(size, voxel_size, Eigen::Vector3d::Zero(), orientation.rotation);
  const Eigen::Vector3d origin =
      millimeters * Eigen::Vector3d(header.origin.value_or(ArrayHeader::Triple{}).data());
  return {size, voxel_size, origin - centered.position(first_stored.x(), first_stored.y(), first_stored.z()),
          orientation.rotation};
}

}  // namespace

bool ArrayVolume::is_own() const {
  const ElementType& element = header.layout.element;
  const bool holds_levels = element.kind == ElementType::Kind::unsigned_integer && element.bytes <= 2;
  return notes.is_own && notes.window.has_value() == holds_levels;
}

VolumeFacts ArrayVolume::describe() const {
  const StoredVoxels voxels = open();
  return {voxels.grid, header.layout.element.name(), voxels.units, voxels.window,
          parse_stored_json(stored_record(std::nullopt), /*allow_exceptions=*/false)};
}

StoredVoxels ArrayVolume::open() const {
  const ArrayOrientation orientation = orientation_of_array(*this);
  const Grid grid = grid_of_array(*this, orientation);
  const SharedFrames frames = open_array(header.layout, path.string());
  Paths files = frames->files();
  if (files.front() != path) files.insert(files.begin(), path);
  std::shared_ptr<const Source> source = frames;
  if (orientation.reversed != ReversedAxes{})
    source = std::make_shared<UprightVoxels>(frames, orientation.reversed);
  return {.grid = grid,
          .source = std::move(source),
          .window = is_own() ? notes.window : std::nullopt,
          .units = is_own() ? notes.units : "",
          .label = path.string(),
          .files = std::move(files)};
}

std::string ArrayVolume::stored_record(std::optional<ExpectedVoxels> expected) const {
  if (!is_own()) return {};
  const ArrayLayout& layout = header.layout;
  if (expected &&
      open_input(layout.files.front()).size() != layout.header_bytes + expected->slices * expected->slice_bytes)
    return {};
  return notes.record;
}

}  // namespace ctrecon
