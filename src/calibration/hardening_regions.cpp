#include "calibration/hardening_regions.hpp"

#include <algorithm>
#include <cmath>

#include "calibration/hardening_edges.hpp"
#include "calibration/symmetric_systems.hpp"
#include "corrections/median.hpp"

namespace ctrecon::hardening {
namespace {

/// The first voxel of a cell.
struct Corner {
  Index x;
  Index y;
};

/// Returns the runs of at least two cells that hold only flat voxels.
std::vector<std::vector<Corner>> runs_of_cells(const Flags& flat, Index cell) {
  std::vector<std::vector<Corner>> runs(1);
  const auto end_run = [&] { runs.back().size() > 1 ? void(runs.emplace_back()) : runs.back().clear(); };
  for (const bool along_x : {true, false}) {
    const auto [length, lines] =
        along_x ? std::pair{flat.rows(), flat.cols()} : std::pair{flat.cols(), flat.rows()};
    for (Index line = 0; line + cell <= lines; line += cell) {
      // After an edge, the next run starts at the first voxel at which a cell fits.
      for (Index at = 0; at + cell <= length;) {
        const Corner corner = along_x ? Corner{at, line} : Corner{line, at};
        const bool fits = flat.block(corner.x, corner.y, cell, cell).all();
        fits ? runs.back().push_back(corner) : end_run();
        at += fits ? cell : 1;
      }
      end_run();
    }
  }
  runs.pop_back();
  return runs;
}

}  // namespace

Regions::Regions(const PowerSlice& slice, const Curve& curve) {
  const Image image = slice.corrected_by(curve);
  const float level = material_level(image);
  if (!(level > 0)) return;
  const Flags object = image > kObjectShare * level;
  object_voxels_ = static_cast<double>(object.count());
  for (int i = 0; i < kPowers; ++i) object_sums_[i] = object.select(slice.powers[i], 0.0F).cast<double>().sum();

  const Index side = std::max(image.rows(), image.cols());
  const Index cell = std::clamp<Index>(side / 40, 2, 5);
  row_weight_ = static_cast<double>(cell * cell) / 2;
  const std::vector<std::vector<Corner>> runs = runs_of_cells(flat_voxels(slice, image, level), cell);
  regions_.reserve(runs.size());
  Index rows = 0;
  for (const std::vector<Corner>& run : runs) {
    regions_.push_back({rows, rows + std::ssize(run)});
    rows += std::ssize(run);
  }
  deviations_.resize(rows, Eigen::NoChange);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    auto region = deviations_.middleRows(regions_[i].begin, regions_[i].size());
    for (Index j = 0; j < region.rows(); ++j) {
      const Corner corner = runs[i][j];
      for (int k = 0; k < kPowers; ++k) region(j, k) = slice.powers[k].block(corner.x, corner.y, cell, cell).mean();
      const double x = static_cast<double>(corner.x) / static_cast<double>(side);
      const double y = static_cast<double>(corner.y) / static_cast<double>(side);
      region.row(j).tail<kGradients>() << x, y, x * x, x * y, y * y;
    }
    const Eigen::Matrix<double, 1, kPowers + kGradients> mean = region.colwise().mean();
    region.rowwise() -= mean;
    if (mean.head<kPowers>().dot(curve) > kObjectShare * level) {
      covered_voxels_ += row_weight_ * static_cast<double>(region.rows());
    } else {
      region.rightCols<kGradients>().setZero();
      regions_in_air_.push_back(regions_[i]);
    }
  }
}

void Regions::add_to(Unevenness& sum) const {
  const auto powers = deviations_.leftCols<kPowers>();
  sum.covariance += row_weight_ * powers.transpose().lazyProduct(powers);
  sum.means += object_sums_;
}

void Regions::add_air_to(Unevenness& sum) const {
  for (const Range region : regions_in_air_) {
    const auto powers = deviations_.block(region.begin, 0, region.size(), kPowers);
    sum.covariance += row_weight_ * powers.transpose().lazyProduct(powers);
  }
  sum.means += object_sums_;
}

void Regions::add_robustly_to(Unevenness& sum, const Curve& curve) const {
  sum.means += object_sums_;
  if (regions_.empty()) return;
  const auto powers_in = [&](Range region) { return deviations_.block(region.begin, 0, region.size(), kPowers); };
  std::vector<float> variances(regions_.size());
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const auto cells = static_cast<double>(regions_[i].size());
    variances[i] = static_cast<float>(powers_in(regions_[i]).lazyProduct(curve).squaredNorm() / cells);
  }
  // Each region gets Cauchy's weight for its variance. The scale of the weights is never below a deviation of 0.3%,
  // which nobody would see.
  const double visible = 0.003 * object_sums_.dot(curve) / object_voxels_;
  std::vector<float> reordered = variances;
  const double scale = std::max(4.0 * quantile(reordered, 0.75), visible * visible);
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const auto powers = powers_in(regions_[i]);
    sum.covariance += row_weight_ / (1 + variances[i] / scale) * powers.transpose().lazyProduct(powers);
  }
}

void Regions::add_with_gradients_to(Unevenness& sum) const {
  using Square = Eigen::Matrix<double, kPowers + kGradients, kPowers + kGradients>;
  const Square products = deviations_.transpose().lazyProduct(deviations_);
  // The small ridge covers a slice whose regions do not span all the gradients, such as one of air alone.
  Eigen::Matrix<double, kGradients, kGradients> gradients = products.bottomRightCorner<kGradients, kGradients>();
  gradients.diagonal().array() += 1e-9;
  const Eigen::Matrix<double, kGradients, kPowers> mixed = products.bottomLeftCorner<kGradients, kPowers>();
  const Eigen::Matrix<double, kGradients, kPowers> fitted = symmetric_inverse(gradients).lazyProduct(mixed);
  sum.covariance +=
      row_weight_ * (products.topLeftCorner<kPowers, kPowers>() - mixed.transpose().lazyProduct(fitted));
  sum.means += object_sums_;
}

}  // namespace ctrecon::hardening
