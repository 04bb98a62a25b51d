#include "scan/resolve_scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "options/messages.hpp"
#include "scan/correction_options.hpp"
#include "scan/scan_geometry.hpp"
#include "scan/scan_record.hpp"
#include "scan/scan_values.hpp"

namespace ctrecon {
namespace {

/// Returns the frames that are views. Some formats keep flats and darks in the same stack.
SharedFrames views_of(const StoredScan& stored) {
  if (!stored.views) return stored.frames;
  if (stored.views->empty())
    throw InputError(
        fmt::format("the image keys mark no frame of {} as a view; name the scan itself", stored.frames->label()));
  return picked(stored.frames, *stored.views);
}

/// Takes the shifts of all views in unbinned pixels, and returns those of the selected views in binned pixels.
Shifts selected_shifts(const Shifts& all, const Selection& selection) {
  Shifts shifts(all.empty() ? 0 : selection.kept_shape()[0]);
  for (Index view = 0; view < std::ssize(shifts); ++view) {
    const Shift& shift = all[selection.stored_view(view)];
    shifts[view] = {shift.column / static_cast<double>(selection.framing.bin_columns),
                    shift.row / static_cast<double>(selection.framing.bin_rows)};
  }
  return shifts;
}

/// Applies the polynomial in a scanner's file, unless an option gives another, asks for an estimate or turns it
/// off.
void adopt_stored_polynomial(const StoredScan& stored, Corrections& corrections, ScanFindings& findings) {
  const std::optional<std::vector<double>>& factors = stored.beam_hardening.value;
  if (!factors || !corrections.beam_hardening.empty() || corrections.find_beam_hardening.has_value()) return;
  corrections.beam_hardening = *factors;
  const std::string text = fmt::format("{}", fmt::join(*factors, ","));
  findings.settings.push_back({"beam_hardening", Origin::file, text, {}, stored.beam_hardening.source});
  findings.notices.push_back(
      format_message("using `beam_hardening={0}|[{0}]` from {1}; `beam_hardening=off|[1]` leaves it out", text,
                     stored.beam_hardening.source));
}

/// Leaves out the views that the user has dropped.
void drop_views(const std::vector<Index>& dropped, ScanContents& scan) {
  const Index count = scan.stored_views->shape()[0];
  std::vector<bool> is_dropped(count);
  for (const Index view : dropped) {
    if (view < 0 || view >= count)
      throw InputError(format_message("`dropped_views` names {}, but the views are 0 to {}", view, count - 1));
    is_dropped[view] = true;
  }
  std::vector<Index> kept;
  for (Index view = 0; view < std::ssize(scan.view_numbers); ++view) {
    if (!is_dropped[scan.view_numbers[view]]) kept.push_back(view);
  }
  if (kept.empty()) throw InputError(with_option_names("`dropped_views` leaves no view; name fewer"));
  keep_views(kept, scan);
}

}  // namespace

void keep_views(const std::vector<Index>& kept, ScanContents& scan) {
  const auto of_kept = [&]<class Item>(const std::vector<Item>& all) {
    std::vector<Item> items(kept.size());
    std::ranges::transform(kept, items.begin(), [&](Index view) { return all[view]; });
    return items;
  };
  if (scan.orbit) scan.orbit->angles = of_kept(scan.orbit->angles);
  if (!scan.shifts.empty()) scan.shifts = of_kept(scan.shifts);
  if (std::optional<Geometry>& geometry = scan.geometry)
    geometry = geometry->with_views(geometry->rows(), geometry->columns(), of_kept(geometry->views()));
  scan.view_numbers = of_kept(scan.view_numbers);
  scan.frames = scan.frame_files = picked(scan.watched_frames, scan.view_numbers);
  Framing framing = scan.selection.framing;
  framing.views = {};
  framing.view_step = 1;
  scan.selection = {framing, scan.frame_files->shape()};
}

ScanContents with_added_shifts(ScanContents scan, const Shifts& of_selected_views_in_binned_pixels) {
  if (scan.orbit) {
    scan.shifts = sum_of(std::move(scan.shifts), of_selected_views_in_binned_pixels);
    scan.geometry = shifted(Geometry(*scan.orbit), scan.shifts);
  } else if (scan.geometry) {
    scan.geometry = shifted(*scan.geometry, of_selected_views_in_binned_pixels);
  }
  return scan;
}

ScanContents resolve_scan(const StoredScan& stored, const ScanOptions& options, ScanFindings& findings) {
  if (options.stack_step || options.find_stack_step) {
    throw InputError(with_option_names(
        "`stack_step` joins several scans into one volume, but only one is given; name them all, or leave it out"));
  }
  if (!options.stacked_scans.empty()) throw InputError("only one scan can be described; name each in turn");
  findings = {.warnings = stored.warnings, .notices = stored.notices, .files = stored.files};
  const SharedFrames views = views_of(stored);
  const Selection selection(options.framing, views->shape());
  if (!views->info().warning.empty()) findings.warnings.push_back(views->info().warning);
  auto [geometry, orbit, shifts, center_of_vectors] = read_geometry(stored, selection.oriented, options, findings);
  ScanContents scan{.frames = {},
                    .selection = selection,
                    .geometry = std::move(geometry),
                    .orbit = std::move(orbit),
                    .shifts = selected_shifts(shifts, selection),
                    .center_of_vectors = center_of_vectors,
                    .corrections = options.corrections,
                    .host_memory = options.host_memory};
  adopt_stored_polynomial(stored, scan.corrections, findings);
  findings.noting_problems([&] {
    scan.values = read_values(stored, options, findings);
    check_corrections(scan);
  });
  if (!options.corrections.paganin && (options.corrections.energy || options.corrections.propagation))
    findings.notices.push_back(with_option_names("`energy` and `propagation` have no effect without `paganin`"));
  add_recorded_options(options, selection, findings.settings);

  scan.stored_views = views;
  scan.frames = scan.frame_files = scan.watched_frames = refusing_blanks(
      views, scan.values.kind != Values::line_integrals,
      with_option_names("leave it out with `dropped_views={0}|[{0}]`, or if the scan was cut short, with `views`"));
  for (Index view = 0; view < selection.kept_shape()[0]; ++view)
    scan.view_numbers.push_back(selection.stored_view(view));
  if (scan.orbit) scan.orbit = scan.selection.of(*scan.orbit);
  if (scan.geometry)
    scan.geometry = scan.orbit ? shifted(Geometry(*scan.orbit), scan.shifts) : scan.selection.of(*scan.geometry);
  if (!options.dropped_views.empty()) drop_views(options.dropped_views, scan);

  scan.given_arc = options.arc;
  const bool has_vendor_orbit = stored.is_from_vendor && scan.orbit;
  scan.axis_is_unconfirmed = has_vendor_orbit && !options.center_column;
  scan.direction_is_unconfirmed =
      !options.reverse_angles &&
      (options.corrections.automatic || (has_vendor_orbit && !options.arc && !options.angle_step));
  return scan;
}

}  // namespace ctrecon
