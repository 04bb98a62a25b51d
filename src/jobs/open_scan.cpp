#include <fmt/format.h>

#include "base/notice.hpp"
#include "calibration/remarks.hpp"
#include "ctrecon/scan.hpp"
#include "devices/array_streams.hpp"
#include "devices/host.hpp"
#include "formats/formats.hpp"
#include "jobs/records.hpp"
#include "options/messages.hpp"
#include "scan/prepared_scan.hpp"
#include "scan/scan_file.hpp"

namespace ctrecon {
namespace {

Scan make_scan(const std::filesystem::path& path, const StoredScan& stored, const ScanOptions& options,
               const NoticeCallback& on_notice) {
  const auto scan = std::make_shared<const ScanFile>(stored, options);
  const ScanFindings& findings = scan->findings;
  if (findings.problems.size() == 1) throw InputError(findings.problems.front());
  if (!findings.problems.empty()) {
    throw InputError(fmt::format("the scan has {} problems:\n  {}", findings.problems.size(),
                                 fmt::join(findings.problems, "\n  ")));
  }
  for (const std::string& notice : findings.notices) notify(on_notice, notice);
  for (const std::string& warning : findings.warnings) notify(on_notice, "warning: " + warning);
  const bool from_vendor = stored.is_from_vendor && scan->placed.orbit;
  return ScanContents::wrap({
      .geometry = *scan->placed.geometry,
      .orbit = scan->placed.orbit,
      .raw = scan->raw,
      .check_images =
          [scan](const NoticeCallback& on_doubt) {
            scan->check_images();
            scan->check_pixels(on_doubt);
          },
      .after_reading = [scan](const NoticeCallback& on_doubt) { scan->warn_of_zeros(on_doubt); },
      .files = scan->files(),
      .record = scan_record(path, scan->views->shape(), findings.settings),
      .facts = scan_facts(path, options, *scan),
      .axis_is_unconfirmed = from_vendor && !options.center_column,
      .direction_is_unconfirmed = from_vendor && !options.reverse_angles && !options.arc && !options.angle_step,
  });
}

/// None if it was not asked for, and the scanner's own values are the safer choice.
std::optional<Calibration> find_axis(const Scan& scan, const ScanOptions& options) {
  const bool was_asked_for = options.find_axis.has_value();
  const auto keep_the_files = [&](const std::string& reason) {
    notify(options.on_notice, fmt::format("warning: {}; the file's own center column, roll and direction are used, "
                                          "which are unconfirmed, so look at 'ctrecon calibrate --sweep FILE.png'",
                                          reason));
    return std::nullopt;
  };
  // The job itself gives the notices about the scan.
  const NoticeCallback quiet = [](std::string_view /*notice*/) {};
  ScanContents::of(scan).check_images(quiet);
  Calibration found;
  try {
    found = calibrate(scan, {options.roll.has_value(), quiet, options.on_progress});
  } catch (const InputError& error) {
    if (was_asked_for) throw;
    return keep_the_files(fmt::format("the axis was not found ({})", error.what()));
  }
  if (!was_asked_for && found.confidence == Confidence::low)
    return keep_the_files(fmt::format("the images suggest {}, but with low confidence", as_flags(found)));
  notify(options.on_notice, "using " + as_flags(found));
  for (const std::string& remark : found.remarks) notify(options.on_notice, remark);
  return found;
}

}  // namespace

Scan::Scan(const Geometry& geometry, ConstArrayView line_integrals)
    : Scan(ScanContents::wrap({.geometry = geometry,
                               .raw = {array_source(line_integrals, geometry.shape()), {{}, geometry.shape()}}})) {}

const Geometry& Scan::geometry() const { return contents_->geometry; }

Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice, const ProgressCallback& on_progress) {
  const PreparedScan prepared(scan, PreparedScan::For::solver, {on_notice, StopToken::at_start(on_progress)});
  check_host_holds(whole(scan.geometry().shape()).count(), "the scan");
  Array line_integrals = prepared.corrected().read_all(StopToken::at_start(on_progress));
  prepared.notify_of_findings();
  return line_integrals;
}

Scan open_scan(const std::filesystem::path& path, const ScanOptions& options) {
  const StoredScan stored = read_stored_scan(path, options);
  Scan scan = make_scan(path, stored, options, options.on_notice);
  const ScanContents& contents = ScanContents::of(scan);
  if (!options.find_axis.value_or(contents.axis_is_unconfirmed)) {
    if (!options.find_axis && contents.direction_is_unconfirmed) {
      notify(options.on_notice, with_option_names("with `center_column` given, the file's direction of rotation is "
                                                  "not checked; 'ctrecon calibrate' does that"));
    }
    return scan;
  }
  const std::optional<Calibration> found = find_axis(scan, options);
  if (!found) return scan;
  ScanOptions calibrated = options;
  calibrated.center_column = found->center_column;
  calibrated.roll = found->roll;
  calibrated.reverse_angles = options.reverse_angles || found->reverses_angles;
  return make_scan(path, stored, calibrated, [](std::string_view /*notice*/) {});
}

}  // namespace ctrecon
