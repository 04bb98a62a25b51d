// A stripe with sharp edges is a series of steps in the profile that add up to nothing. The wall of a tube about
// the axis also makes steps, but it differs in three ways: the profile's slope changes across it, its steps do not
// cancel, and it has a twin on the other side of the axis.

#include "corrections/stripe_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "corrections/sorting_network.hpp"

namespace ctrecon {
namespace {

/// A step counts from this many standard errors on.
constexpr float kFaintStep = 2.5F;
/// A stripe's evidence is the sum of the squares of its steps, in standard errors. The wider a stripe may be, the
/// more pairs of steps can pass for one by chance.
constexpr float kThinEvidence = 33;
constexpr float kEdgeEvidence = 14;
constexpr float kWideEvidence = 45;
constexpr float kLoneEvidence = 100;
/// A step is ignored if it is less than such a share of a step nearby. The later shares are tried where the first
/// joins a stripe with a detail of the object.
constexpr std::array kLeastShares{0.15F, 0.4F};

/// Element i of each vector belongs to the border between the columns i and i + 1.
struct Steps {
  /// The profile's slope, apart from a constant and the object's smooth curvature.
  std::vector<float> slope;
  /// The slope less its running median.
  std::vector<float> height;
  std::vector<float> error;
};

/// A run of steps with at most one border between them. It may be a thin stripe, or one edge of a wide stripe.
struct StepRun {
  Range borders;
  std::vector<float> heights{};
  /// The sum of the steps, and the greatest absolute value of their running sum.
  float rise = 0;
  float peak = 0;
  float greatest_step = 0;
  /// The standard error of a step.
  float error = 0;
  /// The profile's slope after the run, less its slope before the run.
  float kink = 0;
  float evidence = 0;
  bool has_twin = false;

  /// Returns the column halfway between the first and the last step.
  double middle() const { return static_cast<double>(borders.begin + borders.end) / 2; }
  bool is_closed() const { return std::abs(rise) < std::min(0.5F * peak, 0.15F * peak + 2.5F * error); }
  /// Tells whether the run is clearly a thin stripe or a single step on an even slope, which no wall can cast.
  bool is_plain() const {
    const float flaw = std::max(std::abs(kink), is_closed() ? std::abs(rise) : 0);
    return borders.size() <= (is_closed() ? 4 : 1) && flaw + 2 * error < 0.2F * peak;
  }
};

/// Near the ends, the window stays within the values. There must be enough of them to fill it.
std::vector<float> running_median(std::vector<float> values, Index reach) {
  const Index count = std::ssize(values);
  values.resize(count + kLanes);
  const SortingNetwork network(2 * reach + 1);
  std::vector<Lanes> window(2 * reach + 1);
  std::vector<float> medians(count);
  for (Index first = 0; first < count - 2 * reach; first += kLanes) {
    for (Index k = 0; k <= 2 * reach; ++k) window[k] = load_lanes(&values[first + k]);
    store_lanes(network.median(window), medians, first + reach);
  }
  std::fill_n(medians.begin(), reach, medians[reach]);
  std::fill_n(medians.end() - reach, reach, medians[count - 1 - reach]);
  return medians;
}

Steps measure_steps(const StripeProfile& profile, std::span<const float> scatter) {
  const Index borders = profile.columns() - 1;
  Steps steps{std::vector<float>(borders), {}, std::vector<float>(borders)};
  // A stripe raises as many of these means as it lowers, so their median is the object's curvature.
  std::vector<float> means(borders);
  for (Index i = 0; i < borders; ++i) means[i] = (profile.curvature[i] + profile.curvature[i + 1]) / 2;
  const std::vector<float> smooth = running_median(std::move(means), 5);
  double slope = 0;
  for (Index i = 0; i < borders; ++i) {
    const float bend = std::copysign(std::max(std::abs(smooth[i]) - scatter[i] / 2, 0.0F), smooth[i]);
    if (i > 0) slope += profile.curvature[i] - bend;
    steps.slope[i] = static_cast<float>(slope);
    const float chance = (profile.error[i] + profile.error[i + 1]) / 3;
    const float error = std::sqrt(chance * chance + 2 * scatter[i] * scatter[i]);
    steps.error[i] = std::max({error, 0.35F * std::abs(bend), 2e-5F});
  }
  steps.height = running_median(steps.slope, 4);
  for (Index i = 0; i < borders; ++i) steps.height[i] = steps.slope[i] - steps.height[i];
  return steps;
}

/// Returns the runs within a range of borders.
std::vector<Range> find_runs(const Steps& steps, Range within, float least_share) {
  std::vector<Range> runs;
  for (Index i = within.begin; i < within.end; ++i) {
    if (std::abs(steps.height[i]) <= kFaintStep * steps.error[i]) continue;
    float greatest = 0;
    for (Index k = std::max(i - 4, within.begin); k < std::min(i + 5, within.end); ++k)
      greatest = std::max(greatest, std::abs(steps.height[k]));
    if (std::abs(steps.height[i]) < least_share * greatest) continue;
    if (runs.empty() || i > runs.back().end + 1) runs.push_back({i, i});
    runs.back().end = i + 1;
  }
  return runs;
}

/// Returns the median slope of three borders from `first` on, or the first one's slope at the end of the row.
std::optional<float> flank_slope(const Steps& steps, Index first, Index direction) {
  const auto inside = [&](Index i) { return i >= 0 && i < std::ssize(steps.slope); };
  if (!inside(first)) return {};
  if (!inside(first + 2 * direction)) return steps.slope[first];
  const float near = steps.slope[first], next = steps.slope[first + direction];
  return std::clamp(steps.slope[first + 2 * direction], std::min(near, next), std::max(near, next));
}

/// Tells whether the run's greatest step has a reversed twin within 1.5 columns of its mirror image.
bool has_twin(const Steps& steps, const StepRun& run, double axis_column) {
  const auto greatest = std::ranges::max_element(run.heights, {}, [](float height) { return std::abs(height); });
  const double mirror =
      2 * axis_column - static_cast<double>(run.borders.begin + (greatest - run.heights.begin()) + 1);
  const auto border = [&](double at) {
    return static_cast<Index>(std::clamp(at, 0.0, static_cast<double>(steps.height.size())));
  };
  return std::any_of(steps.height.begin() + border(mirror - 0.5), steps.height.begin() + border(mirror + 2.5),
                     [&](float height) { return -height / *greatest > 0.35F && -height / *greatest < 3; });
}

/// Measures the steps of a run again, against the slope of its flanks, which the run itself does not disturb.
StepRun measure_run(const Steps& steps, Range borders, std::optional<double> axis_column) {
  const std::optional<float> before = flank_slope(steps, borders.begin - 1, -1);
  const std::optional<float> after = flank_slope(steps, borders.end, 1);
  StepRun run{.borders = borders, .heights = std::vector<float>(borders.size())};
  if (!before && !after) return run;
  const float left = before.value_or(after.value_or(0));
  run.kink = after.value_or(left) - left;
  for (Index k = 0, i = borders.begin; i < borders.end; ++k, ++i) {
    const float share = (static_cast<float>(k) + 0.5F) / static_cast<float>(borders.size());
    run.heights[k] = steps.slope[i] - left - share * run.kink;
    run.rise += run.heights[k];
    run.greatest_step = std::max(run.greatest_step, std::abs(run.heights[k]));
    run.peak = std::max(run.peak, std::abs(run.rise));
    run.error = std::max(run.error, steps.error[i]);
    run.evidence += steps.height[i] * steps.height[i] / (steps.error[i] * steps.error[i]);
  }
  run.has_twin = axis_column && run.peak > 0 && has_twin(steps, run, *axis_column);
  return run;
}

/// The more steps a run has, the more easily a smooth bump of the object passes for it.
bool is_clear_thin_stripe(const StepRun& run) {
  const auto length = static_cast<float>(run.borders.size());
  return run.evidence > kThinEvidence * std::max(1.0F, length / 2.5F) && run.peak > 3 * run.error &&
         run.greatest_step > 0.6F * run.peak && std::abs(run.kink) < 0.6F / length * run.peak + 2 * run.error;
}

bool is_clear_edge(const StepRun& run) {
  const auto length = static_cast<float>(run.borders.size());
  return run.evidence > kEdgeEvidence * length * length &&
         std::abs(run.kink) < 0.2F / length * run.peak + 2 * run.error;
}

/// Tells whether a run may be a thin stripe, or an edge of a wide one.
bool may_be_stripe(const StepRun& run, const StepSearch& search) {
  if (run.peak <= 0 || run.peak > search.highest) return false;
  if (!(run.is_closed() ? is_clear_thin_stripe(run) : is_clear_edge(run))) return false;
  if (!search.axis_column) return true;
  // A wire along the axis is its own twin, and casts the same shadow as a stripe.
  const double radius = std::abs(run.middle() - *search.axis_column);
  if (run.is_closed() && radius < 0.75) return false;
  return !run.has_twin || (run.is_plain() && radius > 3);
}

/// Appends the runs within a range of borders that may belong to stripes.
void collect_runs(const Steps& steps, Range within, std::span<const float> least_shares, const StepSearch& search,
                  std::vector<StepRun>& runs) {
  for (const Range borders : find_runs(steps, within, least_shares.front())) {
    StepRun run = measure_run(steps, borders, search.axis_column);
    const bool fits = may_be_stripe(run, search);
    const std::size_t before = runs.size();
    if (least_shares.size() > 1 && borders.size() > 2 && !(fits && run.is_closed()) && !run.has_twin)
      collect_runs(steps, borders, least_shares.subspan(1), search, runs);
    if (fits && runs.size() == before) runs.push_back(std::move(run));
  }
}

/// Returns how many of the edges, counted from the first, enclose a stripe, or 0 if they enclose none.
Index edges_of_stripe(std::span<const StepRun> edges, Index widest) {
  float level = 0, peak = 0, error = 0, evidence = 0;
  bool mirrored = true;
  for (Index count = 1; count <= std::min<Index>(4, std::ssize(edges)); ++count) {
    const StepRun& edge = edges[count - 1];
    if (edge.borders.begin - edges.front().borders.end >= widest) break;
    level += edge.rise;
    peak = std::max(peak, std::abs(level));
    error = std::max(error, edge.error);
    evidence += edge.evidence;
    mirrored = mirrored && edge.has_twin;
    if (std::abs(level) < std::min(0.6F * peak, 0.3F * peak + 2 * error))
      return evidence > kWideEvidence && !mirrored ? count : 0;
  }
  return 0;
}

/// Returns the stripe that these runs enclose. If the steps do not add up to 0, the remainder is spread over the
/// stripe's width.
Stripe enclosed_stripe(std::span<const StepRun> runs) {
  const Index first = runs.front().borders.begin, width = runs.back().borders.end - 1 - first;
  Stripe stripe{first + 1, std::vector<float>(width + 1)};
  for (const StepRun& run : runs)
    std::ranges::copy(run.heights, stripe.heights.begin() + (run.borders.begin - first));
  std::partial_sum(stripe.heights.begin(), stripe.heights.end(), stripe.heights.begin());
  const float left_over = stripe.heights.back();
  stripe.heights.pop_back();
  for (Index i = 0; i < width; ++i)
    stripe.heights[i] -= left_over * (static_cast<float>(i) + 0.5F) / static_cast<float>(width);
  return stripe;
}

/// Tells whether an edge without a partner is certainly the detector's, such as the border between two modules.
bool is_lone_step(const StepRun& edge, Index columns, const StepSearch& search) {
  if (!search.lone_steps || !search.axis_column) return false;
  return edge.is_plain() && edge.evidence > kLoneEvidence && !edge.has_twin &&
         std::abs(2 * *search.axis_column - edge.middle() - middle_of(columns)) < middle_of(columns) - 2;
}

/// Returns a stripe that removes a lone step. Nothing tells which side is right, so it fades out on both.
Stripe fading_stripe(const StepRun& edge, Index columns, Index reach) {
  const Index first = std::max<Index>(edge.borders.end - reach, 0);
  Stripe stripe{first, std::vector<float>(std::min(edge.borders.end + reach, columns) - first)};
  for (Index i = 0; i < std::ssize(stripe.heights); ++i) {
    const auto distance =
        static_cast<float>((static_cast<double>(first + i) - edge.middle()) / static_cast<double>(reach));
    stripe.heights[i] = edge.rise / 2 * distance * (1 - std::abs(distance)) * (1 / std::abs(distance) - 1);
  }
  return stripe;
}

/// Returns the nearest single step that cancels a very clear edge. It may have a twin or a kink, because a detail
/// of the object or another stripe can give it either by chance.
std::optional<StepRun> cancelling_step(const Steps& steps, const StepRun& edge, const StepSearch& search) {
  if (edge.is_closed() || edge.borders.size() > 2 || edge.evidence < kLoneEvidence ||
      edge.greatest_step < 0.8F * edge.peak || std::abs(edge.kink) > 0.25F * edge.peak)
    return {};
  for (Index distance = 2; distance < search.widest; ++distance)
    for (const Index border : {edge.borders.begin - 1 - distance, edge.borders.end + distance}) {
      if (border < 0 || border >= std::ssize(steps.height) || steps.height[border] / edge.rise > -0.5F) continue;
      StepRun step = measure_run(steps, {border, border + 1}, search.axis_column);
      if (step.evidence > kWideEvidence && std::abs(step.rise + edge.rise) < 0.25F * edge.peak &&
          std::abs(step.kink) < 0.7F * edge.peak)
        return step;
    }
  return {};
}

/// Adds the steps that cancel very clear edges and have been passed over, and keeps the runs in order.
void add_cancelling_steps(const Steps& steps, const StepSearch& search, std::vector<StepRun>& runs) {
  for (std::size_t i = 0, count = runs.size(); i < count; ++i) {
    std::optional<StepRun> step = cancelling_step(steps, runs[i], search);
    if (!step) continue;
    const Index border = step->borders.begin;
    const auto holds_it = [&](const StepRun& run) {
      return border >= run.borders.begin && border < run.borders.end;
    };
    if (std::ranges::none_of(runs, holds_it)) runs.push_back(std::move(*step));
  }
  std::ranges::sort(runs, {}, [](const StepRun& run) { return run.borders.begin; });
}

}  // namespace

std::vector<Stripe> find_sharp_stripes(const StripeProfile& profile, std::span<const float> scatter,
                                       const StepSearch& search) {
  const Steps steps = measure_steps(profile, scatter);
  std::vector<StepRun> runs, edges;
  collect_runs(steps, {0, profile.columns() - 1}, kLeastShares, search, runs);
  add_cancelling_steps(steps, search, runs);
  std::vector<Stripe> stripes;
  for (const StepRun& run : runs) {
    if (!run.is_closed())
      edges.push_back(run);
    else if (run.borders.size() <= search.widest + 2)
      stripes.push_back(enclosed_stripe({&run, 1}));
  }
  for (std::span<const StepRun> rest = edges; !rest.empty();) {
    const Index count = edges_of_stripe(rest, search.widest);
    if (count > 0)
      stripes.push_back(enclosed_stripe(rest.first(count)));
    else if (is_lone_step(rest.front(), profile.columns(), search))
      stripes.push_back(fading_stripe(rest.front(), profile.columns(), search.widest));
    rest = rest.subspan(std::max<Index>(count, 1));
  }
  return stripes;
}

}  // namespace ctrecon
