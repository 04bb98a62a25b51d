#include "formats/header_pixels.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>

#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Headers round their directions, often to six digits.
constexpr double kDirectionTolerance = 1e-4;

}  // namespace

HeaderPixels::HeaderPixels(const ArrayHeader& header, std::string name, const ScanOptions& options)
    : name_(std::move(name)), center_is_given_(options.center_column || options.find_axis == true) {
  std::array<Index, 2> axes{0, options.sinograms ? 2 : 1};
  if (options.framing.transpose) std::swap(axes[0], axes[1]);
  Eigen::Vector2d spacing;
  Eigen::Vector2d origin;
  for (Index i = 0; i < 2; ++i) {
    const ArrayHeader::Triple& direction = header.directions[axes[i]];
    directions_.col(i) << direction[axes[0]], direction[axes[1]];
    middle_[i] = middle_of(header.layout.shape[2 - axes[i]]);
    spacing[i] = header.spacing[axes[i]].value_or(0);
    origin[i] = header.origin.value_or(ArrayHeader::Triple{})[axes[i]];
    const std::string source = "the spacing in " + name_;
    (i == 0 ? orbit_.pixel_width : orbit_.pixel_height) =
        spacing[i] == 0 ? Stored<double>::absent(name_ + " gives no spacing") : Stored<double>::from(source, [&] {
          return spacing[i] * units_factor(header.units, Quantity::length, source);
        });
  }
  is_in_plane_ = (directions_.transpose() * directions_).isIdentity(kDirectionTolerance);
  has_unit_spacing_ = spacing.isOnes(0) && header.units.empty();
  const auto space = header.fields.find("space");
  has_turned_space_ = space != header.fields.end() && !lower_case(space->second).starts_with("left-posterior");

  // A user who corrects a pitch that nobody set does not want the origin that nobody set either.
  const bool is_unset = origin.isZero(0) && (has_unit_spacing_ || spacing.isZero(0)) && options.pixel_width;
  if (is_unset || !is_in_plane_) return;
  const Eigen::Vector2d distance = -(directions_.transpose() * origin);
  for (Index i = 0; i < 2; ++i) {
    const std::string source = "the origin in " + name_;
    (i == 0 ? orbit_.center_column : orbit_.center_row) = Stored<double>::from(source, [&] {
      const double pitch =
          spacing[i] > 0 ? spacing[i] : (i == 0 ? options.pixel_width : options.pixel_height).value_or(1);
      if (std::isfinite(distance[i] / pitch)) return distance[i] / pitch + 0.0;
      throw InputError(source + " is too far away");
    });
  }
}

void HeaderPixels::turn_steps(std::vector<View>& views, std::vector<std::string>& warnings) const {
  if (!is_in_plane_) {
    throw InputError(fmt::format(
        "the directions in the header of {} put its columns and rows out of the detector's plane, or not at right "
        "angles; resample the frames, or correct the header",
        name_));
  }
  for (View& view : views) {
    const Eigen::Vector3d u = view.column_step;
    const Eigen::Vector3d v = view.row_step;
    view.column_step = directions_(0, 0) * u + directions_(1, 0) * v;
    view.row_step = directions_(0, 1) * u + directions_(1, 1) * v;
  }
  const auto has_no_offset = [](const View& view) {
    return view.detector_middle.cross(view.source.normalized()).norm() < kDirectionTolerance;
  };
  if (orbit_.center_column.value == 0.0 && orbit_.center_row.value == 0.0 && !center_is_given_ &&
      std::ranges::all_of(views, has_no_offset)) {
    warnings.push_back(
        format_message("the origin in {} is 0 and the geometry has no offset, so the central ray meets the "
                       "detector's first pixel; "
                       "if it meets the middle, give `center_column={}` and `center_row={}`",
                       name_, middle_[0], middle_[1]));
  }
}

StoredOrbit HeaderPixels::pitch_alone() const {
  if (!has_unit_spacing_) return {.pixel_width = orbit_.pixel_width, .pixel_height = orbit_.pixel_height};
  const auto absent = [&](const char* lines) {
    return Stored<double>::absent(fmt::format(
        "{} gives its {} a spacing of 1, which programs also write if they do not know the pitch", name_, lines));
  };
  return {.pixel_width = absent("columns"), .pixel_height = absent("rows")};
}

std::optional<std::string> HeaderPixels::doubt_without_rtk() const {
  constexpr double kTolerance = 0.25;  // pixels
  if (!directions_.isIdentity(kDirectionTolerance) &&
      !(has_turned_space_ && directions_.cwiseAbs().isIdentity(kDirectionTolerance))) {
    return format_message(
        "the header of {} turns or mirrors the frames, which only an RTK geometry applies, so they are used as "
        "stored; see `flip_rows`, `flip_columns` and `transpose`",
        name_);
  }
  const Eigen::Vector2d center(orbit_.center_column.value.value_or(0), orbit_.center_row.value.value_or(0));
  const Eigen::Array2d offset = (center - middle_).cwiseAbs();
  if (center_is_given_ || (offset <= kTolerance).all() || (offset >= middle_.array()).any()) return std::nullopt;
  return format_message(
      "the origin in {} lies off the middle of the frames, which only an RTK geometry applies; if the central ray "
      "meets the detector there, give `center_column={:.6g}` and `center_row={:.6g}`",
      name_, center[0], center[1]);
}

}  // namespace ctrecon
