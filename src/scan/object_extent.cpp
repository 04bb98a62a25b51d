#include "scan/object_extent.hpp"

#include <cmath>

#include "corrections/median.hpp"
#include "geometry/frustum.hpp"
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
  Eigen::AlignedBox3d all;
  double height = 0;
  for (const View& view : geometry.views()) {
    const Eigen::AlignedBox3d box = Frustum(geometry, view, axis).box_within(0);
    all.extend(box);
    height = std::max(height, box.sizes().z());
  }
  const double heights = height > 0 ? all.sizes().z() / height : 1;
  return sampled_views(geometry.shape()[0],
                       static_cast<Index>(std::min(kViewsPerHeight * heights + 1, kMostViews)));
}

BlockMeans block_means(const float* frame, Index columns, Index rows) {
  const auto pixels = Eigen::ArrayXXf::Map(frame, columns, rows);
  BlockMeans means(std::min(columns, kSilhouetteBlocks), std::min(rows, kSilhouetteBlocks));
  for (Index j = 0; j < means.cols(); ++j) {
    for (Index i = 0; i < means.rows(); ++i) {
      const Range x{i * columns / means.rows(), (i + 1) * columns / means.rows()};
      const Range y{j * rows / means.cols(), (j + 1) * rows / means.cols()};
      means(i, j) = pixels.block(x.begin, y.begin, x.size(), y.size()).mean();
    }
  }
  return means;
}

/// Tells from the sampled views where the object is not.
class Silhouettes {
 public:
  Silhouettes(const CorrectedSource& line_integrals, const Geometry& geometry, const ScanAxis& axis,
              const StopToken& stop)
      : axis_(axis), size_(geometry.columns(), geometry.rows()) {
    const std::vector<Index> views = views_to_sample(geometry, axis);
    means_.resize(views.size());
    line_integrals.for_each_view(
        views, {0, geometry.columns()}, {0, geometry.rows()}, stop,
        [&](Index i, const float* frame) { means_[i] = block_means(frame, geometry.columns(), geometry.rows()); });
    for (const BlockMeans& means : means_) peak_ = std::max(peak_, means.maxCoeff());
    // A dense part must not make a light one pass for air.
    air_ = std::min(0.02F * peak_, 0.05F);
    double least_noise = HUGE_VAL;
    for (const int along : {0, 1}) {
      for (const int side : {0, 1}) {
        const Border border = border_at(along, side);
        // Noise alone takes the highest two hundredth of the values to 2.6 standard deviations.
        shows_only_air_[along][side] =
            border.high <= air_ + 4 * border.noise && border.usual <= air_ + border.noise;
        least_noise = std::min(least_noise, border.noise);
      }
    }
    air_ += std::min(2 * static_cast<float>(least_noise), 0.05F * peak_);

    for (const Index view : views) {
      const Frustum& frustum = frusta_.emplace_back(geometry, geometry.views()[view], axis);
      radius_ = std::max(radius_, frustum.half_width());
      source_distance_ = std::min(source_distance_, frustum.source_distance());
    }
    radius_ *= overfill();
  }

  /// Returns the box in which the object is sought. Its corners stay inside the orbit of the source.
  Eigen::AlignedBox3d region() const {
    Eigen::AlignedBox3d box;
    for (const Frustum& frustum : frusta_) box.extend(frustum.box_within(radius_));
    // A square about the axis leaves no limit along it.
    const Eigen::Vector3d half = 0.65 * source_distance_ / (1 - axis_.direction.array().square()).max(1e-12).sqrt();
    return box.intersection({axis_.point - half, axis_.point + half});
  }

  /// Returns whether some ray passes through the cell, and no view shows that it is empty.
  bool may_hold_object(const Eigen::Vector3d& center, const Eigen::Array3d& sides) const {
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
      if (means.block(first.x(), first.y(), count.x(), count.y()).maxCoeff() <= air_) return false;
    }
    return is_seen;
  }

 private:
  /// Returns how many times as far from the axis as the beam the object may reach. A larger grid than the object
  /// needs would let the solver spread the attenuation too thinly, so this estimates the radius of a round object.
  double overfill() const {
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
    // In a disc of radius R, the chord at the beam's edge r over that at r / 2 is sqrt((R^2 - r^2) / (R^2 - r^2 /
    // 4)).
    const double squared = std::pow(std::max(quantile(ratios, 0.95), 0.0F), 2);
    return std::clamp(kMargin * std::sqrt(std::max(1 - squared / 4, 0.75) / std::max(1 - squared, 1e-6)), kLeast,
                      kMost);
  }

  /// The line integrals along one border of the detector, in all sampled views.
  struct Border {
    float usual;
    /// Only one value in 200 is higher.
    float high;
    /// The standard deviation of a block's noise.
    double noise;
  };

  /// Returns the first (0) or the last (1) blocks along the rows (axis 0) or along the columns.
  Border border_at(int axis, int side) const {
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

  ScanAxis axis_;
  Eigen::Array2d size_;
  std::vector<BlockMeans> means_;
  std::vector<Frustum> frusta_;
  float peak_ = 0;
  /// A line integral up to this counts as air.
  float air_ = 0;
  /// For the columns and the rows, whether the first and the last show only air in all views.
  bool shows_only_air_[2][2] = {};
  /// The object is sought up to this many mm from the axis.
  double radius_ = 0;
  double source_distance_ = HUGE_VAL;
};

}  // namespace

Eigen::AlignedBox3d object_extent(const CorrectedSource& line_integrals, const Geometry& geometry, const Grid& grid,
                                  const StopToken& stop) {
  constexpr double kCells = 64;
  const Silhouettes silhouettes(line_integrals, geometry, ScanAxis(geometry, grid.center()), stop);
  const Eigen::Vector3d half = grid.size().cast<double>().cwiseProduct(grid.voxel_size()) / 2;
  const Eigen::AlignedBox3d wanted(grid.center() - half, grid.center() + half);

  // The second round searches the box of the first with smaller cells.
  Eigen::AlignedBox3d region = silhouettes.region();
  for (int round = 0; round < 2 && !region.isEmpty() && !wanted.contains(region); ++round) {
    const Eigen::Array3d sizes = region.sizes();
    const Eigen::Array3i counts = (kCells * (sizes / sizes.head<2>().maxCoeff()).max(1).min(8)).ceil().cast<int>();
    const Eigen::Array3d sides = sizes / counts.cast<double>();
    std::vector<Eigen::AlignedBox3d> by_layer(counts.z());
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < counts.z(); ++k) {
      for (int i = 0; i < counts.x() * counts.y(); ++i) {
        const Eigen::Array3i cell(i % counts.x(), i / counts.x(), k);
        const Eigen::Vector3d corner = region.min().array() + cell.cast<double>() * sides;
        const Eigen::AlignedBox3d box(corner, corner + sides.matrix());
        if (!by_layer[k].contains(box) && silhouettes.may_hold_object(box.center(), sides)) by_layer[k].extend(box);
      }
    }
    region.setEmpty();
    for (const Eigen::AlignedBox3d& box : by_layer) region.extend(box);
  }
  return region.isEmpty() ? wanted : wanted.merged(region);
}

}  // namespace ctrecon
