// A centroid errs by some hundredths of a pixel as a small bead moves across the pixels, which is more than the
// detector's yaw moves it. A fitted profile does not.

#include "calibration/bead_centers.hpp"

#include <cmath>
#include <optional>

#include "calibration/least_squares.hpp"

namespace ctrecon::beads {
namespace {

/// The parameters of a bead's image. Lengths are in pixel widths, and the center counts from the first guess.
enum SphereParameter { kAcross, kAlong, kRadius, kSoftness, kHeight, kLevel, kSlopeAcross, kSlopeAlong, kCount };

/// The pixels about one bead, with their places relative to the first guess of its center.
struct BeadWindow {
  std::vector<Eigen::Vector2d> places;
  std::vector<double> values;
};

/// Returns the chord of a sphere, in diameters, at a squared distance from its center in radii. `softness` rounds
/// off the rim, as the focal spot and the size of a pixel do.
double chord_of(double squared_distance, double softness) {
  const double width = std::abs(softness) + 0.004;
  const double depth = (1 - squared_distance) / width;
  if (depth < -20) return 0;
  return std::sqrt(width * (depth > 20 ? depth : std::log1p(std::exp(depth))));
}

class SphereFitter {
 public:
  /// `step` leads from one bead to the next, in columns and rows. The frame must outlive this object.
  SphereFitter(const Frame& frame, const Eigen::Vector2d& step, double aspect)
      : frame_(frame), to_widths_(1, aspect), step_(step.cwiseProduct(to_widths_)) {}

  /// Fits the bead at `center`, and moves `center` to the result. `radius` is the expected one, in pixel widths.
  /// Returns the fitted radius, or nothing if the bead is at the frame's edge or does not fit.
  std::optional<double> fit(Eigen::Vector2d& center, double radius) const {
    const BeadWindow window = window_about(center, radius);
    if (std::ssize(window.values) < kCount + 4) return std::nullopt;
    const auto [lowest, highest] = std::ranges::minmax(window.values);
    const auto residuals = [&](const Eigen::VectorXd& p) {
      Eigen::VectorXd result(std::ssize(window.values));
      for (Index i = 0; i < result.size(); ++i) {
        const Eigen::Vector2d& at = window.places[i];
        result[i] =
            p[kHeight] * chord_of((at - p.head<2>()).squaredNorm() / (p[kRadius] * p[kRadius]), p[kSoftness]) +
            p[kLevel] + p.tail<2>().dot(at) - window.values[i];
      }
      return result;
    };
    Eigen::VectorXd start = Eigen::VectorXd::Zero(kCount);
    start.segment<4>(kRadius) << radius, 0.15, highest - lowest, lowest;
    const Eigen::VectorXd found =
        fit_least_squares(residuals, start, Eigen::VectorXd::Constant(kCount, 0.1)).parameters;
    if (!(found[kHeight] > 0 && found.head<2>().norm() < 0.7 * radius && found[kRadius] > radius / 3 &&
          found[kRadius] < 3 * radius))
      return std::nullopt;
    center += found.head<2>().cwiseQuotient(to_widths_);
    return found[kRadius];
  }

 private:
  /// A rod or a tube that holds the beads looks the same all along the line. The window therefore holds each pixel
  /// less the mean of the gaps on either side of the bead, at the same distance from the line. Beads that touch
  /// leave no gaps, but the tube that holds them is symmetric about them, and so does not move their centers.
  BeadWindow window_about(const Eigen::Vector2d& center, double radius) const {
    const double reach = 1.3 * radius + 1.5;
    const double halfway = step_.norm() / 2;
    const double gap = std::min(reach + 1.5, halfway);
    const bool has_gaps = halfway > radius + 1.2;
    const Eigen::Vector2d along = step_.normalized();
    const Eigen::Array2d first = (center.array() - reach / to_widths_.array()).ceil();
    const Eigen::Array2d last = (center.array() + reach / to_widths_.array()).floor();
    if (!contains(first) || !contains(last)) return {};
    BeadWindow window;
    for (auto y = static_cast<Index>(first.y()); y <= static_cast<Index>(last.y()); ++y) {
      for (auto x = static_cast<Index>(first.x()); x <= static_cast<Index>(last.x()); ++x) {
        const Eigen::Vector2d place = (Eigen::Vector2d(x, y) - center).cwiseProduct(to_widths_);
        if (place.norm() > reach || std::abs(place.dot(along)) > halfway - 0.3) continue;
        double holder = 0;
        for (const double distance : {-gap - 0.5, -gap + 0.5, gap - 0.5, gap + 0.5})
          holder += at(center + (place + (distance - place.dot(along)) * along).cwiseQuotient(to_widths_)) / 4;
        window.places.push_back(place);
        window.values.push_back(frame_(x, y) - (has_gaps ? holder : 0));
      }
    }
    return window;
  }

  Eigen::Array2d last_pixel() const { return Eigen::Array2d(frame_.rows() - 1, frame_.cols() - 1); }
  bool contains(const Eigen::Array2d& pixel) const { return (pixel >= 0).all() && (pixel <= last_pixel()).all(); }

  /// Interpolates bilinearly. Beyond the frame it returns the nearest value.
  double at(const Eigen::Vector2d& pixel) const {
    const Eigen::Array2d inside = pixel.array().max(0).min(last_pixel() - 1e-6);
    const Eigen::Array2d part = inside - inside.floor();
    const Eigen::Matrix2d corners =
        frame_.block<2, 2>(static_cast<Index>(inside.x()), static_cast<Index>(inside.y())).cast<double>();
    return Eigen::Vector2d(1 - part.x(), part.x()).dot(corners * Eigen::Vector2d(1 - part.y(), part.y()));
  }

  const Frame& frame_;
  Eigen::Vector2d to_widths_;
  Eigen::Vector2d step_;
};

}  // namespace

BeadLine refine_centers(const Frame& frame, const BeadLine& line, Index bin, double aspect) {
  if (line.beads.empty()) return {};
  // Large beads are fitted on a binned frame, in which their radius is 5 to 10 pixels.
  const Index fine_bin = std::max<Index>(bin / 2, 1);
  const auto scale = static_cast<double>(fine_bin);
  const Frame fine = binned(frame, fine_bin);
  const SphereFitter fitter(fine, line.step() / scale, aspect);
  // The middle bead gives the radius, on which the size of the windows depends.
  double radius = 2.5 * static_cast<double>(bin) / scale * std::sqrt(aspect);
  for (int round = 0; round < 2; ++round) {
    Eigen::Vector2d center = rescaled(line.beads[line.beads.size() / 2].center, scale);
    radius = fitter.fit(center, radius).value_or(radius);
  }
  BeadLine refined{{}, line.strength};
  for (const Bead& bead : line.beads) {
    Eigen::Vector2d center = rescaled(bead.center, scale);
    if (fitter.fit(center, radius)) refined.beads.push_back({bead.number, rescaled(center, 1 / scale)});
  }
  return std::ssize(refined.beads) >= kLeastBeads ? refined : BeadLine{};
}

}  // namespace ctrecon::beads
