#include "calibration/bead_start.hpp"

#include <complex>

#include "base/units.hpp"
#include "calibration/least_squares.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon::beads {
namespace {

using Values = Eigen::ArrayXd;

/// Returns the factors of the three terms whose sum fits `values` best.
Eigen::Vector3d regress(const Values& values, const Values& first, const Values& second, const Values& third) {
  const auto residuals = [&](const Eigen::VectorXd& factors) {
    return Eigen::VectorXd(factors[0] * first + factors[1] * second + factors[2] * third - values);
  };
  const Eigen::VectorXd scales = Eigen::Vector3d::Ones();
  return fit_robustly(residuals, fit_least_squares(residuals, 0 * scales, scales).parameters, scales, 1e-9)
      .parameters;
}

/// The image of the line in each view. Lengths are mm on the detector.
struct LineImages {
  LineImages(const CircularOrbit& orbit, const std::vector<BeadLine>& lines) {
    for (Values* values : {&cosine, &sine, &per_spacing, &lean, &across, &phase}) values->resize(std::ssize(lines));
    const Eigen::Vector2d pixel(orbit.pixel_width, orbit.pixel_height);
    for (const BeadLine& line : lines)
      level += middle_bead(line).center.y() * pixel.y() / static_cast<double>(lines.size());
    for (Index view = 0; view < std::ssize(lines); ++view) {
      const Bead& bead = middle_bead(lines[view]);
      const Eigen::Vector2d step = lines[view].step().cwiseProduct(pixel);
      const Eigen::Vector2d place = bead.center.cwiseProduct(pixel);
      cosine[view] = std::cos(radians(orbit.angles[view]));
      sine[view] = std::sin(radians(orbit.angles[view]));
      per_spacing[view] = 1 / step.y();
      lean[view] = step.x() / step.y();
      across[view] = place.x() + (level - place.y()) * lean[view];
      phase[view] = (place.y() - level) / step.y() - static_cast<double>(bead.number);
    }
  }

  static const Bead& middle_bead(const BeadLine& line) { return line.beads[line.beads.size() / 2]; }

  /// The height of the beads' middle above row 0, as a mean over the views.
  double level = 0;
  /// The cosine and the sine of the view's angle.
  Values cosine;
  Values sine;
  /// The inverse of the spacing, and the tangent of the line's angle to the columns.
  Values per_spacing;
  Values lean;
  /// The distance from column 0 at which the line crosses `level`.
  Values across;
  /// The height of bead 0 above `level`, in spacings.
  Values phase;
};

/// Returns what must be added to the numbers of each view's beads, whose first may differ from view to view. A
/// bead's height in spacings is constant but for a sinusoid of the angle, which comes from the unknown center row
/// and roll. The search finds the sinusoid under which the phases of all views agree up to whole numbers.
Values renumbering_of(const LineImages& images, double detector_height) {
  constexpr double kStep = 0.1;
  constexpr double kTurn = radians(360);
  const auto reach = static_cast<int>(std::min(2 + detector_height * images.per_spacing.mean() / 4, 25.0) / kStep);
  double best_score = -HUGE_VAL;
  Values best = images.phase;
  for (int i = -reach; i <= reach; ++i) {
    for (int j = -reach; j <= reach; ++j) {
      const Values phase = images.phase - kStep * (i * images.cosine + j * images.sine);
      const std::complex<double> mean((kTurn * phase).cos().mean(), (kTurn * phase).sin().mean());
      // Few views also agree under some wide sinusoid by chance, so the narrowest is preferred.
      const double score = std::abs(mean) - 0.01 * kStep * std::hypot(i, j);
      if (!(score > best_score)) continue;
      best_score = score;
      best = phase - std::arg(mean) / kTurn;
    }
  }
  return best.round();
}

void check_off_axis(const LineImages& images, const CircularOrbit& orbit) {
  const double swing = (images.across.maxCoeff() - images.across.minCoeff()) / orbit.pixel_width;
  if (swing >= std::max(6.0, 0.04 * static_cast<double>(orbit.columns))) return;
  throw InputError(
      fmt::format("the line of beads moves by only {:.1f} pixels, so it lies on the rotation axis and shows no "
                  "distances; mount it off the axis, so that it swings across most of the detector",
                  swing));
}

}  // namespace

void refuse_motion_of_beads() {
  throw InputError(with_option_names(
      "the spots that were found do not move as a line of beads on a turning stage does; check that the scan shows "
      "one such line, and check its angles with `arc` or `angle_step`"));
}

FirstGuess guess_geometry(const CircularOrbit& orbit, double spacing, std::vector<BeadLine>& lines) {
  LineImages images(orbit, lines);
  check_off_axis(images, orbit);
  const Values added = renumbering_of(images, static_cast<double>(orbit.rows) * orbit.pixel_height);
  images.phase -= added;
  for (Index view = 0; view < std::ssize(lines); ++view) {
    for (Bead& bead : lines[view].beads) bead.number += std::lround(added[view]);
  }

  // For a line at (x, y), the spacing s of the images and their distance u from the axis obey
  //   1 / s = (SOD + y cos b - x sin b) / (SDD spacing)   and   u / s = (x cos b + y sin b) / spacing.
  const Values ones = Values::Ones(std::ssize(lines));
  const Values sideways = images.across * images.per_spacing;
  const Eigen::Vector3d depth = regress(images.per_spacing, ones, images.cosine, images.sine);
  const Eigen::Vector3d side = regress(sideways, images.per_spacing, images.cosine, images.sine);
  const Eigen::Vector3d height =
      regress(images.phase, ones, images.per_spacing, sideways - side[0] * images.per_spacing);
  const double lean = regress(images.lean, ones, images.cosine, images.sine)[0];
  const Eigen::Vector2d place = spacing * side.tail<2>();
  const double swing = (depth[1] * place.y() - depth[2] * place.x()) / place.squaredNorm();

  FirstGuess guess{orbit, swing < 0, {place.x(), swing < 0 ? -place.y() : place.y(), spacing * height[0]}};
  for (double& angle : guess.orbit.angles) angle *= guess.is_reversed ? -1 : 1;
  guess.orbit.source_to_detector = 1 / (std::abs(swing) * spacing);
  guess.orbit.source_to_axis = depth[0] / std::abs(swing);
  guess.orbit.center_column = (side[0] + height[1] * lean) / orbit.pixel_width;
  guess.orbit.center_row = (images.level + height[1]) / orbit.pixel_height;
  guess.orbit.roll = degrees(std::atan(lean));
  guess.orbit.detector_yaw = 0;
  if (!(std::isfinite(guess.orbit.source_to_axis) && guess.orbit.source_to_axis > place.norm()))
    refuse_motion_of_beads();
  return guess;
}

}  // namespace ctrecon::beads
