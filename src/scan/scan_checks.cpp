#include "scan/scan_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/orbit_fit.hpp"
#include "options/messages.hpp"
#include "scan/closing_view.hpp"
#include "scan/sampled_rows.hpp"

namespace ctrecon {
namespace {

/// Reads up to 128 evenly spread rows of one frame of a stack, turned as the views are.
SampledRows sample_rows(const std::shared_ptr<const Source>& stack, const Selection& all, Index frame) {
  return {*selected(stack, all), all.kept_shape(), frame, 128};
}

/// Checks frames that are assumed to hold line integrals. In line integrals, the air at the sides has the lowest
/// values of the frame, and in transmission or counts it has the highest. The sides of an interior scan's line
/// integrals can be the highest too, but they are neither as even nor as steady as air.
void check_line_integrals(const ScanContents& scan, const SampledRows& frame, const NoticeCallback& on_notice) {
  const Index columns = frame.columns;
  const Index margin = ceil_div(columns, 32);
  const Levels all(frame);
  const double left = Levels(frame, {0, margin}).percentile(50);
  const double right = Levels(frame, {columns - margin, columns}).percentile(50);
  const double air = std::max(left, right);
  if (!(air > 0 && all.percentile(75) < 1.05 * air && all.percentile(2) < 0.95 * air &&
        std::min(left, right) > 0.02 * air))
    return;
  const bool on_both_sides = std::min(left, right) > 0.8 * air;
  const bool like_transmission = air > 0.85 && air < 1.15;
  const bool like_counts = air > 50;

  const auto side = [&](const SampledRows& image, Index margins) {
    const Index width = std::min(margins * margin, columns);
    return Levels(image, left > right ? Range{0, width} : Range{columns - width, columns});
  };
  const double depth = air - all.percentile(2);
  const Levels near_side = side(frame, 3);
  const bool is_even = near_side.percentile(75) - near_side.percentile(35) < depth / 8;
  const bool middle_is_brighter =
      Levels(frame, {columns / 3, columns - columns / 3}).percentile(75) > near_side.percentile(75) + depth / 20;
  const auto is_steady = [&] {
    const Selection all_pixels = scan.selection.uncropped();
    const SampledRows later = sample_rows(scan.frames, all_pixels, all_pixels.kept_shape()[0] / 5);
    return std::abs(side(later, 1).percentile(50) - air) < std::min(0.05 * air, depth / 8);
  };
  const bool is_plain = on_both_sides && (like_transmission || like_counts);
  if (!like_counts && (middle_is_brighter || !(is_even || is_plain) || !is_steady())) return;

  const std::string finding = format_message(
      "{} looks like {} and not like line integrals, as its sides, at {:.3g}, are brighter than the object; say "
      "what it is with {} or `values=line-integrals`",
      scan.frame_files->label(), like_counts ? "counts" : "transmission", air,
      like_transmission ? with_option_names("`values=transmission`")
                        : with_option_names("`flats`, `find_open_beam`"));
  if (is_plain) throw InputError(finding);
  if (on_both_sides || like_transmission || like_counts) warn(on_notice, finding);
}

/// Compares the first frame with what its values are taken for. Throws InputError if they plainly differ, and warns
/// of a doubt.
void check_plausible(const ScanContents& scan, const NoticeCallback& on_notice) {
  const ScanValues& values = scan.values;
  const std::string& label = scan.frame_files->label();
  const bool has_level = values.flats || values.open_beam || values.kind == Values::transmission;
  const bool may_be_other = values.kind_is_assumed && values.kind == Values::line_integrals;
  if (!may_be_other && !has_level) return;
  const SampledRows frame = sample_rows(scan.frames, scan.selection.uncropped(), 0);
  if (may_be_other) return check_line_integrals(scan, frame, on_notice);

  const auto brightest = [](const SampledRows& image) { return Levels(image).percentile(99); };
  const double level =
      values.flats ? brightest(sample_rows(values.flats, scan.selection.uncropped(values.flats->shape()[0]), 0))
                   : values.open_beam.value_or(1);
  const double own = brightest(frame);
  const bool is_out_of_reach = scan.frames->storage().type == SampleType::uint8 && level > 4 * 255;
  if (own <= 2 * level && own >= level / 100 && !is_out_of_reach) return;
  const std::string finding = format_message(
      "{} reaches {:.5g} where the open beam is {:.5g}; check the flats or `open_beam`, or say what the frames are "
      "with `values`",
      label, own, level);
  if (is_out_of_reach) throw InputError("in its 8 bits, " + finding);
  if (values.kind_is_assumed && own > 0 && own < level / 1000) throw InputError(finding);
  warn(on_notice, finding);
}

}  // namespace

void check_frame_files(const ScanContents& scan) {
  const SharedFrames& views = scan.frame_files;
  const Shape& shape = views->shape();
  for (const SharedFrames& stack : {views, scan.values.flats, scan.values.darks}) {
    if (!stack) continue;
    if (const Shape& own = stack->shape(); own[1] != shape[1] || own[2] != shape[2]) {
      throw InputError(
          fmt::format("{} has images of {} rows x {} columns, but the frames have {} x {}; flats and "
                      "darks must be taken with the same binning and crop",
                      stack->label(), own[1], own[2], shape[1], shape[2]));
    }
    stack->check_complete(stack == views ? scan.selection.kept.z : whole(stack->shape()).z);
  }
}

void check_last_frame(const ScanContents& scan) {
  // A contiguous dataset does not record how far it was written. Reading one sample of its last frame
  // finds a scan that was cut short before any work is done.
  const Index last = scan.selection.stored_view(scan.selection.kept_shape()[0] - 1);
  double sample = 0;  // No type of sample is wider.
  scan.frames->read({{0, 1}, {0, 1}, {last, last + 1}}, &sample);
}

void check_pixels(const ScanContents& scan, const NoticeCallback& on_notice) {
  check_last_frame(scan);
  check_plausible(scan, on_notice);
  check_closing_view(scan, on_notice);
  scan.watched_frames->forget_what_was_seen();
}

void check_before_reading(const ScanContents& scan, const NoticeCallback& on_notice) {
  if (!scan.frame_files) {
    // A scan that was not opened has had no check of its geometry either.
    const std::optional<std::string> doubt =
        scan.members.empty() ? doubt_about_angles(*scan.geometry) : std::nullopt;
    if (doubt) warn(on_notice, *doubt);
    return;
  }
  if (!scan.refusal.empty()) throw InputError(scan.refusal);
  check_frame_files(scan);
  check_pixels(scan, on_notice);
}

void warn_of_zeros(const ScanContents& scan, const NoticeCallback& on_notice) {
  if (!scan.watched_frames) return;
  const std::vector<Index> frames = scan.watched_frames->seen_as_zeros();
  if (frames.empty() || !scan.values.kind_is_assumed) return;
  warn(on_notice,
       format_message("{} of the frames, from {} on, were all zeros, as if they were never written; "
                      "leave them out with `views` or `dropped_views`, or confirm with `values=line-integrals`",
                      frames.size(), scan.watched_frames->name_of(frames.front())));
}

}  // namespace ctrecon
