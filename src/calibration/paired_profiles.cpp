#include "calibration/paired_profiles.hpp"

#include "base/tasks.hpp"
#include "base/units.hpp"
#include "calibration/opposite_rays.hpp"

namespace ctrecon {
namespace {

/// Returns a fraction that differs from pair to pair. It displaces the samples, because interpolation would
/// otherwise smooth the noise more for some center columns than for others.
double phase_of(const ViewPair& pair, double step) {
  return std::fmod(step * static_cast<double>(7 * pair.one + 12 * pair.other), 1) - 0.5;
}

/// Returns the width and the height of a pixel's image at a point, in mm.
Eigen::Vector2d pixel_size_at(const ViewProjection& projection, const Eigen::Vector3d& point,
                              const Eigen::Vector3d& across, const Eigen::Vector3d& up) {
  const double step = 1e-3 * projection.view().column_step.norm();
  const Eigen::Vector2d pixel = projection.pixel_of(point);
  return {step / (projection.pixel_of(point + step * across) - pixel).norm(),
          step / (projection.pixel_of(point + step * up) - pixel).norm()};
}

Profile profile_in_view(const Reduction& reduction, Index view, Index length, Index lines) {
  Profile profile(length, lines);
  profile.points.view = static_cast<int>(std::ranges::lower_bound(reduction.views, view) - reduction.views.begin());
  return profile;
}

void place_sample(Profile& profile, Index along, Index line, const Sinograms& level, const Eigen::Vector2d& pixel) {
  const Eigen::Vector2f position = level.position_of(pixel.x(), pixel.y()).cast<float>();
  const Index index = line * profile.is_seen.rows() + along;
  const Range rows = level.rows();
  const bool is_seen = std::abs(position.x()) < 1e6F && pixel.y() >= static_cast<double>(rows.begin) - 0.5 &&
                       pixel.y() <= static_cast<double>(rows.end) - 0.5;
  profile.is_seen(along, line) = is_seen;
  profile.points.x[index] = is_seen ? position.x() : 0;
  profile.points.y[index] = is_seen ? position.y() : 0;
}

std::array<Profile, 2> patches_about_line(const Geometry& geometry, const Reduction& reduction,
                                          const ViewPair& pair, const Sinograms& level) {
  constexpr Index kLines = 7;
  // At this distance from the joining line, a detail halfway to the edge of the field of view appears 1.5 samples
  // apart in the two views. The details on either side of the line appear apart in opposite senses.
  const double without_parallax =
      is_parallel(geometry.beam()) ? HUGE_VAL : 1.5 / std::sin(half_fan_angle(geometry));
  const auto reach = static_cast<Index>(std::clamp(without_parallax, 4.0, static_cast<double>(level.columns())));
  const ViewProjection first(geometry, pair.one);
  const Eigen::Vector3d middle = point_between(first.view(), geometry.views()[pair.other], geometry.beam());
  const Eigen::Vector3d across = first.view().row_step.cross(first.ray_to(middle)).normalized();
  const Eigen::Vector3d up = across.cross(first.ray_to(middle)).normalized();
  const Eigen::Vector2d pixel = pixel_size_at(first, middle, across, up);
  const Eigen::Vector3d step = level.column_scale() * pixel.x() * across;
  // A detector of one row has only the line through the sources.
  const double rise = geometry.rows() > 1 ? 1.5 * static_cast<double>(reduction.bin_rows) * pixel.y() : 0;
  const auto patch_of = [&](Index view) {
    const ViewProjection projection(geometry, view);
    Profile profile = profile_in_view(reduction, view, 2 * reach + 1, kLines);
    for (Index line = 0; line < kLines; ++line) {
      const double height = static_cast<double>(line) - middle_of(kLines) + phase_of(pair, 0.569840) / 1.5;
      for (Index i = 0; i <= 2 * reach; ++i) {
        const double side = static_cast<double>(i - reach) + phase_of(pair, 0.754878);
        place_sample(profile, i, line, level, projection.pixel_of(middle + side * step + height * rise * up));
      }
    }
    return profile;
  };
  return {patch_of(pair.one), patch_of(pair.other)};
}

/// Rises smoothly from 0 to 1 over the share `width` at either end of the interval from 0 to 1.
double taper(double place, double width) {
  const double rise = std::clamp(std::min(place, 1 - place) / width, 0.0, 1.0);
  return rise * rise * (3 - 2 * rise);
}

/// The rays of one view that lie in a plane through the sources of its pair, and that meet the detector's rows.
class PlaneFan {
 public:
  /// The plane contains `point`, and the direction `baseline` from one source to the other.
  PlaneFan(const ViewProjection& projection, const Eigen::Vector3d& point, const Eigen::Vector3d& baseline,
           Range rows)
      : projection_(projection), baseline_(baseline), ray_(projection.ray_to(point)) {
    away_ = (ray_ - ray_.dot(baseline) * baseline).normalized();
    const Eigen::Vector3d up = ray_.cross(baseline).cross(ray_).normalized();
    const auto row_at = [&](double height) { return projection.pixel_of(point + height * up).y(); };
    const double step = 1e-3 * projection.view().row_step.norm();
    const auto point_in = [&](Index row) {
      double height = 0;
      for (int round = 0; round < 3; ++round)
        height += step * (static_cast<double>(row) - row_at(height)) / (row_at(height + step) - row_at(height));
      return Eigen::Vector3d(point + height * up);
    };
    first_ = point_in(rows.begin);
    span_ = point_in(rows.end - 1) - first_;
  }

  /// Returns a point of the ray at a share of the way from the first row to the last, as do the next two.
  Eigen::Vector3d point_at(double share) const { return first_ + share * span_; }

  /// Returns the angle that a unit of the share spans, over the sine of the ray's angle to the baseline. In a
  /// parallel beam, it returns the width of the fan.
  double weight_at(double share, Beam beam) const {
    if (is_parallel(beam)) return span_.norm();
    const Eigen::Vector3d ray = projection_.ray_to(point_at(share));
    // The condition fails for rays that run close to the baseline, so they fade out.
    const double sine = std::max(away_.dot(ray) / ray.norm(), 0.0);
    return ray_.norm() * span_.norm() / ray.squaredNorm() * sine / (sine * sine + 1e-4);
  }

  /// Returns how far along the baseline the ray meets the plate through `origin`. A ray that runs away from the
  /// plate counts as meeting it far off.
  double place_on_plate(double share, const Eigen::Vector3d& origin, const Eigen::Vector3d& normal) const {
    const Eigen::Vector3d point = point_at(share);
    const Eigen::Vector3d ray = projection_.ray_to(point);
    const double climb = normal.dot(ray_);
    const double own_climb = climb * std::max(normal.dot(ray) / climb, 1e-3);
    return baseline_.dot(point + normal.dot(origin - point) / own_climb * ray);
  }

 private:
  const ViewProjection& projection_;
  Eigen::Vector3d baseline_;
  Eigen::Vector3d ray_;
  /// The unit vector in the plane that leads away from the baseline.
  Eigen::Vector3d away_;
  Eigen::Vector3d first_;
  Eigen::Vector3d span_;
};

/// Returns the point at which two views' rays through one pixel come nearest to each other.
Eigen::Vector3d crossing_of(const std::array<ViewProjection, 2>& views, const Eigen::Vector2d& pixel) {
  const Eigen::Vector3d one = views[0].point_of(pixel);
  const Eigen::Vector3d other = views[1].point_of(pixel);
  const Eigen::Vector3d ray = views[0].ray_to(one);
  const Eigen::Vector3d normal = ray.cross(views[1].ray_to(other)).cross(views[1].ray_to(other));
  return one + normal.dot(other - one) / normal.dot(ray) * ray;
}

std::array<Profile, 2> sums_over_planes(const Geometry& geometry, const PairedViews& paired, double center_column,
                                        std::optional<double> plate_height, const ViewPair& pair,
                                        const Sinograms& level) {
  const std::array views{ViewProjection(geometry, pair.one), ViewProjection(geometry, pair.other)};
  const Eigen::Vector3d middle = crossing_of(views, {center_column, middle_of(geometry.rows())});
  const Eigen::Vector3d baseline = (views[1].view().source - views[0].view().source).normalized();
  const Eigen::Vector3d across = paired.normal.cross(baseline).normalized();
  const Eigen::Vector2d pixel = pixel_size_at(views[0], middle, across, paired.normal);
  const Eigen::Vector3d plate =
      middle + plate_height.value_or(0) * static_cast<double>(geometry.rows()) * pixel.y() * paired.normal;
  const Index planes = level.columns();
  const Index rays = level.rows().size() / paired.reduction.bin_rows;
  std::array profiles{profile_in_view(paired.reduction, pair.one, planes, rays),
                      profile_in_view(paired.reduction, pair.other, planes, rays)};
  for (Profile& profile : profiles) profile.weights.resize(planes, rays);

  for (Index plane = 0; plane < planes; ++plane) {
    const double side = static_cast<double>(plane) - middle_of(planes) + phase_of(pair, 0.754878);
    const Eigen::Vector3d point = middle + side * level.column_scale() * pixel.x() * across;
    const std::array fans{PlaneFan(views[0], point, baseline, level.rows()),
                          PlaneFan(views[1], point, baseline, level.rows())};
    const auto on_plate = [&](int view, double share) {
      return fans[view].place_on_plate(share, plate, paired.normal);
    };
    const double from =
        std::max(std::min(on_plate(0, 0), on_plate(0, 1)), std::min(on_plate(1, 0), on_plate(1, 1)));
    const double to = std::min(std::max(on_plate(0, 0), on_plate(0, 1)), std::max(on_plate(1, 0), on_plate(1, 1)));
    for (int view = 0; view < 2; ++view) {
      for (Index ray = 0; ray < rays; ++ray) {
        const double share = (static_cast<double>(ray) + 0.5) / static_cast<double>(rays);
        const double window = plate_height ? taper((on_plate(view, share) - from) / std::max(to - from, 1e-9), 0.3)
                                           : taper(share, 0.1);
        const double weight = window * fans[view].weight_at(share, geometry.beam());
        profiles[view].weights(plane, ray) = std::isfinite(weight) ? static_cast<float>(weight) : 0;
        place_sample(profiles[view], plane, ray, level, views[view].pixel_of(fans[view].point_at(share)));
      }
    }
  }
  return profiles;
}

/// Returns the number of steps from the first sample to the last on which a slope of the profile depends.
Index span_of_slopes(const Profile& profile) { return profile.weights.size() > 0 ? 8 : 2; }

/// For each slope of a pair's profiles, the least and the greatest offset that leave its samples on the detector.
struct OffsetLimits {
  OffsetLimits(const std::array<Profile, 2>& profiles, Index columns) {
    // The outermost samples of a row are smoothed from one side only.
    constexpr float kMargin = 1;
    const Index length = profiles[0].is_seen.rows();
    const bool is_sum = profiles[0].weights.size() > 0;
    Eigen::ArrayXXf left = Eigen::ArrayXXf::Constant(length, is_sum ? 1 : profiles[0].is_seen.cols(), HUGE_VALF);
    Eigen::ArrayXXf right = -left;
    for (const Profile& profile : profiles) {
      for (Index line = 0; line < profile.is_seen.cols(); ++line) {
        for (Index i = 0; i < length; ++i) {
          if (is_sum && profile.weights(i, line) == 0) continue;
          const float x = profile.is_seen(i, line) ? profile.points.x[line * length + i] : -HUGE_VALF;
          const Index own = is_sum ? 0 : line;
          left(i, own) = std::min(left(i, own), x);
          right(i, own) = std::max(right(i, own), x);
        }
      }
    }
    const Index count = length - span_of_slopes(profiles[0]);
    least = kMargin - left.topRows(count).min(left.bottomRows(count));
    greatest = static_cast<float>(columns - 1) - kMargin - right.topRows(count).max(right.bottomRows(count));
  }

  Eigen::ArrayXXf least;
  Eigen::ArrayXXf greatest;
};

/// Returns the slopes of a profile. The sums over a plate have a smooth trend from its slanting rays, which agrees
/// at any center column, so their slopes are taken less the mean slope nearby.
Eigen::ArrayXXf slopes_of(const Profile& profile, const Sinograms& level, float offset) {
  const Index length = profile.is_seen.rows();
  const Eigen::ArrayXXf values =
      Eigen::ArrayXXf::Map(level.at(profile.points, {offset, 0}).data(), length, profile.is_seen.cols());
  const Index count = length - span_of_slopes(profile);
  if (profile.weights.size() == 0) return values.bottomRows(count) - values.topRows(count);
  const Eigen::ArrayXf sums = (values * profile.weights).rowwise().sum();
  return sums.segment(5, count) - sums.segment(3, count) - (sums.tail(count) - sums.head(count)) / 4;
}

constexpr Index kGroups = OppositeRays::kGroups;

/// Adds a pair's slopes to one column of the sums. It takes only share `part` of `parts` shares of them.
void add_pair(const std::array<Profile, 2>& profiles, const Sinograms& level, const Eigen::ArrayXf& offsets,
              Comparing purpose, Index part, Index parts, Index column, ProfileSums& sums) {
  constexpr Index kSlopesPerRun = 6;
  OffsetLimits limits(profiles, level.columns());
  for (Index slope = 0; slope < limits.least.rows(); ++slope) {
    if (slope / kSlopesPerRun % parts != part) limits.least.row(slope) = HUGE_VALF;
  }
  for (Index i = 0; i < offsets.size(); ++i) {
    const bool is_shared = purpose == Comparing::to_refine;
    const Eigen::ArrayXXf is_used = (limits.least <= offsets[is_shared ? 0 : i] &&
                                     limits.greatest >= offsets[is_shared ? offsets.size() - 1 : i])
                                        .cast<float>();
    const float count = is_used.sum();
    if (count == 0) continue;
    const Eigen::ArrayXXf one = is_used * slopes_of(profiles[0], level, offsets[i]);
    const Eigen::ArrayXXf other = is_used * slopes_of(profiles[1], level, offsets[i]);
    sums.difference(i, column) += (one - other).square().sum();
    sums.detail(i, column) += one.square().sum() + other.square().sum();
    sums.slopes(i, column) += count;
  }
}

}  // namespace

Consistency along_joining_lines(const Geometry& geometry, const Reduction& reduction, std::vector<ViewPair> pairs) {
  const bool has_wide_patches = is_parallel(geometry.beam()) || half_fan_angle(geometry) < radians(2);
  return {std::move(pairs),
          [&](const ViewPair& pair, const Sinograms& level) {
            return patches_about_line(geometry, reduction, pair, level);
          },
          has_wide_patches ? 96 : 768, 6144};
}

Consistency across_planes(const Geometry& geometry, const PairedViews& paired, double center_column,
                          std::optional<double> plate_height) {
  return {paired.on_planes,
          [&, center_column, plate_height](const ViewPair& pair, const Sinograms& level) {
            return sums_over_planes(geometry, paired, center_column, plate_height, pair, level);
          },
          16, std::ssize(paired.on_planes)};
}

ProfileSums compare_profiles(const Consistency& consistency, const Sinograms& level, const Eigen::ArrayXd& offsets,
                             Comparing purpose, const StopToken& stop) {
  // The pairs are cut into a fixed number of tasks, so that the sums do not depend on the number of threads.
  constexpr Index kTasksPerGroup = 4;
  constexpr Index kTasks = kGroups * kTasksPerGroup;
  const Index all = std::ssize(consistency.pairs);
  const Index count =
      std::min(all, purpose == Comparing::to_search ? consistency.pairs_to_search : consistency.pairs_to_refine);
  const Eigen::ArrayXXd zeros = Eigen::ArrayXXd::Zero(offsets.size(), kTasks);
  ProfileSums sums{zeros, zeros, zeros};
  const Eigen::ArrayXf moves = offsets.cast<float>();
  run_tasks(kTasks, kComparingThreads, stop.as_progress_callback(), [&](Index task) {
    // If there are too few pairs to form the groups, each group takes a part of every pair.
    const Index parts = count < kGroups ? kGroups : 1;
    const Index tasks = kTasks / parts;
    for (Index i = task % tasks * count / tasks; i < (task % tasks + 1) * count / tasks; ++i) {
      // An even stride could pick the lines of one fan angle only.
      const Range choice{i * all / count, (i + 1) * all / count};
      const double share = std::fmod(0.618034 * static_cast<double>(i), 1);
      const ViewPair& pair =
          consistency.pairs[choice.begin + static_cast<Index>(share * static_cast<double>(choice.size()))];
      add_pair(consistency.profiles(pair, level), level, moves, purpose, task / tasks, parts, task, sums);
    }
  });
  for (Eigen::ArrayXXd* of_tasks : {&sums.difference, &sums.detail, &sums.slopes}) {
    Eigen::ArrayXXd of_groups = Eigen::ArrayXXd::Zero(offsets.size(), kGroups);
    for (Index task = 0; task < kTasks; ++task) of_groups.col(task / kTasksPerGroup) += of_tasks->col(task);
    *of_tasks = std::move(of_groups);
  }
  return sums;
}

}  // namespace ctrecon
