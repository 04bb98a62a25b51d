#include "scan/preparation.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "corrections/flat_field.hpp"
#include "corrections/median.hpp"
#include "corrections/open_beam.hpp"
#include "corrections/reduction.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"
#include "scan/beam_checks.hpp"
#include "scan/correction_options.hpp"

namespace ctrecon {
namespace {

using SharedSource = std::shared_ptr<const Source>;

Index count_of(const SharedFrames& images) { return images ? images->shape()[0] : 0; }

/// Returns the mean of some images on the whole detector, turned as the frames are. The stack holds `count` images.
std::vector<float> mean_of(const ScanContents& scan, const SharedSource& stack, Index count, Range images) {
  const Selection all = scan.selection.uncropped(count);
  return mean_frame(*selected(stack, all), {all.kept.x, all.kept.y, images});
}

/// Returns the brightest count of the first view. It stands in for the open beam until that has been measured, and
/// is close enough to keep the transmissions within the range that the logarithm resolves.
float brightest_sample(const ScanContents& scan) {
  float brightest = 0;
  for (const float sample : mean_of(scan, scan.frames, scan.selection.oriented[0],
                                    {scan.selection.kept.z.begin, scan.selection.kept.z.begin + 1})) {
    if (std::isfinite(sample)) brightest = std::max(brightest, sample);
  }
  if (!std::isnormal(brightest))
    throw InputError("the first frame holds no positive counts, so it shows no open beam");
  return brightest;
}

Normalization normalization_of(const ScanContents& scan, const NoticeCallback& on_notice) {
  if (scan.values.kind == Values::line_integrals) return {};
  const bool level_is_sought = scan.values.kind == Values::counts && !scan.values.open_beam && !scan.values.flats;
  const float level =
      level_is_sought ? brightest_sample(scan) : static_cast<float>(scan.values.open_beam.value_or(1));
  if (!scan.values.has_flat_images()) return {.scale = {.take_log = true, .gain = 1 / level}};

  const Shape& shape = scan.selection.oriented;
  const auto image = [&](const SharedFrames& stack, float otherwise) {
    return stack ? mean_of(scan, stack, count_of(stack), {0, count_of(stack)})
                 : std::vector<float>(shape[1] * shape[2], otherwise);
  };
  std::vector<float> dark = image(scan.values.darks, 0);
  std::vector<float> flat = image(scan.values.flats, level);
  for (std::size_t pixel = 0; pixel < flat.size() && level_is_sought; ++pixel) flat[pixel] += dark[pixel];
  return flat_field(std::move(flat), std::move(dark), shape[2], on_notice);
}

Normalization kept_or_new_normalization(const ScanContents& scan, const Preparation& preparation) {
  KeptNormalization* const kept = preparation.normalization;
  if (kept == nullptr) return normalization_of(scan, preparation.on_notice);
  if (!kept->normalization) {
    kept->notices.clear();
    kept->normalization =
        normalization_of(scan, [&](std::string_view notice) { kept->notices.emplace_back(notice); });
  }
  for (const std::string& notice : kept->notices) notify(preparation.on_notice, notice);
  return kept->normalization.value();
}

/// Makes the flat change linearly with time, from the mean of the first half of the flats to that of the second
/// half.
void interpolate_flats(const ScanContents& scan, MeasuredBeam& beam) {
  const Index count = count_of(scan.values.flats);
  const Index half = count / 2;
  const std::vector<float> before = mean_of(scan, scan.values.flats, count, {0, half});
  beam.flat_change = mean_of(scan, scan.values.flats, count, {half, count});
  for (std::size_t pixel = 0; pixel < before.size(); ++pixel) {
    float& change = beam.flat_change[pixel];
    change = (change - before[pixel]) / 2 * beam.normalization.gain_image[pixel];
    if (!(std::abs(change) < 1)) change = 0;  // The pixel was dead in one half of the flats.
  }
  const auto views = static_cast<float>(scan.stored_views->shape()[0]);
  for (const Index view : scan.view_numbers) beam.times.push_back(static_cast<float>(2 * view + 1) / views - 1);
}

/// The line integrals of a stack of images, on the whole detector and before any correction.
class WholeFrames {
 public:
  WholeFrames(const SharedSource& stack, const Selection& all, Illumination illumination, Index host_memory)
      : samples_(selected_as_stored(stack, all)),
        values_(*samples_,
                std::make_shared<StageList>(
                    samples_->storage().type, all.orientation(),
                    std::vector{line_integral_stage(std::move(illumination), all.oriented[1])}, all.kept_shape()),
                host_memory) {}

  const CorrectedSource& values() const { return values_; }

 private:
  SharedSource samples_;
  CorrectedSource values_;
};

/// Returns the level of the file's own flats in a region, as a line integral under the normalization of the views.
float level_of_unused_flats(const ScanContents& scan, const Illumination& of_views, Index host_memory,
                            const Box& region, const StopToken& stop) {
  const Index count = count_of(scan.values.unused_flats);
  const WholeFrames flats(scan.values.unused_flats, scan.selection.uncropped(count),
                          {of_views.scale, of_views.darks, of_views.gains}, host_memory);
  return std::ranges::min(levels_in(flats.values(), region, spread_views(count, 3), stop));
}

/// Returns why the region in which the open beam has the given levels may not be air, or null if there is no
/// reason.
const char* doubt_of_air(const ScanContents& scan, const CorrectedSource& views, const Illumination& illumination,
                         const Box& region, std::vector<float> levels, const StopToken& stop) {
  // A beam may weaken by about this much, as a line integral, between the flats and the views.
  constexpr float kMostFading = 0.4F;
  const auto [least, most] = std::ranges::minmax(levels);
  const float usual = median(levels);
  if (!scan.corrections.drift && most - least > 0.05F)
    return "it varies from view to view (if the beam itself does, add `drift`)";
  if ((scan.values.flats && usual > kMostFading) ||
      (scan.values.unused_flats &&
       usual - level_of_unused_flats(scan, illumination, views.host_memory(), region, stop) > kMostFading))
    return "the scan's flats are far brighter";
  return has_slope(views, region, stop) ? "it darkens from one side to the other" : nullptr;
}

/// Measures the open beam in a region of air, and adds its level and its drift to `beam`, whose images must
/// still cover the whole detector.
void follow_open_beam(const ScanContents& scan, const Preparation& preparation, MeasuredBeam& beam) {
  const Corrections& options = scan.corrections;
  const Selection all = scan.selection.uncropped();
  const Illumination illumination = MeasuredBeam(beam).as_tables(all.oriented);
  const WholeFrames frames(scan.frames, all, illumination, scan.memory_for_passes(preparation.host_memory));
  const CorrectedSource& source = frames.values();
  const Index views = source.shape()[0];
  const Box region = options.open_beam_region ? open_beam_box(scan) : find_open_beam(source, preparation.stop);
  const std::vector<float> levels =
      levels_in(source, region, spread_views(views, options.drift ? views : kOpenBeamViews), preparation.stop);
  std::vector<float> sorted = levels;
  const float usual = median(sorted);
  const auto [least, most] = std::ranges::minmax(levels);

  Normalization& normalization = beam.normalization;
  const bool sets_level = options.find_open_beam || options.open_beam_region;
  if (options.drift || !normalization.scale.take_log) {
    for (Index view = 0; view < views; ++view) {
      beam.offsets.push_back((options.drift ? levels[view] - usual : 0) +
                             (sets_level && !normalization.scale.take_log ? usual : 0));
    }
  }
  std::string finding = fmt::format("the open beam, in columns {}:{} and rows {}:{},", region.x.begin, region.x.end,
                                    region.y.begin, region.y.end);
  if (sets_level && normalization.scale.take_log) {
    normalization.scale.gain *= std::exp(usual);
    for (float& gain : normalization.gain_image) gain *= std::exp(usual);
    if (!scan.values.has_flat_images()) finding += fmt::format(" is {:.5g} and", 1 / normalization.scale.gain);
  }
  notify(preparation.on_notice,
         fmt::format("{} varies by {:.1f}% from view to view", finding, 100 * std::expm1(most - least)));
  if (const char* const doubt = doubt_of_air(scan, source, illumination, region, levels, preparation.stop)) {
    warn(preparation.on_notice,
         format_message(
             "the open beam may not be air, as {}; if the object covers that region, all values will be too "
             "low, so give air with `open_beam_region`, or the counts with `open_beam`",
             with_option_names(doubt)));
  }
}

}  // namespace

Illumination MeasuredBeam::as_tables(const Shape& frames) && {
  const auto image = [&](std::vector<float>& values) {
    return values.empty() ? Table() : Table({1, frames[1], frames[2]}, std::move(values));
  };
  return {normalization.scale, image(normalization.dark_image), image(normalization.gain_image),
          image(flat_change),  Table::row_of(std::move(times)), Table::row_of(std::move(offsets))};
}

MeasuredBeam measure_beam(const ScanContents& scan, const Preparation& preparation) {
  const Corrections& options = scan.corrections;
  const Selection& selection = scan.selection;
  MeasuredBeam beam{.normalization = kept_or_new_normalization(scan, preparation)};
  if (options.interpolate_flats) interpolate_flats(scan, beam);
  if (options.find_open_beam || options.open_beam_region || options.drift)
    follow_open_beam(scan, preparation, beam);
  for (auto* image : {&beam.normalization.dark_image, &beam.normalization.gain_image, &beam.flat_change}) {
    if (selection.kept_shape() != selection.uncropped().kept_shape()) *image = selection.cropped(*image);
  }

  if (scan.frame_files) {
    const BeamChecks checks(scan, beam, preparation);
    beam.normalization.scale.saturation = checks.saturation();
    checks.warn_of_byte_order();
    checks.warn_of_saturation();
    checks.warn_of_dim_open_beam();
    checks.warn_of_one_frozen_view();
    checks.warn_of_excess_scatter();
    checks.warn_of_falling_polynomial();
    if (preparation.reconstructs) checks.warn_of_overfill();
    scan.watched_frames->forget_what_was_seen();
  }

  // A bin is starved only if all its pixels together hold less than half a count.
  beam.normalization.scale.floor /= static_cast<float>(selection.framing.bin_columns * selection.framing.bin_rows);
  return beam;
}

}  // namespace ctrecon
