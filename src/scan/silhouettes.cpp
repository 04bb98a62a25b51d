#include "scan/silhouettes.hpp"

#include <cmath>

#include "corrections/median.hpp"
#include "geometry/detector_bend.hpp"
#include "geometry/view_lists.hpp"

namespace ctrecon {
namespace {

/// A frame is reduced to the means of at most this many blocks along each side.
constexpr Index kSilhouetteBlocks = 64;

/// The mean line integrals of one view's blocks, as [column, row].
using BlockMeans = Eigen::ArrayXXf;

/// Returns enough views to go round each part of the object, even in a long helix.
std::vector<Index> views_to_sample(const Geometry& geometry, const ScanAxis& axis) {
  constexpr double kViewsPerHeight = 24;
  constexpr double kMostViews = 400;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  double height = 0;
  for (const View& view : geometry.views()) {
    const Eigen::AlignedBox3d box = Frustum(geometry, view, axis).box_within(0);
    const double own_height = box.sizes().dot(axis.direction.cwiseAbs());
    lowest = std::min(lowest, box.center().dot(axis.direction) - own_height / 2);
    highest = std::max(highest, box.center().dot(axis.direction) + own_height / 2);
    height = std::max(height, own_height);
  }
  const double heights = height > 0 ? std::max((highest - lowest) / height, 1.0) : 1;
  return sampled_views(geometry.shape()[0],
                       static_cast<Index>(std::min(kViewsPerHeight * heights + 1, kMostViews)));
}

/// Returns the rectangle that a whole cylindrical detector covers in its plane. Pixel i extends from i to i + 1.
std::pair<DetectorBend, Eigen::AlignedBox2f> cylinder_on_plane(const Geometry& geometry, const View& view) {
  const Eigen::Vector2f size = Eigen::Vector2d(geometry.columns(), geometry.rows()).cast<float>();
  const DetectorBend bend(geometry, view, size.x() / 2, size.y() / 2);
  const PixelRectangle area = bend.on_plane({{0, 0}, {size.x(), size.y()}});
  return {bend, {Eigen::Vector2f(area.low), Eigen::Vector2f(area.high)}};
}

/// Replaces a cylindrical detector by a flat one with as many pixels, which just takes in all its rays.
Geometry with_flat_detector(const Geometry& geometry) {
  if (geometry.detector_radius() == 0) return geometry;
  const Eigen::Vector2d size(geometry.columns(), geometry.rows());
  std::vector<View> views = geometry.views();
  for (View& view : views) {
    const Eigen::AlignedBox2d area = cylinder_on_plane(geometry, view).second.cast<double>();
    const Eigen::Vector2d shift = area.center() - size / 2;
    view.detector_middle += shift.x() * view.column_step + shift.y() * view.row_step;
    view.column_step *= area.sizes().x() / size.x();
    view.row_step *= area.sizes().y() / size.y();
  }
  return {geometry.rows(), geometry.columns(), std::move(views)};
}

/// Returns the real pixels behind a block of that flat detector, or the nearest ones if it has none.
Box pixels_behind_block(const Box& block, const Geometry& geometry, const View& view) {
  const auto [bend, area] = cylinder_on_plane(geometry, view);
  const Eigen::Array2f pixel =
      area.sizes().array() / Eigen::Array2d(geometry.columns(), geometry.rows()).cast<float>();
  const Eigen::Array2f low =
      area.min().array() + pixel * Eigen::Array2d(block.x.begin, block.y.begin).cast<float>();
  const Eigen::Array2f high = area.min().array() + pixel * Eigen::Array2d(block.x.end, block.y.end).cast<float>();
  const PixelRectangle real = bend.on_detector({{low.x(), low.y()}, {high.x(), high.y()}});
  const auto range = [&real](int axis, Index count) {
    const Index begin = std::clamp<Index>(std::lround(real.low[axis]), 0, count - 1);
    return Range{begin, std::clamp<Index>(std::lround(real.high[axis]), begin + 1, count)};
  };
  return {range(0, geometry.columns()), range(1, geometry.rows()), block.z};
}

BlockMeans block_means(const float* frame, const Geometry& geometry, const View& view) {
  const Index columns = geometry.columns();
  const Index rows = geometry.rows();
  const auto pixels = Eigen::ArrayXXf::Map(frame, columns, rows);
  BlockMeans means(std::min(columns, kSilhouetteBlocks), std::min(rows, kSilhouetteBlocks));
  for (Index j = 0; j < means.cols(); ++j) {
    for (Index i = 0; i < means.rows(); ++i) {
      Box block{{i * columns / means.rows(), (i + 1) * columns / means.rows()},
                {j * rows / means.cols(), (j + 1) * rows / means.cols()},
                {0, 1}};
      if (geometry.detector_radius() > 0) block = pixels_behind_block(block, geometry, view);
      means(i, j) = pixels.block(block.x.begin, block.y.begin, block.x.size(), block.y.size()).mean();
    }
  }
  return means;
}

/// The lowest blocks show air. If they are too high for that, the object fills the detector.
float background_of(const std::vector<BlockMeans>& views, float peak) {
  std::vector<float> values;
  for (const BlockMeans& means : views) values.insert(values.end(), means.data(), means.data() + means.size());
  const float lowest = quantile(values, 0.1);
  return lowest > 0 && lowest < std::min(0.15F * peak, 0.2F) ? lowest : 0;
}

}  // namespace

Silhouettes::Silhouettes(const CorrectedSource& line_integrals, const Geometry& geometry, const ScanAxis& axis,
                         const StopToken& stop)
    : axis_(axis), size_(geometry.columns(), geometry.rows()) {
  const Geometry flat = with_flat_detector(geometry);
  const std::vector<Index> views = views_to_sample(flat, axis);
  means_.resize(views.size());
  line_integrals.for_each_view(
      views, {0, geometry.columns()}, {0, geometry.rows()}, stop,
      [&](Index i, const float* frame) { means_[i] = block_means(frame, geometry, geometry.views()[views[i]]); });
  for (const BlockMeans& means : means_) peak_ = std::max(peak_, means.maxCoeff());
  // A dense part must not make a light one pass for air.
  air_ = std::min(0.02F * peak_, 0.05F);
  background_ = background_of(means_, peak_);
  double least_noise = HUGE_VAL;
  for (const int along : {0, 1}) {
    for (const int side : {0, 1}) {
      const Border border = border_at(along, side);
      // Noise alone takes the highest two hundredth of the values to 2.6 standard deviations.
      shows_only_air_[along][side] = border.high <= air_ + 4 * border.noise && border.usual <= air_ + border.noise;
      least_noise = std::min(least_noise, border.noise);
    }
  }
  air_noise_ = std::min(2 * static_cast<float>(least_noise), 0.05F * peak_);

  for (const Index view : views) {
    const Frustum& frustum = frusta_.emplace_back(flat, flat.views()[view], axis);
    radius_ = std::max(radius_, frustum.half_width());
    source_distance_ = std::min(source_distance_, frustum.source_distance());
  }
  radius_ *= overfill();
}

Eigen::AlignedBox3d Silhouettes::region() const {
  Eigen::AlignedBox3d box;
  for (const Frustum& frustum : frusta_) box.extend(frustum.box_within(radius_));
  // A square about the axis leaves no limit along it.
  const Eigen::Vector3d half = 0.65 * source_distance_ / (1 - axis_.direction.array().square()).max(1e-12).sqrt();
  return box.intersection({axis_.point - half, axis_.point + half});
}

bool Silhouettes::may_hold_object(const Eigen::Vector3d& center, const Eigen::Array3d& sides, float air) const {
  if (axis_.direction.cross(center - axis_.point).norm() > radius_) return false;
  bool is_seen = false;
  for (std::size_t view = 0; view < frusta_.size(); ++view) {
    const std::optional<Frustum::Image> image = frusta_[view].image_of(center, sides);
    if (!image) continue;
    const Eigen::Array2d low = image->center - image->half;
    const Eigen::Array2d high = image->center + image->half;
    for (const int axis : {0, 1}) {
      // Nothing lies beyond a border that the object never touches.
      const bool is_beside = high[1 - axis] > 0 && low[1 - axis] < size_[1 - axis];
      if (is_beside && shows_only_air_[axis][0] && image->center[axis] < 0) return false;
      if (is_beside && shows_only_air_[axis][1] && image->center[axis] > size_[axis]) return false;
    }
    if ((high <= 0).any() || (low >= size_).any()) continue;
    is_seen = true;
    const BlockMeans& means = means_[view];
    const Eigen::Array2d blocks(means.rows(), means.cols());
    const Eigen::Array2i first = (low.max(0) / size_ * blocks).floor().cast<int>();
    const Eigen::Array2i count = ((high / size_ * blocks).floor() + 1).min(blocks).cast<int>() - first;
    if (means.block(first.x(), first.y(), count.x(), count.y()).maxCoeff() <= air + air_noise_) return false;
  }
  return is_seen;
}

double Silhouettes::overfill() const {
  constexpr double kMargin = 1.1;
  constexpr double kLeast = 1.15;
  constexpr double kMost = 2.5;
  std::vector<float> ratios{0};
  for (std::size_t view = 0; view < means_.size(); ++view) {
    const Frustum& frustum = frusta_[view];
    const BlockMeans lines = frustum.across_axis() == 0 ? means_[view] : BlockMeans(means_[view].transpose());
    for (const auto& line : lines.colwise()) {
      std::vector<float> values(line.begin(), line.end());
      const float usual = median(values);
      for (const int side : {0, 1}) {
        if (usual > 0.25F * peak_ && frustum.is_outer_side(side))
          ratios.push_back(line[side * (line.size() - 1)] / usual);
      }
    }
  }
  // In a disc of radius R, the chord at the beam's edge r over that at r / 2 is
  // sqrt((R^2 - r^2) / (R^2 - r^2 / 4)).
  const double squared = std::pow(std::max(quantile(ratios, 0.95), 0.0F), 2);
  return std::clamp(kMargin * std::sqrt(std::max(1 - squared / 4, 0.75) / std::max(1 - squared, 1e-6)), kLeast,
                    kMost);
}

Silhouettes::Border Silhouettes::border_at(int axis, int side) const {
  std::vector<float> values;
  std::vector<float> steps{0};
  for (const BlockMeans& means : means_) {
    const Eigen::ArrayXf line = axis == 0 ? Eigen::ArrayXf(means.row(side * (means.rows() - 1)))
                                          : Eigen::ArrayXf(means.col(side * (means.cols() - 1)));
    values.insert(values.end(), line.begin(), line.end());
    for (Index i = 1; i < line.size(); ++i) steps.push_back(std::abs(line[i] - line[i - 1]));
  }
  return {median(values), quantile(values, 0.995), median(steps) / kMedianPerDeviation / std::sqrt(2.0)};
}

}  // namespace ctrecon
