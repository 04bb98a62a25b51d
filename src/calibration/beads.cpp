#include "calibration/beads.hpp"

#include "base/notice.hpp"
#include "base/tasks.hpp"
#include "base/units.hpp"
#include "calibration/bead_centers.hpp"
#include "calibration/bead_fit.hpp"
#include "calibration/remarks.hpp"
#include "corrections/reduction.hpp"
#include "engine/read_blocks.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {
namespace beads {
namespace {

/// The beads' size is found from a few views. Both numbers are odd, so that no two views of a circle are opposite.
constexpr Index kViewsForSize = 7;
constexpr Index kViewsToFit = 121;
constexpr Index kLeastViews = 8;
/// A frame must have this many pixels a side, also after the binning at which the beads are sought.
constexpr Index kLeastSide = 16;

/// Calls `take` with each view's position in the list and its frame, on as many threads as the memory allows.
void for_each_frame(const CorrectedSource& scan, const std::vector<Index>& views, const StopToken& stop,
                    const std::function<void(Index, const Frame&)>& take) {
  const Box all = whole(scan.shape());
  const Storage storage = scan.storage();
  // The search holds the frame, a binned copy and an image of that copy's size.
  const Index thread_bytes = storage.thread_bytes + 3 * all.x.size() * all.y.size() * kFloatBytes;
  const Index threads =
      storage.parallel ? threads_within(scan.host_memory() - storage.host_bytes, thread_bytes) : 1;
  run_tasks(std::ssize(views), threads, stop.as_progress_callback(), [&](Index i) {
    Frame frame(all.x.size(), all.y.size());
    scan.read({all.x, all.y, {views[i], views[i] + 1}}, frame.data());
    take(i, frame);
  });
}

/// Returns the binning at which a few views show the strongest lines.
Index binning_for_beads(const CorrectedSource& scan, const StopToken& stop) {
  std::vector<Index> bins;
  for (Index bin = 1; kLeastSide * bin <= std::min(scan.shape()[1], scan.shape()[2]);
       bin += std::max<Index>(bin / 2, 1))
    bins.push_back(bin);
  const std::vector<Index> views = spread_views(scan.shape()[0], kViewsForSize);
  Eigen::ArrayXXd strengths(std::ssize(bins), std::ssize(views));
  for_each_frame(scan, views, stop, [&](Index view, const Frame& frame) {
    for (Index i = 0; i < std::ssize(bins); ++i) strengths(i, view) = find_bead_line(frame, bins[i]).strength;
  });
  Index best = 0;
  strengths.rowwise().sum().maxCoeff(&best);
  return bins[best];
}

/// Returns the lines that a sample of the views shows, less the scan's shifts. It leaves only the angles of those
/// views in `orbit`.
std::vector<BeadLine> lines_of(const Scan& scan, const ScanOptions& options, CircularOrbit& orbit) {
  const StopToken stop = StopToken::at_start(options.on_progress);
  const PreparedScan prepared(scan, PreparedScan::For::solver, {options.on_notice, stop});
  const Index bin = binning_for_beads(prepared.corrected(), stop);
  const std::vector<Index> views = spread_views(std::ssize(orbit.angles), kViewsToFit);
  std::vector<BeadLine> all(views.size());
  for_each_frame(prepared.corrected(), views, stop, [&](Index i, const Frame& frame) {
    all[i] = refine_centers(frame, find_bead_line(frame, bin), bin, orbit.pixel_height / orbit.pixel_width);
  });

  const Shifts& shifts = ScanContents::of(scan).shifts;
  const std::vector<double> angles = std::exchange(orbit.angles, {});
  std::vector<BeadLine> lines;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (all[i].beads.empty()) continue;
    const Shift shift = shifts.empty() ? Shift{} : shifts[views[i]];
    for (Bead& bead : all[i].beads) bead.center -= Eigen::Vector2d(shift.column, shift.row);
    orbit.angles.push_back(angles[views[i]]);
    lines.push_back(std::move(all[i]));
  }
  if (std::ssize(lines) >= std::max(kLeastViews, std::ssize(views) / 4)) return lines;
  throw InputError(format_message(
      "a line of {} or more evenly spaced beads shows in only {} of {} sampled views; the beads must be "
      "denser than their holder, and the line must run about along the columns; check `transpose` and "
      "`crop`",
      kLeastBeads, lines.size(), views.size()));
}

/// Returns the largest of the standard errors, each as a share of what is good enough for a reconstruction.
double relative_error_of(const BeadCalibration& found) {
  return std::max({found.source_to_axis.error / (0.005 * found.source_to_axis.value),
                   found.source_to_detector.error / (0.005 * found.source_to_detector.value),
                   found.center_column.error / 0.25, found.center_row.error / 1, found.roll.error / 0.05,
                   found.detector_yaw.error / 0.25});
}

/// Sets the confidence, and adds a remark for each thing that limits it.
void judge(const BeadFit& fit, double spacing, BeadCalibration& found) {
  found.confidence = Confidence::high;
  const auto doubt = [&](bool is_grave, const std::string& text) {
    found.confidence = std::min(found.confidence, is_grave ? Confidence::low : Confidence::medium);
    found.remarks.push_back(std::string(is_grave ? kWarningPrefix : "") + text);
  };
  if (const double error = relative_error_of(fit.found); !(error < 1)) {
    doubt(!(error < 5),
          "the beads show the geometry only roughly; a full turn of a longer line, farther from the axis, shows it "
          "better");
  }
  if (fit.found.residual > 0.5 || fit.outliers > 0.15) {
    doubt(fit.found.residual > 1.5 || fit.outliers > 0.3,
          "the beads stray from circles about the axis; check the angles, and whether the stage wobbles or the "
          "phantom moved");
  }
  if (fit.unevenness > 0.03 * spacing) {
    doubt(fit.unevenness > 0.1 * spacing,
          format_message("the beads lie {:.3g} mm from even places on a straight line, which makes the scale "
                         "uncertain; check the phantom and the pixels' width and height",
                         fit.unevenness));
  }
}

/// Converts a result from the pixels of the cropped and binned frames to those of the detector.
BeadCalibration on_detector(BeadCalibration found, const Selection& selection) {
  const auto columns = static_cast<double>(selection.framing.bin_columns);
  const auto rows = static_cast<double>(selection.framing.bin_rows);
  found.center_column = {selection.detector_column(found.center_column.value), found.center_column.error * columns};
  found.center_row = {static_cast<double>(selection.kept.y.begin) + (found.center_row.value + 0.5) * rows - 0.5,
                      found.center_row.error * rows};
  found.residual *= std::sqrt(columns * rows);
  return found;
}

std::string summary_of(const BeadCalibration& found) {
  return fmt::format(
      "{} confidence: {} beads in {} views fit within {:.3f} pixels RMS; the standard errors are {:.2g} mm to the "
      "axis, {:.2g} mm to the detector, {:.2g} columns, {:.2g} rows, {:.2g} degrees of roll and {:.2g} of yaw",
      name_of(found.confidence), found.beads, found.views, found.residual, found.source_to_axis.error,
      found.source_to_detector.error, found.center_column.error, found.center_row.error, found.roll.error,
      found.detector_yaw.error);
}

}  // namespace
}  // namespace beads

void check_orbit_for_beads(const ScanContents& scan) {
  if (!scan.orbit) {
    throw InputError(
        "this scan is given as vectors, which place every view; calibration by beads needs a scan with angles and "
        "a "
        "pixel size instead");
  }
  const CircularOrbit& orbit = *scan.orbit;
  if (is_parallel(orbit.beam))
    throw InputError("a parallel beam has no distances for beads to show; calibrate it without them");
  if (orbit.feed != 0 || orbit.axis_tilt != 0 || orbit.detector_shape != DetectorShape::flat) {
    throw InputError(
        with_option_names("calibration by beads needs a circle and a flat detector; scan the beads without `feed` "
                          "and `axis_tilt`, and "
                          "check `detector_shape`"));
  }
  if (std::min(orbit.rows, orbit.columns) < beads::kLeastSide || std::ssize(orbit.angles) < beads::kLeastViews) {
    throw InputError(format_message(
        "calibration by beads needs {0} views of {1} x {1} pixels or more, after `views`, `crop` and `bin_columns`",
        beads::kLeastViews, beads::kLeastSide));
  }
}

BeadCalibration calibrate_from_beads(const Scan& scan, double spacing, const ScanOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  check_orbit_for_beads(contents);
  CircularOrbit orbit = contents.orbit_to_calibrate();
  std::vector<beads::BeadLine> lines = beads::lines_of(scan, options, orbit);
  const beads::FirstGuess guess = beads::guess_geometry(orbit, spacing, lines);
  const beads::BeadFit fit = beads::fit_geometry(guess, spacing, lines);
  // Centers that miss by a good part of the spacing are not those of the beads that they were taken for.
  if (!(fit.found.residual < 0.15 * lines.front().step().norm())) beads::refuse_motion_of_beads();

  BeadCalibration found = beads::on_detector(fit.found, contents.selection);
  found.reverse_angles = options.reverse_angles != guess.is_reversed;
  if (guess.is_reversed) {
    found.remarks.push_back(format_message(
        "the beads turn against the angles, so the scans of this scanner must be read {} `reverse_angles`",
        found.reverse_angles ? "with" : "without"));
  }
  beads::judge(fit, spacing, found);
  found.remarks.insert(found.remarks.begin(), beads::summary_of(found));
  return found;
}

}  // namespace ctrecon
