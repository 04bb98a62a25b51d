#include "scan/survey.hpp"

#include <fmt/format.h>

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/trajectory.hpp"
#include "options/messages.hpp"
#include "scan/resolve_scan.hpp"
#include "scan/scan_checks.hpp"

namespace ctrecon {
namespace {

constexpr std::array kFrameFaults{FrameFault::beam_off, FrameFault::beam_on, FrameFault::shadow, FrameFault::blank,
                                  FrameFault::frozen};

std::string_view description_of(FrameFault fault) {
  switch (fault) {
    case FrameFault::none: break;
    case FrameFault::beam_off: return "too dark, as if the beam was off";
    case FrameFault::beam_on: return "far brighter than the others";
    case FrameFault::shadow: return "shaded, as if the object was in the beam";
    case FrameFault::blank: return "largely zeros or NaN, as if never written or with the beam off";
    case FrameFault::frozen: return "the same as an earlier view, as if the detector froze";
  }
  return {};
}

std::vector<Index> frames_with(const std::vector<FrameFault>& faults, FrameFault fault) {
  std::vector<Index> frames;
  for (Index frame = 0; frame < std::ssize(faults); ++frame) {
    if (faults[frame] == fault) frames.push_back(frame);
  }
  return frames;
}

/// Returns one finding for each kind of fault, such as "views 50, 51 (from frame 50 of ...) are too dark".
/// `numbers` are those by which the user knows the frames, and are their indices if it is empty.
std::vector<std::string> findings_of(const std::vector<FrameFault>& faults, const Frames& frames,
                                     std::string_view noun, const std::vector<Index>& numbers = {}) {
  std::vector<std::string> findings;
  for (const FrameFault fault : kFrameFaults) {
    std::vector<Index> bad = frames_with(faults, fault);
    if (bad.empty()) continue;
    const std::string first = frames.name_of(bad.front());
    for (Index& frame : bad) frame = numbers.empty() ? frame : numbers[frame];
    findings.push_back(bad.size() == 1 ? fmt::format("{} {} ({}) is {}", noun, bad[0], first, description_of(fault))
                                       : fmt::format("{}s {} (from {} on) are {}", noun, list_of_numbers(bad),
                                                     first, description_of(fault)));
  }
  return findings;
}

bool are_at_one_place(const View& one, const View& other) {
  return one.source.isApprox(other.source, 1e-9) && one.detector_middle.isApprox(other.detector_middle, 1e-9);
}

/// Tells the series how its views move along the axis, if they do.
void note_travel(const Geometry& geometry, ViewSeries& series) {
  const std::optional<Trajectory> trajectory = if_readable([&] { return Trajectory(geometry); });
  if (!trajectory || !trajectory->travels()) return;
  series.is_helix = trajectory->circles.empty();
  for (const ViewList& circle : trajectory->circles) series.circle_starts.push_back(std::ranges::min(circle));
}

/// Throws InputError if the last views were never written. Such a file may still be growing, or its copy may have
/// been interrupted, so the user must decide whether the first views are the whole scan.
void check_not_cut_short(const ScanContents& scan, const std::vector<FrameSummary>& views) {
  try {
    check_last_frame(scan);
  } catch (const InputError&) {
    const auto written = std::find_if(views.rbegin(), views.rend(),
                                      [&](const FrameSummary& view) { return view.hash != views.back().hash; });
    if (written == views.rend() || views.back().high > views.back().low) throw;
    const Index first = scan.view_numbers[views.rend() - written];
    throw InputError(
        format_message("the frames from {0} on are blank, as if they were never written; if the scan was cut "
                       "short, use the views before them with `views=:{1}|slice({1})`",
                       scan.stored_views->name_of(first), first));
  }
}

/// Returns the good flats, as many from before the scan as from after it.
std::vector<Index> good_pairs_of_flats(const std::vector<FrameFault>& faults) {
  const std::vector<Index> good = frames_with(faults, FrameFault::none);
  const auto middle = std::ranges::lower_bound(good, std::ssize(faults) / 2);
  const Index pairs = std::min(middle - good.begin(), good.end() - middle);
  return {middle - pairs, middle + pairs};
}

}  // namespace

Survey::Survey(const ScanContents& scan, bool keeps_views, const NoticeCallback& on_notice, const StopToken& stop) {
  try {
    look_at(scan, keeps_views, on_notice, stop);
  } catch (const InputError& error) {
    views_ = flats_ = darks_ = {};
    refusal_ = error.what();
  }
}

void Survey::look_at(const ScanContents& scan, bool keeps_views, const NoticeCallback& on_notice,
                     const StopToken& stop) {
  // Beyond this fraction of the views, the user must decide what is left of the scan.
  constexpr double kMostLost = 0.25;
  check_frame_files(scan);
  const ScanValues& values = scan.values;
  const SharedFrames frames = picked(scan.stored_views, scan.view_numbers);
  const FrameSampler sampler(*frames, scan.memory_for_passes(), stop);
  const auto summaries_of = [&](const SharedFrames& stack) {
    return stack ? sampler.summarize(*stack) : std::vector<FrameSummary>();
  };
  const std::vector<FrameSummary> views = summaries_of(keeps_views ? nullptr : frames);
  check_not_cut_short(scan, views);
  const std::vector<FrameSummary> flats = summaries_of(values.flats);
  const std::vector<FrameSummary> darks = summaries_of(values.darks);
  const double dark_level = dark_level_of(darks);

  flats_ = faults_of_flats(flats, dark_level);
  darks_ = faults_of_darks(darks, flats.empty() ? views : flats);
  const std::vector<View>& places = scan.geometry->views();
  ViewSeries series{values.kind, dark_level, scan.corrections.drift,
                    [&](Index one, Index other) { return sampler.changed_samples(*frames, one, other); },
                    [&](Index one, Index other) { return are_at_one_place(places[one], places[other]); }};
  note_travel(*scan.geometry, series);
  views_ = faults_of_views(views, series);

  const std::vector<std::string> bad_views = findings_of(views_, *frames, "view", scan.view_numbers);
  const std::size_t lost = views_.size() - frames_with(views_, FrameFault::none).size();
  if (static_cast<double>(lost) > kMostLost * static_cast<double>(views_.size())) {
    throw InputError(format_message(
        "{} of the {} views cannot be right: {}; scan again, or choose the good views with `views`, or use all of "
        "them with `keep_bad_views`",
        lost, views_.size(), fmt::to_string(fmt::join(bad_views, "; "))));
  }
  const auto check_references = [&](const std::vector<FrameFault>& faults, const SharedFrames& stack,
                                    std::string_view noun, bool needs_pairs) {
    if (!stack) return;
    const std::vector<std::string> findings = findings_of(faults, *stack, noun);
    if ((needs_pairs ? good_pairs_of_flats(faults) : frames_with(faults, FrameFault::none)).empty()) {
      throw InputError(fmt::format(
          "too few {}s are good: {}; check that flats and darks are not swapped, or give others with {}", noun,
          fmt::join(findings, "; "), option_name(fmt::format("{}s", noun))));
    }
    for (const std::string& finding : findings)
      warn(on_notice, fmt::format("{}; the other {}s are used", finding, noun));
  };
  check_references(flats_, values.flats, "flat", scan.corrections.interpolate_flats);
  check_references(darks_, values.darks, "dark", false);
  for (const std::string& finding : bad_views)
    warn(on_notice, format_message("{}; such views are left out, unless `keep_bad_views` is set", finding));

  const auto warn_at = [&](std::vector<Index> jumps, const char* finding, const char* remedy) {
    for (Index& view : jumps) view = scan.view_numbers[view];
    if (!jumps.empty())
      warn(on_notice,
           fmt::format("{} at these views: {}; {}", finding, list_of_numbers(jumps), with_option_names(remedy)));
  };
  warn_at(jumps_of_the_beam(views, views_, series), "the strength of the beam jumps by more than 10%",
          "follow it with `drift`, or leave out the weak views with `dropped_views`");
  warn_at(jumps_of_the_object(views, views_, series),
          "the object's shadow changes abruptly, as if it fell or flats lie among the views,",
          "look at them, and choose the good views with `views` or `dropped_views`");
}

ScanContents Survey::applied_to(ScanContents scan) const {
  scan.refusal = refusal_;
  // A job's identity holds the frames that were left out, so that an output which includes them is another job's.
  const auto record = [&](const char* name, const std::vector<FrameFault>& faults,
                          const std::vector<Index>& numbers) {
    for (Index frame = 0; frame < std::ssize(faults); ++frame) {
      if (faults[frame] == FrameFault::none) continue;
      for (Json* json : {&scan.record, &scan.facts})
        (*json)[name].push_back(numbers.empty() ? frame : numbers[frame]);
    }
  };
  record("views_left_out", views_, scan.view_numbers);
  record("flats_left_out", flats_, {});
  record("darks_left_out", darks_, {});
  if (const std::vector<Index> good = frames_with(views_, FrameFault::none); good.size() < views_.size())
    keep_views(good, scan);
  ScanValues& values = scan.values;
  if (!flats_.empty()) {
    values.flats = picked(values.flats, scan.corrections.interpolate_flats ? good_pairs_of_flats(flats_)
                                                                           : frames_with(flats_, FrameFault::none));
  }
  if (!darks_.empty()) values.darks = picked(values.darks, frames_with(darks_, FrameFault::none));
  return scan;
}

std::string list_of_numbers(const std::vector<Index>& numbers) {
  constexpr std::size_t kMostItems = 24;
  constexpr std::size_t kShortestRun = 5;
  std::vector<std::string> items;
  for (std::size_t first = 0, end = 0; first < numbers.size(); first = end) {
    if (items.size() == kMostItems)
      return fmt::format("{} and {} more", fmt::join(items, ", "), numbers.size() - first);
    while (end < numbers.size() && numbers[end] - numbers[first] == static_cast<Index>(end - first)) ++end;
    if (end - first < kShortestRun) end = first + 1;
    items.push_back(end - first == 1 ? fmt::to_string(numbers[first])
                                     : fmt::format("{} to {}", numbers[first], numbers[end - 1]));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

}  // namespace ctrecon
