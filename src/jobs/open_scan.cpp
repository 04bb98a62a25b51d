// Opens a scan, which is the first step of every command. It stands above src/scan because it may calibrate the
// axis and estimate corrections.

#include "jobs/open_scan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "base/standard_streams.hpp"
#include "base/units.hpp"
#include "calibration/calibrate.hpp"
#include "calibration/estimates.hpp"
#include "calibration/motion.hpp"
#include "calibration/remarks.hpp"
#include "calibration/too_large.hpp"
#include "files/output_places.hpp"
#include "formats/formats.hpp"
#include "jobs/stack_opening.hpp"
#include "options/messages.hpp"
#include "options/option_values.hpp"
#include "output/stored_work.hpp"
#include "scan/resolve_scan.hpp"
#include "scan/scan_checks.hpp"
#include "scan/scan_in_memory.hpp"
#include "scan/scan_record.hpp"
#include "scan/survey.hpp"

namespace ctrecon {
namespace {

/// Resolves a scan for a job. Throws InputError with all its problems, if it has any.
Scan make_scan(const std::filesystem::path& path, const StoredScan& stored, const ScanOptions& options,
               const NoticeCallback& on_notice) {
  ScanFindings findings;
  ScanContents scan = resolve_scan(stored, options, findings);
  if (findings.problems.size() == 1) throw InputError(findings.problems.front());
  if (!findings.problems.empty()) {
    throw InputError(fmt::format("the scan has {} problems:\n  {}", findings.problems.size(),
                                 fmt::join(findings.problems, "\n  ")));
  }
  for (const std::string& notice : findings.notices) notify(on_notice, notice);
  for (const std::string& warning : findings.warnings) warn(on_notice, warning);
  scan.files = findings.files;
  for (const SharedFrames& stack : {scan.frame_files, scan.values.flats, scan.values.darks}) {
    if (stack) std::ranges::copy(stack->files(), std::back_inserter(scan.files));
  }
  // A job takes its identity from these files. Flats in a file would not tell one array of frames from another.
  if (stored.format == kArraysFormat) scan.files.clear();
  scan.record = scan_record(path, scan, findings.settings);
  scan.facts = scan_facts(path, options, scan, findings.settings);
  return ScanContents::wrap(std::move(scan));
}

bool wants_axis(const ScanContents& scan, const ScanOptions& options) {
  return options.find_axis.value_or(scan.axis_is_unconfirmed || options.corrections.automatic);
}

/// Under `automatic`, the scan's own center column stays if the user gave it, or if the images confirm it.
void keep_stated_center(const ScanContents& scan, const ScanOptions& options, Calibration& found) {
  const double stated = options.center_column.value_or(scan.selection.detector_column(scan.stated_center_column()));
  const bool is_confirmed =
      std::abs(found.center_column - stated) <= std::clamp(3 * found.center_column_error, 0.05, 0.15);
  if (!is_confirmed && !options.center_column) return;
  if (!is_confirmed) {
    found.remarks.insert(
        found.remarks.begin(),
        fmt::format("the given center column is kept, but the images show {:.2f}", found.center_column));
  }
  found.center_column = stated;
}

/// Calibrates the axis with `fit`. If the user did not ask for just that, and the calibration fails or has low
/// confidence, it returns nothing, because the scan's own values are then the safer choice.
std::optional<Calibration> find_axis(const ScanContents& scan, const ScanOptions& options,
                                     const std::function<Calibration()>& fit) {
  const bool was_asked_for = options.find_axis.has_value();
  const auto keep_stored_axis = [&](const std::string& reason) {
    if (scan.axis_is_unconfirmed) {
      warn(options.on_notice, fmt::format("{}; the file's own center column, roll and direction are used, "
                                          "which are unconfirmed, so look at 'ctrecon calibrate --sweep FILE.png'",
                                          reason));
    } else {
      notify(options.on_notice, reason + "; the center column, the roll and the direction stay as they are");
    }
    return std::nullopt;
  };
  Calibration found;
  try {
    found = fit();
  } catch (const CalibrationTooLarge&) {
    throw;
  } catch (const InputError& error) {
    if (was_asked_for) throw;
    return keep_stored_axis(fmt::format("the axis was not found ({})", error.what()));
  }
  if (!was_asked_for && found.confidence == Confidence::low) {
    for (const std::string& remark : found.remarks) {
      if (scan.axis_is_unconfirmed && remark.starts_with(kWarningPrefix)) notify(options.on_notice, remark);
    }
    return keep_stored_axis(fmt::format("the images suggest {}, but with low confidence", as_flags(found)));
  }
  if (!was_asked_for && !scan.axis_is_unconfirmed) keep_stated_center(scan, options, found);
  notify(options.on_notice, "using " + as_flags(found));
  for (const std::string& remark : found.remarks) notify(options.on_notice, remark);
  return found;
}

/// Replaces the center column and the roll by those of a scan's record, if neither moves a pixel by more than a
/// quarter of its size.
void adopt_close_axis(const Json& record, const Shape& frames, ScanOptions& options) {
  constexpr double kQuarterPixel = 0.25;
  if (!record.is_object()) return;
  const Json center = record.value("center_column", Json());
  const Json roll = record.value("roll", Json(0));  // Vectors have no roll.
  if (!center.is_number() || !roll.is_number()) return;
  const double turn = radians(std::abs(roll.get<double>() - options.roll.value_or(0)));
  if (std::abs(center.get<double>() - options.center_column.value_or(0)) > kQuarterPixel ||
      turn * static_cast<double>(frames[1]) / 2 > kQuarterPixel)
    return;
  options.center_column = center.get<double>();
  options.roll = roll.get<double>();
}

ScanOptions with_axis(const ScanOptions& options, const Calibration& found, const ScanContents& scan,
                      const Purpose& purpose) {
  ScanOptions calibrated = options;
  calibrated.center_column = found.center_column;
  calibrated.roll = found.roll;
  adopt_close_axis(purpose.earlier_record, scan.selection.oriented, calibrated);
  if (options.roll) calibrated.roll = found.roll;
  if (!scan.orbit) calibrated.roll.reset();
  calibrated.reverse_angles = options.reverse_angles || found.reverses_angles;
  return calibrated;
}

bool is_warning(const std::string& remark) { return remark.starts_with(kWarningPrefix); }

/// Finds the motion of a scan and tells the user of it.
Motion measure_motion(const Scan& scan, const ScanOptions& options, KnownAxis known) {
  Motion motion = find_motion_about(scan, known, drop_notice, StopToken::at_start(options.on_progress));
  for (const std::string& remark : motion.remarks) notify(options.on_notice, remark);
  if (const double mean = motion.shifts.row(0).mean(); std::abs(mean) >= 0.05)
    notify(options.on_notice, fmt::format("on average, the shifts add {:.2f} to the center column", mean));
  if (motion.roll != 0)
    notify(options.on_notice, fmt::format("the search for motion adds {:.3f} degrees to the roll", motion.roll));
  return motion;
}

/// Calibrates a scan whose motion has been undone, only to give the warnings that remain.
void warn_of_axis(const Scan& steady, const ScanOptions& options) {
  for (const std::string& remark : calibrate(steady, {true, drop_notice, options.on_progress}).remarks) {
    if (is_warning(remark)) notify(options.on_notice, remark);
  }
}

/// Applies what only the frames can show to a scan that was made from `stored` and `options`.
Scan measure(const std::filesystem::path& path, const StoredScan& stored, const Scan& given, const Survey& survey,
             const ScanOptions& options, const Purpose& purpose) {
  const ScanContents& contents = ScanContents::of(given);
  const auto without_bad_frames = [&](const Scan& all) {
    return ScanContents::wrap(survey.applied_to(ScanContents::of(all)));
  };
  const NoticeCallback quiet = [](std::string_view /*the job itself gives the notices about the scan*/) {};
  const auto scan_with = [&](const ScanOptions& own) {
    return without_bad_frames(make_scan(path, stored, own, quiet));
  };
  Scan scan = without_bad_frames(given);
  const bool finds_axis = wants_axis(contents, options);
  if (!finds_axis && !options.find_axis && contents.direction_is_unconfirmed) {
    notify(options.on_notice, with_option_names("with `center_column` given, the file's direction of rotation is "
                                                "not checked; 'ctrecon calibrate' does that"));
  }
  std::optional<SampledScan> sampled;
  const bool has_estimates = WantedEstimates(contents.corrections).any();
  const StopToken stop = StopToken::at_start(options.on_progress);
  // The search for motion may need all the memory, so the copies for the corrections are read after it.
  if (has_estimates && !options.find_motion) {
    // If the axis cannot be calibrated, the fit below says why.
    sampled.emplace(scan, options.corrections,
                    finds_axis ? if_readable([&] { return reduction_for_axis(scan); }) : std::nullopt, stop);
  }

  ScanOptions resolved = options;
  bool axis_is_in_doubt = false;
  if (finds_axis) {
    check_before_reading(ScanContents::of(scan), quiet);
    const CalibrationOptions calibration{options.roll.has_value(), quiet, options.on_progress};
    const std::optional<Calibration> found = find_axis(contents, options, [&] {
      std::vector<float> copy = sampled ? sampled->take_axis_copy() : std::vector<float>();
      Calibration axis =
          copy.empty() ? calibrate(scan, calibration) : calibrate_from(scan, std::move(copy), calibration);
      // Motion makes opposite rays disagree, so their warnings wait until it has been undone.
      if (options.find_motion) axis_is_in_doubt = std::erase_if(axis.remarks, is_warning) > 0;
      return axis;
    });
    if (found) scan = scan_with(resolved = with_axis(options, *found, contents, purpose));
    axis_is_in_doubt = axis_is_in_doubt && (found || contents.axis_is_unconfirmed);
  }
  std::optional<Motion> motion;
  const auto steadied = [&](const Scan& moving) {
    return motion ? with_motion(ScanContents::of(moving), *motion) : ScanContents::of(moving);
  };
  if (options.find_motion) {
    ScanOptions plain = resolved;
    plain.corrections = without_estimates(plain.corrections);
    const bool center_was_found = resolved.center_column != options.center_column;
    KnownAxis known{.center_column = !center_was_found, .roll = options.roll.has_value()};
    if (contents.orbit && resolved.roll != options.roll) known.roll_before_calibration = contents.orbit->roll;
    motion = measure_motion(scan_with(plain), options, known);
    scan = ScanContents::wrap(steadied(scan));
    if (axis_is_in_doubt) warn_of_axis(scan, options);
    if (has_estimates) sampled.emplace(scan, options.corrections, std::nullopt, stop);
  }
  const auto with_options = [&](ScanContents measured) {
    // The search for motion treats a center column that was found differently from one that was given.
    if (options.find_motion) return ScanContents::wrap(std::move(measured));
    ScanOptions& own = measured.resolved_options.emplace(resolved);
    if (own.center_column && own.find_axis == true) own.find_axis.reset();
    own.corrections.automatic = false;
    own.on_notice = {};
    own.on_progress = {};
    return ScanContents::wrap(std::move(measured));
  };
  if (!sampled) return with_options(ScanContents::of(scan));

  EstimatedCorrections estimated = sampled->estimate(scan.geometry());
  for (const std::string& finding : estimated.findings) notify(options.on_notice, finding);
  resolved.corrections = estimated.options;
  ScanContents corrected = steadied(scan_with(resolved));
  corrected.estimates = std::move(estimated.tables);
  corrected.record["estimates"] = estimated.findings;
  return with_options(std::move(corrected));
}

/// Returns a text that differs between two sets of options if the formats or the survey may treat them differently.
std::string key_of_reading(ScanOptions options) {
  // A format asks only whether the center column is given.
  options.find_axis = options.center_column || options.find_axis == true;
  options.center_column = options.center_row = options.roll = options.detector_yaw = options.detector_tilt = {};
  options.corrections.open_beam_region.reset();
  return options_as_key(options,
                        [](const OptionValue& option) { return option.group != OptionGroup::corrections; });
}

std::filesystem::path path_in(const ScanSource& source) {
  const auto* const path = std::get_if<std::filesystem::path>(&source);
  return path != nullptr ? *path : std::filesystem::path();
}

/// Throws InputError for the options that only a format applies, because arrays would silently ignore them.
void refuse_options_of_files(const ScanOptions& options) {
  for (const auto& [keyword, is_given] : {std::pair{"sinograms", options.sinograms},
                                          {"sub_scan", options.sub_scan.has_value()},
                                          {"image_keys", !options.image_keys.empty()},
                                          {"raw", !options.raw.empty()}}) {
    if (!is_given) continue;
    throw InputError(
        fmt::format("{} says how files hold their frames; leave it out, and give the array as [view, "
                    "row, column]",
                    option_name(keyword)));
  }
}

}  // namespace

/// What has been read from a scan's files.
struct ScanOpening::Files {
  std::string key;
  StoredScan stored{};
  InputStates states{};
  /// The last survey, with its notices, and whether it kept all views.
  std::optional<Survey> survey{};
  std::vector<std::string> survey_notices{};
  bool survey_keeps_views = false;
};

ScanOpening::ScanOpening(const ScanSource& source, ScanOptions options, const ScanOpening* earlier)
    : path_(path_in(source)), options_(std::move(options)) {
  const ScanInMemory* const arrays = std::get_if<ScanInMemory>(&source);
  if (arrays != nullptr) refuse_options_of_files(options_);
  occupy_closed_standard_streams();
  const std::string key = key_of_reading(options_);
  const bool is_known = earlier != nullptr && earlier->files_->key == key;
  files_ = is_known ? earlier->files_ : std::make_shared<Files>(Files{key});
  InputStates& states = files_->states;
  if (!is_known) {
    // The state of the named files is noted before they are read. The other files are known only afterwards.
    for (const std::filesystem::path& named : {path_, options_.flats, options_.darks, options_.angles})
      states.add({Location(named).file});
    files_->stored =
        arrays != nullptr ? stored_scan_of(*arrays, options_.framing) : read_stored_scan(path_, options_);
  }
  const WarningLog log(options_.on_notice);
  ScanContents scan = ScanContents::of(make_scan(path_, files_->stored, options_, log));
  if (arrays == nullptr) inherit_warnings(Location(path_).file, log);
  states.add(scan.files);
  // A scan that is still being taken or copied gains files, although none of those that were found changes.
  if (const std::vector<std::filesystem::path> images = files_->stored.frames->files();
      !is_known && images.size() > 1) {
    std::error_code ignored;
    states.watch_folder(folder_of(images.back()), [path = std::filesystem::absolute(path_, ignored),
                                                   options = options_, count = images.size()] {
      return if_readable([&] { return read_stored_scan(path, options).frames->files().size() > count; }) == true;
    });
  }
  scan.file_states = states;
  scan.warnings = log.warnings();
  as_given_ = ScanContents::wrap(std::move(scan));
}

bool ScanOpening::has_estimates() const {
  const ScanContents& given = ScanContents::of(as_given());
  return wants_axis(given, options_) || options_.find_motion || WantedEstimates(given.corrections).any();
}

Scan ScanOpening::measured(const Purpose& purpose) const {
  const ScanContents& given = ScanContents::of(as_given());
  const WarningLog log(options_.on_notice, /*is_strict=*/false, given.warnings);
  ScanOptions logged = options_;
  logged.on_notice = log;
  const bool keeps_views =
      options_.keep_bad_views || (purpose.is_linear_map && given.values.kind == Values::line_integrals);
  Files& files = *files_;
  if (!files.survey || files.survey_keeps_views != keeps_views) {
    files.survey_notices.clear();
    files.survey.emplace(
        given, keeps_views, [&](std::string_view notice) { files.survey_notices.emplace_back(notice); },
        StopToken::at_start(options_.on_progress));
    files.survey_keeps_views = keeps_views;
  }
  for (const std::string& notice : files.survey_notices) log(notice);
  ScanContents scan = ScanContents::of(measure(path_, files.stored, as_given(), *files.survey, logged, purpose));
  scan.file_states = given.file_states;
  scan.warnings = log.warnings();
  scan.request_id = purpose.request_id;
  return ScanContents::wrap(std::move(scan));
}

Scan open_scan(const std::filesystem::path& path, const ScanOptions& options) {
  return StackOpening(path, options).measured();
}

Scan open_scan(const ScanInMemory& arrays, const ScanOptions& options) { return open_stack({arrays}, options); }

Scan open_stack(const std::vector<ScanInMemory>& scans, const ScanOptions& options) {
  if (scans.empty()) throw InputError("the list of scans is empty; give at least one");
  if (!options.stacked_scans.empty()) throw InputError("a stack cannot join scans in memory with scans in files");
  return StackOpening(scans.front(), options, nullptr, {scans.begin() + 1, scans.end()}).measured();
}

}  // namespace ctrecon
