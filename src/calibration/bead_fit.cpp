#include "calibration/bead_fit.hpp"

#include <map>

#include "calibration/least_squares.hpp"
#include "calibration/view_projection.hpp"
#include "corrections/reduction.hpp"

namespace ctrecon::beads {
namespace {

/// The parameters of the geometry, which the three coordinates of each bead follow. The images cannot tell a larger
/// object farther from the source, so the fit holds the magnification of the axis. Its first parameter is the
/// logarithm of a factor on both distances.
enum BundleParameter { kLogDistance, kCenterColumn, kCenterRow, kDetectorRoll, kDetectorYaw, kFirstBead };

/// Returns the numbers of the beads that are seen in enough views to be placed, thinned to a few dozen.
std::vector<Index> numbers_to_fit(const std::vector<BeadLine>& lines) {
  constexpr Index kMostBeads = 32;
  std::map<Index, Index> sightings;
  for (const BeadLine& line : lines) {
    for (const Bead& bead : line.beads) ++sightings[bead.number];
  }
  std::vector<Index> numbers;
  for (const auto& [number, count] : sightings) {
    if (count >= std::max<Index>(std::ssize(lines) / 3, 4)) numbers.push_back(number);
  }
  if (std::ssize(numbers) < kLeastBeads) refuse_motion_of_beads();
  std::vector<Index> thinned = spread_views(std::ssize(numbers), kMostBeads);
  for (Index& number : thinned) number = numbers[number];
  return thinned;
}

class Bundle {
 public:
  Bundle(const FirstGuess& guess, double spacing, const std::vector<BeadLine>& lines)
      : guess_(guess), spacing_(spacing), numbers_(numbers_to_fit(lines)), sightings_(lines.size()) {
    for (std::size_t view = 0; view < lines.size(); ++view) {
      for (const Bead& bead : lines[view].beads) {
        const auto found = std::ranges::find(numbers_, bead.number);
        if (found != numbers_.end()) sightings_[view].push_back({found - numbers_.begin(), bead.center});
      }
      coordinates_ += 2 * std::ssize(sightings_[view]);
    }
    from_mean_ = Eigen::Matrix<Index, Eigen::Dynamic, 1>::Map(numbers_.data(), beads()).cast<double>();
    from_mean_.array() -= from_mean_.mean();
  }

  BeadFit fit() const {
    constexpr double kTolerance = 0.1;  // pixels
    Eigen::VectorXd start(kFirstBead + 3 * beads());
    const CircularOrbit& orbit = guess_.orbit;
    start.head<kFirstBead>() << 0, orbit.center_column.value_or(0), orbit.center_row.value_or(0), orbit.roll, 0;
    for (Index i = 0; i < beads(); ++i) {
      start.segment<3>(kFirstBead + 3 * i) =
          guess_.origin + spacing_ * static_cast<double>(numbers_[i]) * Eigen::Vector3d::UnitZ();
    }
    Eigen::VectorXd scales = Eigen::VectorXd::Constant(start.size(), 0.01 * spacing_);
    scales.head<kFirstBead>() << 0.01, 1, 1, 0.1, 0.1;
    return result_of(
        fit_robustly([this](const Eigen::VectorXd& at) { return residuals(at); }, start, scales, kTolerance));
  }

 private:
  Index beads() const { return std::ssize(numbers_); }
  static Eigen::Vector3d place_of(const Eigen::VectorXd& parameters, Index bead) {
    return parameters.segment<3>(kFirstBead + 3 * bead);
  }

  /// Returns the predicted less the found column and row of each sighting, view by view.
  Eigen::VectorXd residuals(const Eigen::VectorXd& parameters) const {
    Eigen::VectorXd result = Eigen::VectorXd::Constant(coordinates_, 1e9);
    // A wild trial step must be rejected by its residuals, and not by the checks of the geometry.
    if (!parameters.allFinite() || std::abs(parameters[kLogDistance]) > 5 ||
        std::abs(parameters[kDetectorYaw]) > 60 || parameters.cwiseAbs().maxCoeff() > 1e6)
      return result;
    CircularOrbit orbit = guess_.orbit;
    orbit.source_to_axis *= std::exp(parameters[kLogDistance]);
    orbit.source_to_detector *= std::exp(parameters[kLogDistance]);
    orbit.center_column = parameters[kCenterColumn];
    orbit.center_row = parameters[kCenterRow];
    orbit.roll = parameters[kDetectorRoll];
    orbit.detector_yaw = parameters[kDetectorYaw];
    const Geometry geometry(orbit);
    for (Index view = 0, next = 0; view < std::ssize(sightings_); ++view) {
      const ViewProjection projection(geometry, view);
      for (const Bead& bead : sightings_[view]) {
        result.segment<2>(next) = projection.pixel_of(place_of(parameters, bead.number)) - bead.center;
        next += 2;
      }
    }
    return result;
  }

  /// Returns the standard error of the parameters' dot product with `gradient`. A stage that wobbles moves all the
  /// beads of a view alike, so the error is also estimated from the views' scatter, and the greater one counts.
  double error_of(const LeastSquaresFit& fit, const Eigen::MatrixXd& inverse,
                  const Eigen::VectorXd& gradient) const {
    const Eigen::VectorXd influence = fit.jacobian.lazyProduct(Eigen::VectorXd(inverse.lazyProduct(gradient)));
    const auto freedom = static_cast<double>(coordinates_ - fit.outliers - fit.parameters.size());
    const double independent = gradient.dot(inverse.lazyProduct(gradient)) * fit.residuals.squaredNorm() / freedom;
    double by_views = 0;
    Index first = 0;
    for (const std::vector<Bead>& view : sightings_) {
      const Index count = 2 * std::ssize(view);
      by_views += std::pow(influence.segment(first, count).dot(fit.residuals.segment(first, count)), 2);
      first += count;
    }
    return std::sqrt(std::max(std::abs(independent), by_views));
  }

  /// The even line that fits the beads best.
  struct EvenLine {
    Eigen::Vector3d step = Eigen::Vector3d::Zero();
    /// The sums of the beads' squared distances from their places on it, in all and along the line.
    double squares = 0;
    double squares_along = 0;
  };

  EvenLine even_line(const Eigen::VectorXd& parameters) const {
    EvenLine line;
    Eigen::Vector3d middle = Eigen::Vector3d::Zero();
    for (Index i = 0; i < beads(); ++i) {
      middle += place_of(parameters, i) / static_cast<double>(beads());
      line.step += from_mean_[i] / from_mean_.squaredNorm() * place_of(parameters, i);
    }
    for (Index i = 0; i < beads(); ++i) {
      const Eigen::Vector3d off = place_of(parameters, i) - middle - from_mean_[i] * line.step;
      line.squares += off.squaredNorm();
      line.squares_along += std::pow(off.dot(line.step.normalized()), 2);
    }
    return line;
  }

  BeadFit result_of(const LeastSquaresFit& fit) const {
    const Eigen::VectorXd& found = fit.parameters;
    const Eigen::MatrixXd inverse = fit.inverse_curvature();
    const auto fitted = [&](BundleParameter which) {
      return FittedValue{found[which], error_of(fit, inverse, Eigen::VectorXd::Unit(found.size(), which))};
    };
    // The object and the source's distance from the axis are scaled, so that the beads have the given spacing.
    const EvenLine line = even_line(found);
    const double scale = spacing_ / line.step.norm();
    const double factor = std::exp(found[kLogDistance]);
    const double to_axis = scale * factor * guess_.orbit.source_to_axis;
    const double to_detector = factor * guess_.orbit.source_to_detector;
    Eigen::VectorXd of_log_to_axis = Eigen::VectorXd::Unit(found.size(), kLogDistance);
    for (Index i = 0; i < beads(); ++i) {
      of_log_to_axis.segment<3>(kFirstBead + 3 * i) =
          -from_mean_[i] / from_mean_.squaredNorm() / line.step.squaredNorm() * line.step;
    }
    const double spacing_error =
        std::sqrt(line.squares_along / static_cast<double>(beads() - 2)) / from_mean_.norm() / line.step.norm();
    const auto kept = static_cast<double>(coordinates_ - fit.outliers);
    return {
        {.source_to_axis = {to_axis, to_axis * std::hypot(error_of(fit, inverse, of_log_to_axis), spacing_error)},
         .source_to_detector = {to_detector, to_detector * fitted(kLogDistance).error},
         .center_column = fitted(kCenterColumn),
         .center_row = fitted(kCenterRow),
         .roll = fitted(kDetectorRoll),
         .detector_yaw = fitted(kDetectorYaw),
         .residual = std::sqrt(2 * fit.residuals.squaredNorm() / kept),
         .beads = beads(),
         .views = std::ssize(sightings_)},
        1 - kept / static_cast<double>(coordinates_),
        scale * std::sqrt(line.squares / static_cast<double>(beads()))};
  }

  const FirstGuess& guess_;
  double spacing_;
  std::vector<Index> numbers_;
  /// Each bead's number less the mean of the numbers.
  Eigen::VectorXd from_mean_;
  /// The beads that each view shows. Here a bead's number is its position in `numbers_`.
  std::vector<std::vector<Bead>> sightings_;
  Index coordinates_ = 0;
};

}  // namespace

BeadFit fit_geometry(const FirstGuess& guess, double spacing, const std::vector<BeadLine>& lines) {
  return Bundle(guess, spacing, lines).fit();
}

}  // namespace ctrecon::beads
