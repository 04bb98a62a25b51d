// Finds the box around the object from two kinds of evidence. A coarse FDK shows the object's surface closely, but
// has streaks and haze. The silhouettes have neither, but are coarser. A voxel belongs to the object if both agree.

#include "ctrecon/object_grid.hpp"

#include <numbers>

#include "base/notice.hpp"
#include "base/number_text.hpp"
#include "base/units.hpp"
#include "calibration/object_voxels.hpp"
#include "corrections/sampled_pass.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "geometry/beam.hpp"
#include "geometry/grid_frame.hpp"
#include "options/messages.hpp"
#include "scan/prepared_scan.hpp"
#include "scan/scan_stages.hpp"
#include "scan/silhouettes.hpp"

namespace ctrecon {
namespace {

/// Returns how many times the beam goes round from the first view to the last, but at least 1.
double turns_of_beam(const Geometry& geometry) {
  const std::vector<View>& views = geometry.views();
  double arc = 0;
  for (std::size_t i = 1; i < views.size(); ++i)
    arc += (middle_direction(views[i], geometry.beam()) - middle_direction(views[i - 1], geometry.beam())).norm();
  return std::max(arc / (2 * std::numbers::pi), 1.0);
}

/// Returns a copy of the whole detector. Its size follows from the geometry alone, so that shards agree.
Reduction reduction_for_object(const Geometry& geometry) {
  constexpr Index kMostPixelsAlongASide = 192;
  constexpr Index kMostVoxels = 5'000'000;
  constexpr Index kMostValues = Index{1} << 24;
  const auto [views, rows, columns] = geometry.shape();
  const Index side = std::max(rows, columns);
  const double turns = turns_of_beam(geometry);
  for (Index bin = ceil_div(side, kMostPixelsAlongASide);; bin += 1 + bin / 8) {
    // A short side of the detector keeps at least eight pixels.
    Reduction reduction{{}, {0, rows}, std::clamp<Index>(rows / 8, 1, bin), std::clamp<Index>(columns / 8, 1, bin)};
    const double wanted = turns * std::max(1.5 * static_cast<double>(side) / static_cast<double>(bin), 120.0);
    const Index step = std::max<Index>(static_cast<Index>(static_cast<double>(views) / wanted), 1);
    for (Index view = 0; view < views; view += step) reduction.views.push_back(view);
    if (bin >= side / 8 || (whole(reduction.shape(columns)).count() <= kMostValues &&
                            field_of_view(reduction.geometry(geometry)).size().prod() <= kMostVoxels))
      return reduction;
  }
}

/// Returns whether the beam crosses the axis at a slant of over 10 degrees, as in a laminography. FDK then loses
/// the parts of a plate that have no detail.
bool slants_to_axis(const Geometry& geometry, const ScanAxis& axis) {
  return std::ranges::all_of(geometry.views(), [&](const View& view) {
    return std::abs(middle_direction(view, geometry.beam()).dot(axis.direction)) > 0.174;
  });
}

/// The scan's object in the voxels of a coarse grid over the field of view.
class CoarseObject {
 public:
  CoarseObject(const CorrectedSource& line_integrals, const Geometry& geometry, const StopToken& stop)
      : reduction_(reduction_for_object(geometry)),
        geometry_(reduction_.geometry(geometry)),
        grid_(field_of_view(geometry_)),
        axis_(geometry, grid_.center()),
        silhouettes_(line_integrals, geometry, axis_, stop) {
    check_memory(line_integrals);
    const std::optional<Array> volume =
        slants_to_axis(geometry, axis_) ? std::nullopt : reconstruct(line_integrals, stop);
    const std::optional<ObjectLevels> levels = volume ? std::optional(ObjectLevels(*volume)) : std::nullopt;
    if (volume && levels && levels->is_clear()) {
      // A constant b in the line integrals adds b / (pi r) to the middle of a field of view with the radius r.
      const double radius = outline_of(grid_).sizes().dot((1 - axis_.direction.array().square()).matrix()) / 4;
      marks_ = mark_object(*volume, *levels,
                           static_cast<float>(silhouettes_.background() / (std::numbers::pi * radius)));
    } else {
      marks_.assign(grid_.size().prod(), levels && levels->is_empty() ? kAirMark : kUnknownMark);
    }
  }

  /// Returns the box around the object, with a margin of two coarse voxels, in the frame of another grid. The box
  /// is empty if there is no object.
  Eigen::AlignedBox3d box_in(const Grid& frame) const {
    const Box all = whole(grid_.shape());
    struct Bounds {
      Eigen::AlignedBox3d box{};
      void operator+=(const Bounds& other) { box.extend(other.box); }
    };
    const Eigen::Vector3d voxel = (frame.axes().transpose() * grid_.voxel_size().asDiagonal()).rowwise().norm();
    const auto add = [&](Bounds& bounds, Index x, Index y, Index z) {
      const std::uint8_t mark = marks_[all.offset(x, y, z)];
      if (mark == kAirMark) return;
      const Eigen::Vector3d center = grid_.position(x, y, z);
      const Eigen::Vector3d turned = in_frame_of(frame, center);
      // The marks of a faint part end a voxel or two below its surface. Those of a thin part include the
      // blurred rim of every solid one.
      const Eigen::Vector3d margin = (mark == kFaintMark ? 3.5 : (mark == kThinMark ? 1 : 2)) * voxel;
      const Eigen::AlignedBox3d reach(turned - margin, turned + margin);
      // A thin part that is solid in the volume may still cast a faint silhouette.
      const float air = silhouettes_.background() +
                        (mark == kSolidMark || mark == kThinMark ? 0.1F : 1) * silhouettes_.faintest();
      if (!bounds.box.contains(reach) && silhouettes_.may_hold_object(center, grid_.voxel_size(), air))
        bounds.box.extend(reach);
    };
    return sum_over_voxels(all, Bounds{}, add).box;
  }

 private:
  Index fdk_buffer_bytes() const {
    return (grid_.size().prod() + whole(geometry_.shape()).count() / 2) * kFloatBytes + 4 * kMiB;
  }

  void check_memory(const CorrectedSource& line_integrals) const {
    const Storage storage = line_integrals.storage();
    const Index to_read = storage.thread_bytes + whole(line_integrals.block()).count() * kFloatBytes;
    const Index to_reconstruct = grid_.size().prod() * (kFloatBytes + 1) + fdk_buffer_bytes();
    const Index needed =
        storage.host_bytes + whole(geometry_.shape()).count() * kFloatBytes + std::max(to_read, to_reconstruct);
    if (needed <= line_integrals.host_memory()) return;
    throw InputError(
        format_message("finding the object needs {} of host memory, but may use {}; raise `host_memory`, or give "
                       "`shape` in numbers",
                       format_bytes(round_up(needed, kMiB)), format_bytes(line_integrals.host_memory())));
  }

  /// Returns a smoothed volume, or nothing if FDK cannot take the scan.
  std::optional<Array> reconstruct(const CorrectedSource& line_integrals, const StopToken& stop) const {
    std::optional<Fdk> fdk;
    try {
      fdk.emplace(geometry_, grid_,
                  FdkOptions{.filter = Filter::hann,
                             .mask = Mask::cylinder,
                             .devices = "cpu",
                             .host_memory = fdk_buffer_bytes(),
                             .on_progress = stop.as_progress_callback(),
                             .on_notice = drop_notice});
    } catch (const InputError&) {
      return std::nullopt;
    }
    const std::vector<std::vector<float>> copies = sampled_pass(line_integrals, {&reduction_, 1}, stop);
    Array volume(grid_.shape());
    (*fdk)(ConstArrayView{copies.front().data(), geometry_.shape()}, volume);
    smooth_volume(volume);
    return volume;
  }

  Reduction reduction_;
  Geometry geometry_;
  Grid grid_;
  ScanAxis axis_;
  Silhouettes silhouettes_;
  VoxelBytes marks_;
};

/// Rounds a center to a tenth of a voxel or finer, so that its printed digits give the same grid again.
Eigen::Vector3d with_few_digits(const Eigen::Vector3d& center, const Eigen::Vector3d& voxel_size) {
  const int decimals = std::max(1 - static_cast<int>(std::floor(std::log10(voxel_size.minCoeff()))), 0);
  return center.unaryExpr(
      [&](double mm) { return to_number(fmt::format("{:.{}f}", mm, decimals)).value_or(mm) + 0.0; });
}

/// Returns the grid that covers a box in the frame of `frame`, and has the voxels and the axes of that grid.
Grid grid_covering(const Eigen::AlignedBox3d& box, const Grid& frame, bool keeps_center) {
  const Eigen::Vector3d middle = keeps_center ? frame.center() : Eigen::Vector3d(box.center());
  const Eigen::Array3d extent = 2 * (box.max() - middle).cwiseMax(middle - box.min());
  const GridSize size = (extent / frame.voxel_size().array() - 1e-6).ceil().max(1).min(1e18).cast<Index>();
  const Eigen::Vector3d center = out_of_frame_of(frame, {size, frame.voxel_size(), middle}).center();
  return {size, frame.voxel_size(), keeps_center ? middle : with_few_digits(center, frame.voxel_size()),
          frame.rotation()};
}

std::string options_of_grid(const Grid& grid) {
  const GridSize& size = grid.size();
  const Eigen::Vector3d& center = grid.center();
  return format_message("`shape={0},{1},{2}|({2}, {1}, {0})` `center={3},{4},{5}|({5}, {4}, {3})`", size.x(),
                        size.y(), size.z(), center.x(), center.y(), center.z());
}

}  // namespace

Grid grid_around_object(const Scan& scan, const GridOptions& options, const NoticeCallback& on_notice,
                        const ProgressCallback& on_progress) {
  if (options.size) throw InputError(with_option_names("the object sets the grid's size; leave out `shape`"));
  const Geometry& geometry = scan.geometry();
  const Grid field = field_of_view(geometry, {.rotation = options.rotation});
  const Grid frame(GridSize::Ones(), options.voxel_size.value_or(field.voxel_size()),
                   options.center.value_or(field.center()), field.rotation());

  // The job itself gives the notices about the frames. The corrections from the rings on move no surface.
  const StopToken stop = StopToken::at_start(on_progress);
  const ScanContents& contents = ScanContents::of(scan);
  const PreparedScan prepared(scan, PreparedScan::For::estimates, {drop_notice, stop});
  const CorrectedSource line_integrals = prepared.on_host(
      stages_before_rings(contents, contents.corrections, prepared.illumination()), geometry.shape());
  Eigen::AlignedBox3d box = CoarseObject(line_integrals, geometry, stop).box_in(frame);

  const bool is_found = !box.isEmpty();
  const Eigen::AlignedBox3d limit =
      outline_of(field).translated(in_frame_of(frame, field.center()) - field.center());
  const Eigen::Vector3d half_voxel = frame.voxel_size() / 2;
  box = is_found ? limit.intersection({box.min() - half_voxel, box.max() + half_voxel}) : limit;
  Grid grid = grid_covering(box, frame, options.center.has_value());
  notify(on_notice, fmt::format("{}: {}",
                                is_found ? "the box around the object"
                                         : "the scan shows no object, so the volume holds the field of view",
                                options_of_grid(grid)));
  return grid;
}

}  // namespace ctrecon
