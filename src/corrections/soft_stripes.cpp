// A soft stripe is a bump on the profile: a parabola fits the columns on both sides of it, but misses the columns
// between them. The search runs on copies of the row that are binned more and more, so it needs only a few widths.
// A faint tube about the axis makes such bumps too, so a bump counts only if its mirror image is seen to have none.

#include "corrections/soft_stripes.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "corrections/fixed_pattern.hpp"

namespace ctrecon {
namespace {

/// Each copy joins this many columns of the one before.
constexpr Index kStripeBin = 3;
constexpr Index kFewestBins = 32;
/// The widths of the bumps that are tried, and of the flank on either side of a bump, in bins.
constexpr std::array<Index, 5> kBumpWidths{2, 3, 4, 5, 7};
constexpr Index kFlank = 3;
/// A bump must be this many times as high as its uncertainty.
constexpr double kClearBump = 6;
/// A bump with a greater mean line integral is taken to be a part of the object.
constexpr double kHighestBump = 0.06;

struct Bump {
  Range bins;
  /// The mean height above the parabola.
  double height = 0;
  double score = 0;
};

/// Returns the arcs less the offsets, with every kStripeBin columns joined.
std::vector<float> bin_arcs(std::span<const float> arcs, std::span<const float> offsets) {
  const Index columns = std::ssize(offsets), count = std::ssize(arcs) / columns, bins = columns / kStripeBin;
  std::vector<float> binned(count * bins);
  for (Index arc = 0; arc < count; ++arc)
    for (Index bin = 0; bin < bins; ++bin) {
      float sum = 0;
      for (Index i = bin * kStripeBin; i < (bin + 1) * kStripeBin; ++i) sum += arcs[arc * columns + i] - offsets[i];
      binned[arc * bins + bin] = sum * (1.0F / kStripeBin);
    }
  return binned;
}

struct ParabolaFit {
  /// The mean height of the bins above the parabola.
  double height;
  /// The root of half the sum of the squared residuals in the flanks.
  double misfit;
};

/// Fits a parabola to the flanks of some bins. The flanks are symmetric, so their even part gives the constant and
/// the square, and their odd part gives the slope.
template <class Level>
ParabolaFit fit_flanks(const Level* levels, Range bins) {
  using Flank = Eigen::Array<double, kFlank, 1>;
  const Flank x = Flank::LinSpaced(1, kFlank) + middle_of(bins.size());
  const Flank right = Eigen::Array<Level, kFlank, 1>::Map(levels + bins.end).template cast<double>();
  const Flank left =
      Eigen::Array<Level, kFlank, 1>::Map(levels + bins.begin - kFlank).reverse().template cast<double>();
  const double constant = (right + left).mean() / 2, mean_square = x.square().mean();
  const Flank even = (right + left) / 2 - constant, odd = (right - left) / 2, square = x.square() - mean_square;
  const double slope = (odd * x).mean() / mean_square, bend = (even * square).sum() / square.square().sum();
  const auto width = static_cast<double>(bins.size());
  const double mean = std::accumulate(levels + bins.begin, levels + bins.end, 0.0) / width;
  return {mean - constant - bend * ((width * width - 1) / 12 - mean_square),
          std::sqrt((even - bend * square).square().sum() + (odd - slope * x).square().sum())};
}

class BumpMeter {
 public:
  explicit BumpMeter(const StripeProfile& profile)
      : levels_(profile.columns()), errors_(profile.error), scatter_(measure_pixel_scatter(profile).total) {
    for (Index i = 2; i < size(); ++i) levels_[i] = profile.curvature[i - 1] + 2 * levels_[i - 1] - levels_[i - 2];
  }

  Index size() const { return std::ssize(levels_); }
  bool can_measure(Range bins) const { return bins.begin >= kFlank && bins.end + kFlank <= size(); }

  Bump measure(Range bins) const {
    const auto [height, misfit] = fit_flanks(levels_.data(), bins);
    const auto width = static_cast<double>(bins.size());
    const double error = std::accumulate(&errors_[bins.begin - 1], &errors_[bins.end + 1], 0.0) / (width + 2);
    // The errors of the curvatures add up to a greater error of the height, the wider the bump is.
    const double doubt = std::max({misfit, error * (0.2 + width / 10), 0.9 * scatter_[bins.begin], 1e-4});
    return {bins, height, std::abs(height) / doubt};
  }

 private:
  /// The profile itself, apart from a straight line.
  std::vector<double> levels_;
  std::vector<float> errors_;
  std::vector<float> scatter_;
};

/// Tells whether the bump has about the same height in all parts of the scan. A detail of the object lingers
/// on the same columns only where it turns back.
bool persists(std::span<const float> arcs, Index bins, const Bump& bump) {
  constexpr Index kParts = 5;
  const Index count = std::ssize(arcs) / bins;
  for (Index part = 0; part < kParts; ++part) {
    const Range own{part * count / kParts, (part + 1) * count / kParts};
    double sum = 0;
    for (Index arc = own.begin; arc < own.end; ++arc) sum += fit_flanks(&arcs[arc * bins], bump.bins).height;
    if (std::abs(sum / static_cast<double>(own.size()) / bump.height - 1) > 0.7) return false;
  }
  return true;
}

bool lacks_twin(const BumpMeter& meter, const Bump& bump, double axis) {
  const double begin = 2 * axis - static_cast<double>(bump.bins.end - 1);
  // Beside the axis, an off-center detail stays on one side throughout a short scan.
  if (std::abs(begin - static_cast<double>(bump.bins.begin)) < static_cast<double>(bump.bins.size() + 1))
    return false;
  if (!(begin > 0 && begin < static_cast<double>(meter.size()))) return false;
  // In a short scan, the twin of a detail that is a little off center is displaced.
  const auto nearest = static_cast<Index>(begin);
  for (Index first = nearest - 2; first <= nearest + 3; ++first) {
    const Range mirror{first, first + bump.bins.size()};
    if (meter.can_measure(mirror) && meter.measure(mirror).height / bump.height > 0.4) return false;
  }
  return meter.can_measure({nearest, nearest + 1 + bump.bins.size()});
}

/// Returns the clearest bumps that do not overlap each other or each other's flanks.
std::vector<Bump> find_bumps(const BumpMeter& meter, Index widest, double axis) {
  std::vector<Bump> candidates, bumps;
  for (const Index width : kBumpWidths)
    for (Index first = kFlank; width <= widest && meter.can_measure({first, first + width}); ++first)
      if (const Bump bump = meter.measure({first, first + width}); bump.score > kClearBump)
        candidates.push_back(bump);
  std::ranges::stable_sort(candidates, std::greater(), &Bump::score);
  for (const Bump& bump : candidates) {
    const auto is_near = [&](const Bump& other) {
      return bump.bins.begin < other.bins.end + kFlank && other.bins.begin < bump.bins.end + kFlank;
    };
    if (std::ranges::none_of(bumps, is_near)) bumps.push_back(bump);
  }
  std::erase_if(bumps, [&](const Bump& bump) {
    return std::abs(bump.height) > kHighestBump || !lacks_twin(meter, bump, axis);
  });
  return bumps;
}

}  // namespace

std::vector<float> mark_soft_stripes(std::span<const float> arcs, std::span<const float> known, Index widest,
                                     double axis_column) {
  Index bins = std::ssize(known);
  std::vector<float> marks(bins), binned;
  const std::vector<float> none(bins);
  for (Index bin = kStripeBin; bin <= widest && bins / kStripeBin >= kFewestBins; bin *= kStripeBin) {
    arcs = binned = bin_arcs(arcs, known);
    bins /= kStripeBin;
    known = std::span(none).first(bins);
    const double axis = (axis_column - middle_of(bin)) / static_cast<double>(bin);
    // A stripe's tails reach about twice as far as its width at half height.
    for (const Bump& bump : find_bumps(BumpMeter(offset_profile(arcs, bins)), 2 * widest / bin + 1, axis)) {
      const std::span<float> own = std::span(marks).subspan(bump.bins.begin * bin, bump.bins.size() * bin);
      // A finer copy shows better where the stripe ends.
      if (std::ranges::max(own) == 0 && persists(arcs, bins, bump))
        std::ranges::fill(own, static_cast<float>(std::abs(bump.height)));
    }
  }
  return marks;
}

}  // namespace ctrecon
