#include "scan/resolve_scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "options/messages.hpp"
#include "scan/preparation.hpp"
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

/// Reduces the frames and the geometry to the views that are selected and not dropped. Afterwards the selection
/// takes every view that is left.
void drop_views(const std::vector<Index>& dropped, ScanContents& scan) {
  const Selection& selection = scan.selection;
  std::vector<bool> is_dropped(selection.oriented[0]);
  for (const Index view : dropped) {
    if (view < 0 || view >= selection.oriented[0])
      throw InputError(
          format_message("`dropped_views` names {}, but the views are 0 to {}", view, selection.oriented[0] - 1));
    is_dropped[view] = true;
  }
  std::vector<Index> kept;
  for (Index i = 0; i < selection.kept_shape()[0]; ++i) {
    if (!is_dropped[selection.stored_view(i)]) kept.push_back(selection.stored_view(i));
  }
  if (kept.empty()) throw InputError(with_option_names("`dropped_views` leaves no view; name fewer"));
  const auto of_kept = [&]<class Item>(const std::vector<Item>& all) {
    std::vector<Item> items(kept.size());
    std::ranges::transform(kept, items.begin(), [&](Index view) { return all[view]; });
    return items;
  };
  if (scan.orbit) scan.orbit->angles = of_kept(scan.orbit->angles);
  if (std::optional<Geometry>& geometry = scan.geometry)
    geometry = Geometry(geometry->rows(), geometry->columns(), of_kept(geometry->views()), geometry->beam());
  scan.frame_files = picked(scan.frame_files, kept);
  Framing framing = selection.framing;
  framing.views = {};
  framing.view_step = 1;
  scan.selection = {framing, scan.frame_files->shape()};
}

}  // namespace

ScanContents resolve_scan(const StoredScan& stored, const ScanOptions& options, ScanFindings& findings) {
  findings = {.warnings = stored.warnings, .files = stored.files};
  const SharedFrames views = views_of(stored);
  const Selection selection(options.framing, views->shape());
  if (!views->info().warning.empty()) findings.warnings.push_back(views->info().warning);
  auto [geometry, orbit] = read_geometry(stored, selection.oriented, options, findings);
  ScanContents scan{.frames = {},
                    .selection = selection,
                    .geometry = std::move(geometry),
                    .orbit = std::move(orbit),
                    .corrections = options.corrections,
                    .host_memory = options.host_memory};
  findings.noting_problems([&] {
    scan.values = read_values(stored, options, findings);
    check_corrections(scan);
  });
  add_recorded_options(options, selection, findings.settings);

  scan.frame_files = scan.watched_frames = refusing_blanks(
      views, scan.values.kind != Values::line_integrals,
      with_option_names("leave it out with `dropped_views={0}|[{0}]`, or if the scan was cut short, with `views`"));
  if (!options.dropped_views.empty()) drop_views(options.dropped_views, scan);
  scan.frames = scan.frame_files;
  if (scan.orbit) scan.orbit = scan.selection.of(*scan.orbit);
  if (scan.geometry) scan.geometry = scan.orbit ? Geometry(*scan.orbit) : scan.selection.of(*scan.geometry);

  scan.given_arc = options.arc;
  const bool has_vendor_orbit = stored.is_from_vendor && scan.orbit;
  scan.axis_is_unconfirmed = has_vendor_orbit && !options.center_column;
  scan.direction_is_unconfirmed =
      has_vendor_orbit && !options.reverse_angles && !options.arc && !options.angle_step;
  return scan;
}

}  // namespace ctrecon
