#include "calibration/bead_lines.hpp"

#include <algorithm>
#include <cmath>

#include "corrections/median.hpp"

namespace ctrecon::beads {
namespace {

struct Spot {
  Eigen::Vector2d center;
  double contrast;
};

/// Smooths with a binomial kernel whose standard deviation is 1.4 pixels. The outermost pixels stay as they are.
void blur(Frame& frame) {
  const Index columns = frame.rows() - 2;
  const Index rows = frame.cols() - 2;
  for (int pass = 0; pass < 4; ++pass) {
    frame.middleRows(1, columns) =
        Frame((frame.topRows(columns) + 2 * frame.middleRows(1, columns) + frame.bottomRows(columns)) / 4);
    frame.middleCols(1, rows) =
        Frame((frame.leftCols(rows) + 2 * frame.middleCols(1, rows) + frame.rightCols(rows)) / 4);
  }
}

/// Returns the mixed second derivative.
float twist_at(const Frame& frame, Index x, Index y) {
  return (frame(x + 1, y + 1) + frame(x - 1, y - 1) - frame(x + 1, y - 1) - frame(x - 1, y + 1)) / 4;
}

/// Returns the weaker of the two downward principal curvatures at each pixel. It is high on a round spot, but about
/// 0 on the edge of a rod and on the wall of a tube, which curve in one direction only.
Frame roundness_of(const Frame& frame) {
  Frame roundness = Frame::Zero(frame.rows(), frame.cols());
  for (Index y = 2; y + 2 < frame.cols(); ++y) {
    for (Index x = 2; x + 2 < frame.rows(); ++x) {
      const float across = 2 * frame(x, y) - frame(x - 1, y) - frame(x + 1, y);
      const float along = 2 * frame(x, y) - frame(x, y - 1) - frame(x, y + 1);
      const float twist = twist_at(frame, x, y);
      roundness(x, y) = (across + along) / 2 - std::sqrt((across - along) * (across - along) / 4 + twist * twist);
    }
  }
  return roundness;
}

/// Returns a roundness that noise hardly ever reaches.
double noise_limit_of(const Frame& frame) {
  constexpr double kDeviations = 8;
  constexpr double kLeastRoundness = 2e-4;
  std::vector<float> twists;
  twists.reserve(frame.size() / 9);
  for (Index y = 2; y + 2 < frame.cols(); y += 3) {
    for (Index x = 2; x + 2 < frame.rows(); x += 3) twists.push_back(std::abs(twist_at(frame, x, y)));
  }
  return std::max(kDeviations * median(twists) / kMedianPerDeviation, kLeastRoundness);
}

/// Returns the peaks of the roundness, from the highest down.
std::vector<Spot> spots_in(Frame frame) {
  constexpr std::size_t kMostSpots = 200;
  blur(frame);
  const Frame roundness = roundness_of(frame);
  const double least = noise_limit_of(frame);
  std::vector<Spot> spots;
  for (Index y = 3; y + 3 < frame.cols(); ++y) {
    for (Index x = 3; x + 3 < frame.rows(); ++x) {
      const float peak = roundness(x, y);
      if (!(peak > least) || peak < roundness.block<5, 5>(x - 2, y - 2).maxCoeff()) continue;
      const auto vertex = [&](Index at, float before, float after) {
        return static_cast<double>(at) + (after - before) / (2 * std::max(2 * peak - before - after, 1e-12F));
      };
      spots.push_back({{vertex(x, roundness(x - 1, y), roundness(x + 1, y)),
                        vertex(y, roundness(x, y - 1), roundness(x, y + 1))},
                       peak});
    }
  }
  std::ranges::stable_sort(spots, std::greater(), &Spot::contrast);
  if (spots.size() > kMostSpots) spots.erase(spots.begin() + kMostSpots, spots.end());
  return spots;
}

bool are_alike(const Spot& one, const Spot& other) {
  return std::max(one.contrast, other.contrast) < 2.5 * std::min(one.contrast, other.contrast);
}

/// Returns the line on which `first` and `second` are neighbours. It is followed in both directions, across gaps of
/// up to two missing beads.
BeadLine line_through(const std::vector<Spot>& spots, const Spot& first, const Spot& second) {
  constexpr Index kLongestStep = 3;
  const double contrast = std::min(first.contrast, second.contrast);
  BeadLine line{{{0, first.center}, {1, second.center}}, 2 * contrast};
  for (const Index direction : {1, -1}) {
    Bead last = line.beads[direction > 0 ? 1 : 0];
    for (Index ahead = 1; ahead <= kLongestStep; ++ahead) {
      const Eigen::Vector2d step = line.step();
      const Eigen::Vector2d expected = last.center + static_cast<double>(direction * ahead) * step;
      const double tolerance = std::min(0.5 + 0.06 * step.norm() * std::sqrt(ahead), 0.25 * step.norm());
      const auto found = std::ranges::find_if(spots, [&](const Spot& spot) {
        return (spot.center - expected).squaredNorm() < tolerance * tolerance && are_alike(spot, first);
      });
      if (found == spots.end()) continue;
      last = line.beads.emplace_back(Bead{last.number + direction * ahead, found->center});
      line.strength += std::min(found->contrast, contrast) / static_cast<double>(ahead);
      ahead = 0;
    }
  }
  return line;
}

}  // namespace

Eigen::Vector2d BeadLine::step() const {
  double mean = 0;
  for (const Bead& bead : beads) mean += static_cast<double>(bead.number) / static_cast<double>(beads.size());
  Eigen::Vector2d moment = Eigen::Vector2d::Zero();
  double spread = 0;
  for (const Bead& bead : beads) {
    const double from_mean = static_cast<double>(bead.number) - mean;
    moment += from_mean * bead.center;
    spread += from_mean * from_mean;
  }
  return moment / spread;
}

Frame binned(const Frame& frame, Index bin) {
  if (bin == 1) return frame;
  Frame result(frame.rows() / bin, frame.cols() / bin);
  for (Index y = 0; y < result.cols(); ++y) {
    for (Index x = 0; x < result.rows(); ++x) result(x, y) = frame.block(x * bin, y * bin, bin, bin).mean();
  }
  return result;
}

BeadLine find_bead_line(const Frame& frame, Index bin) {
  // The line may lean from the columns by the angle that has this tangent.
  constexpr double kMostLean = 0.4;
  constexpr double kLeastSpacing = 3;
  const std::vector<Spot> spots = spots_in(binned(frame, bin));
  BeadLine best;
  for (const Spot& first : spots) {
    for (const Spot& second : spots) {
      const Eigen::Vector2d step = second.center - first.center;
      if (step.y() < kLeastSpacing || std::abs(step.x()) > kMostLean * step.y() || !are_alike(first, second) ||
          std::min(first.contrast, second.contrast) * static_cast<double>(frame.cols()) / step.y() <
              best.strength / 2 * static_cast<double>(bin))
        continue;
      BeadLine line = line_through(spots, first, second);
      if (std::ssize(line.beads) >= kLeastBeads && line.strength > best.strength) best = std::move(line);
    }
  }
  std::ranges::sort(best.beads, {}, &Bead::number);
  for (Bead& bead : best.beads) bead.center = rescaled(bead.center, 1 / static_cast<double>(bin));
  return best;
}

}  // namespace ctrecon::beads
