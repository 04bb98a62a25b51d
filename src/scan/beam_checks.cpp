#include "scan/beam_checks.hpp"

#include <bit>
#include <cstring>
#include <numeric>

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "base/thread_pool.hpp"
#include "corrections/corrected_source.hpp"
#include "corrections/median.hpp"
#include "corrections/reduction.hpp"
#include "engine/arrays.hpp"
#include "geometry/coverage.hpp"
#include "geometry/trajectory.hpp"
#include "options/messages.hpp"
#include "scan/scan_stages.hpp"

namespace ctrecon {
namespace {

/// Returns whether samples have more noise than `rounding`. The curvature of white noise changes its sign at three
/// in four samples, and that of a simulated profile only at its edges. Flat stretches, such as saturated ones, are
/// passed over.
bool is_noisy(const std::vector<float>& values, float rounding) {
  const auto curvature = [&](std::size_t i) { return values[i - 2] - 2 * values[i - 1] + values[i]; };
  std::size_t judged = 0;
  std::size_t changes = 0;
  for (std::size_t i = 3; i < values.size(); ++i) {
    const auto [least, most] = std::minmax({curvature(i - 1), curvature(i)});
    judged += least != 0 && most != 0 ? 1 : 0;
    changes += least < -rounding && most > rounding ? 1 : 0;
  }
  return changes >= 16 && 5 * changes > 2 * judged;
}

/// Returns the typical difference of neighbouring samples in some columns, which is about the noise's standard
/// deviation.
double noise_in(const SampledRows& image, Range columns) {
  std::vector<float> differences{0};
  for (Index row = 0; row < image.rows(); ++row) {
    for (Index i = row * image.columns + columns.begin; i + 1 < row * image.columns + columns.end; ++i) {
      if (const float step = std::abs(image.values[i + 1] - image.values[i]); std::isfinite(step))
        differences.push_back(step);
    }
  }
  return median(differences);
}

/// Returns the line integral of the brightest part of an image. Noise alone would put the 5th percentile 1.65
/// standard deviations below it.
float brightest_level(const SampledRows& image) {
  return static_cast<float>(Levels(image).percentile(5) + 2 * noise_in(image, {0, image.columns}));
}

/// Returns whether a count is the top of a converter's range: 10 or more bits that are all set, and perhaps shifted
/// up to fill a 16-bit word.
bool has_all_bits_set(float count) {
  if (!(count >= 1023 && count < 0x1p24F && count == std::floor(count))) return false;
  const auto bits = static_cast<std::uint32_t>(count);
  const int shift = std::countr_zero(bits);
  return std::has_single_bit((bits >> shift) + 1) && (shift == 0 || (shift <= 6 && std::bit_width(bits) == 16));
}

/// Returns the count at which a detector saturates. That is the brightest sample if it has all bits set, or if
/// samples pile up there although they are noisy. Otherwise it is the top of the stored type.
float saturation_of(const std::vector<float>& samples, bool are_noisy, SampleType type) {
  const float brightest = std::ranges::max(samples);
  float next = 0;
  for (const float sample : samples) next = sample < brightest ? std::max(next, sample) : next;
  const bool piles_up = are_noisy && std::ranges::count(samples, brightest) >
                                         std::max<Index>(20, 3 * std::ranges::count(samples, next));
  if (piles_up || has_all_bits_set(brightest)) return brightest;
  return with_sample_type(type, []<class Sample>(Sample) {
    return std::is_integral_v<Sample> ? static_cast<float>(std::numeric_limits<Sample>::max()) : INFINITY;
  });
}

/// Returns whether real numbers look as if their bytes had been reversed. The last bits of a fraction then become a
/// random exponent, and those of a whole count become an exponent of 0.
bool have_reversed_bytes(const std::vector<float>& samples) {
  const auto count = [&](auto is_counted) { return std::ranges::count_if(samples, is_counted); };
  const Index nonzero = count([](float sample) { return std::isfinite(sample) && sample != 0; });
  const Index huge = count([](float sample) { return std::isfinite(sample) && std::abs(sample) > 1e15F; });
  const Index tiny = count([](float sample) { return sample != 0 && std::abs(sample) < 1e-30F; });
  return 10 * huge > nonzero || 10 * tiny > 9 * nonzero;
}

/// Returns the sides of the detector at which the object should end, as ranges of columns. In a half fan it reaches
/// past the narrow side by design.
std::vector<Range> outer_margins(const Geometry& geometry, Index columns) {
  const Index width = std::min(std::max<Index>(columns / 128, 2), columns);
  const Range first{0, width};
  const Range last{columns - width, columns};
  const std::optional<Coverage> coverage = if_readable([&] { return Coverage(Trajectory(geometry).geometry); });
  if (!coverage || !coverage->is_half_fan()) return {first, last};
  return {coverage->fan.wide_at_last_column ? last : first};
}

}  // namespace

BeamChecks::BeamChecks(const ScanContents& scan, const MeasuredBeam& beam, const Preparation& preparation)
    : scan_(scan), on_notice_(preparation.on_notice) {
  constexpr Index kViews = 5;
  constexpr Index kRows = 32;
  const std::shared_ptr<const Source> frames = selected(scan.frames, scan.selection);
  const Storage storage = frames->storage();
  const Shape shape = scan.selection.kept_shape();
  // If a compressed chunk spans many views, each sampled view costs that many.
  const bool is_costly = storage.decoded_chunk && (*storage.decoded_chunk)[0] > 1;
  const std::vector<Index> views = spread_views(shape[0], is_costly ? 3 : kViews);
  std::vector<std::optional<SampledRows>> sampled(views.size());
  const Index thread_bytes = storage.thread_bytes + shape[1] * shape[2] * size_of(storage.type);
  const Index threads =
      storage.parallel ? threads_within(scan.memory_for_passes(preparation.host_memory), thread_bytes) : 1;
  ThreadPool pool(std::min(threads, std::ssize(views)) - 1);
  for (const Range round : cut({0, std::ssize(views)}, threads)) {
    preparation.stop.throw_if_requested("stopped while reading");
    pool.for_each(round.size(), [&](Index i) {
      sampled[round.begin + i].emplace(*frames, shape, views[round.begin + i], kRows);
    });
  }

  seem_reversed_ = have_reversed_bytes(sampled.front().value().values);
  const Normalization& normalization = beam.normalization;
  std::vector<float> good_samples;
  for (std::size_t i = 0; i < views.size(); ++i) {
    SampledRows& image = line_integrals_.emplace_back(std::move(sampled[i].value()));
    const float offset = beam.offsets.empty() ? 0 : beam.offsets[views[i]];
    for (Index row = 0; row < image.rows(); ++row) {
      float* const values = &image.values[row * image.columns];
      const SampleBand band =
          normalization.band(values, {row * image.stride, row * image.stride + 1}, image.columns);
      for (int column = 0; column < band.columns; ++column) {
        const float line_integral = band.measured(0, column);
        if (!std::isnan(line_integral) && normalization.scale.take_log) good_samples.push_back(values[column]);
        values[column] = line_integral - offset;
      }
    }
    air_levels_.push_back(brightest_level(image));
  }
  const bool are_whole = scan.values.kind == Values::counts && scan.frame_files->info().is_integer;
  are_noisy_ = is_noisy(line_integrals_.front().values, 1e-3F) && (!are_whole || is_noisy(good_samples, 2));
  if (scan.values.kind != Values::counts || good_samples.empty()) return;
  saturation_ = saturation_of(good_samples, are_noisy_, storage.type);
  const Index saturated = std::ranges::count(good_samples, saturation_);
  // Images that were scaled so that air is white have lost nothing. About half of their air lies just below white.
  const Index nearly_white = std::ranges::count_if(
      good_samples, [&](float sample) { return sample < saturation_ && sample > 0.9F * saturation_; });
  if (scan.values.open_beam == saturation_ && (!are_noisy_ || 2 * nearly_white > saturated)) return;
  saturated_fraction_ = static_cast<double>(saturated) / static_cast<double>(good_samples.size());
}

float BeamChecks::usual_air() const {
  std::vector<float> by_view = air_levels_;
  return median(by_view);
}

void BeamChecks::warn_of_byte_order() const {
  if (!seem_reversed_) return;
  warn(on_notice_,
       format_message("many samples are too large or too small for any detector, as if their type or byte "
                      "order were wrong; check those in the file's header, or in `raw`"));
}

void BeamChecks::warn_of_saturation() const {
  constexpr double kHarmlessFraction = 1e-3;
  if (saturated_fraction_ <= kHarmlessFraction) return;
  warn(on_notice_,
       fmt::format("about {:.2g}% of the samples are saturated at {} counts, so thin parts and edges will "
                   "be wrong; scan with less exposure",
                   100 * saturated_fraction_, saturation_));
}

void BeamChecks::warn_of_dim_open_beam() const {
  constexpr double kLeastExcess = 0.15;
  if (scan_.values.kind == Values::line_integrals) return;
  const double excess = std::expm1(-usual_air());
  if (excess < kLeastExcess) return;
  warn(on_notice_,
       format_message(
           "parts of the frames are {:.0f}% brighter than what was taken for the open beam, so that is not "
           "air and the values will be too low; check `flats`, `open_beam` or `open_beam_region`",
           100 * excess));
}

void BeamChecks::warn_of_one_frozen_view() const {
  const std::vector<float>& values = line_integrals_.front().values;
  const auto repeats_first = [&](const SampledRows& other) {
    return std::memcmp(other.values.data(), values.data(), values.size() * sizeof(float)) == 0;
  };
  if (line_integrals_.size() >= 3 && std::ranges::all_of(line_integrals_, repeats_first) && are_noisy_)
    warn(on_notice_,
         "views from all over the scan are the same, even in their noise, as if the detector froze; scan again");
}

void BeamChecks::warn_of_overfill() const {
  constexpr Index kLeastColumns = 8;
  const Index columns = line_integrals_.front().columns;
  if (columns < kLeastColumns) return;
  // A laminography is meant for a plate that is wider than the beam, and gives no true values in any case.
  if (if_readable([&] { return is_laminography(Trajectory(scan_.geometry.value()).geometry); }) == true) return;
  const std::vector<Range> margins = outer_margins(*scan_.geometry, columns);
  const Index width = std::max(margins.front().size(), kLeastColumns);
  const Range near_side = margins.front().begin == 0 ? Range{0, width} : Range{columns - width, columns};
  const Index rows = line_integrals_.front().rows();
  // A beam that drifts a little leaves all of a view's air above 0. Beyond this level, no air is in view.
  constexpr float kMostDrift = 0.2F;
  const bool sees_air = usual_air() < kMostDrift;
  std::vector<double> overfilled(rows);
  for (std::size_t view = 0; view < line_integrals_.size(); ++view) {
    const SampledRows& image = line_integrals_[view];
    // Air is judged against the object, as line integrals may have any unit, and against the noise and the error of
    // the open beam.
    const double most_air = (sees_air ? std::max(air_levels_[view], 0.0F) : 0) +
                            std::max({0.1, 0.2 * Levels(image).percentile(98), 3 * noise_in(image, near_side)});
    for (Index row = 0; row < rows; ++row) {
      const auto is_covered = [&](Range margin) {
        return Levels(image, margin, {row, row + 1}).percentile(50) > most_air;
      };
      if (std::ranges::any_of(margins, is_covered))
        overfilled[row] += 1.0 / static_cast<double>(line_integrals_.size());
    }
  }
  const auto fraction_without = [&](Index end_rows) {
    return std::reduce(overfilled.begin() + end_rows, overfilled.end() - end_rows) /
           static_cast<double>(rows - 2 * end_rows);
  };
  // A holder or the turntable may leave the detector near the top or the bottom, where it does the object no harm.
  const double fraction = fraction_without(0);
  if (fraction < 1.0 / 3 && fraction_without(rows / 4) < 0.15) return;
  std::string message = fmt::format(
      "the object overfills the detector in about {:.0f}% of the rows, so the values there "
      "will be offset, most of all near the rim; for true values, scan with less "
      "magnification or an offset detector",
      100 * fraction);
  if (fraction > 0.9 && scan_.values.kind != Values::line_integrals)
    message += with_option_names(
        "; if the sides are air after all, the beam was weaker than assumed, so give air with `open_beam_region`");
  warn(on_notice_, message);
}

void BeamChecks::warn_of_falling_polynomial() const {
  const std::vector<double>& factors = scan_.corrections.beam_hardening;
  for (const SampledRows& image : line_integrals_) {
    const double longest = factors.empty() ? 0 : Levels(image).percentile(99);
    double slope = 0;
    for (std::size_t power = factors.size(); power > 0; --power)
      slope = slope * longest + static_cast<double>(power) * factors[power - 1];
    if (!(longest > 0 && slope < 0)) continue;
    return warn(on_notice_,
                format_message("the polynomial of `beam_hardening` falls at line integrals of {:.2g}, which "
                               "the scan reaches, so thick parts will be too low; check its factors",
                               longest));
  }
}

void BeamChecks::warn_of_excess_scatter() const {
  // Beyond this ratio the correction multiplies the noise, and its rounds do not converge.
  constexpr float kMostScatterToPrimary = 5;
  if (scan_.corrections.scatter.empty()) return;
  const View& view = scan_.geometry.value().views().front();
  const Framing& framing = scan_.selection.framing;
  Index pixels = 0;
  Index swamped = 0;
  for (const SampledRows& image : line_integrals_) {
    const Shape shape{1, image.rows(), image.columns};
    const SharedStage scatter = scatter_stage_for(
        scan_.corrections, view.column_step.norm() / static_cast<double>(framing.bin_columns),
        view.row_step.norm() / static_cast<double>(framing.bin_rows) * static_cast<double>(image.stride), shape);
    const HostArraySource measured(image.values.data(), shape);
    std::vector<float> primary(image.values.size());
    CorrectedSource(measured,
                    std::make_shared<StageList>(SampleType::float32, Orientation{},
                                                std::vector{line_integral_stage({}, shape[1]), scatter}, shape))
        .read(whole(shape), primary.data());
    pixels += std::ssize(primary);
    for (std::size_t i = 0; i < primary.size(); ++i)
      swamped += primary[i] - image.values[i] > std::log(1 + kMostScatterToPrimary) ? 1 : 0;
  }
  if (100 * swamped > pixels) {
    warn(on_notice_,
         format_message("with `scatter`, the scatter is over {} times the primary beam in the darkest "
                        "pixels, so dense parts will be noisy and may be far too high; check its amount",
                        kMostScatterToPrimary));
  }
}

}  // namespace ctrecon
