#include "volumes/array_volume.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ctrecon/errors.hpp"
#include "files/arrays/array_frames.hpp"
#include "files/unit_names.hpp"
#include "volumes/placed_grid.hpp"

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

/// Throws InputError unless each axis of the array runs along or against the same axis of space.
ReversedAxes reversed_axes(const ArrayVolume& volume) {
  // Directions that were stored with six digits still pass, and the far corner moves by a tenth of a voxel at most.
  const double tolerance = std::clamp(0.1 / static_cast<double>(std::ranges::max(volume.header.layout.shape)),  //
                                      1e-6, 1e-4);
  ReversedAxes reversed{};
  for (int axis = 0; axis < 3; ++axis) {
    const ArrayHeader::Triple& direction = volume.header.directions[axis];
    if (!(std::hypot(direction[(axis + 1) % 3], direction[(axis + 2) % 3]) <= tolerance)) {
      throw InputError(
          fmt::format("{} is rotated: its axis {} runs along ({:.4g}), and not along {}; resample it to a grid "
                      "that is aligned with x, y and z",
                      volume.path.string(), axis, fmt::join(direction, ", "), "xyz"[axis]));
    }
    reversed[axis] = direction[axis] < 0;
  }
  return reversed;
}

/// As in ITK, a header without an origin has its first voxel at 0, and lengths without units are mm.
Grid grid_of_array(const ArrayVolume& volume) {
  const ArrayHeader& header = volume.header;
  const ReversedAxes reversed = reversed_axes(volume);
  const double millimeters = units_factor(header.units, Quantity::length, volume.path.string());
  std::array<double, 3> voxel_size{};
  std::array<double, 3> origin = header.origin.value_or(ArrayHeader::Triple{});
  for (int axis = 0; axis < 3; ++axis) {
    voxel_size[axis] = millimeters * header.spacing[axis].value_or(0);
    if (voxel_size[axis] == 0) {
      throw InputError(fmt::format("{} gives no voxel size along {}; save it as a 3D volume with its spacing",
                                   volume.path.string(), "xyz"[axis]));
    }
    origin[axis] *= millimeters;
    if (reversed[axis]) origin[axis] -= voxel_size[axis] * static_cast<double>(header.layout.shape[2 - axis] - 1);
  }
  return placed_grid(header.layout.shape, voxel_size, origin);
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
  const Grid grid = grid_of_array(*this);
  const SharedFrames frames = open_array(header.layout, path.string());
  Paths files = frames->files();
  if (files.front() != path) files.insert(files.begin(), path);
  std::shared_ptr<const Source> source = frames;
  if (const ReversedAxes reversed = reversed_axes(*this); reversed != ReversedAxes{})
    source = std::make_shared<UprightVoxels>(frames, reversed);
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
