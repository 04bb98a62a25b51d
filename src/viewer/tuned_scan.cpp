#include "viewer/tuned_scan.hpp"

#include <fmt/format.h>

#include "base/if_readable.hpp"
#include "base/voxel_type.hpp"
#include "ctrecon/object_grid.hpp"
#include "options/hounsfield.hpp"
#include "viewer/state_json.hpp"

namespace ctrecon::viewer {
namespace {

Json describe_detector(const ResidentScan& scan) {
  constexpr std::ptrdiff_t kMostDeadPixels = 20000;
  const FrameLayout& layout = scan.layout();
  const auto& [columns, rows] = layout.crop;
  const auto& dead = layout.dead_pixels;
  return {{"columns", layout.raw_shape[2]},
          {"rows", layout.raw_shape[1]},
          {"views", layout.raw_shape[0]},
          {"crop", {columns.begin, columns.end.value_or(0), rows.begin, rows.end.value_or(0)}},
          {"bin", {layout.bin_columns, layout.bin_rows}},
          {"corrected_shape", scan.scan().geometry().shape()},
          {"used_views", layout.used_views},
          {"dropped_views", layout.dropped_views},
          {"dead_pixels", std::vector(dead.begin(), dead.begin() + std::min(std::ssize(dead), kMostDeadPixels))}};
}

}  // namespace

TunedScan::TunedScan(const Setup& setup, ProgressCallback on_progress)
    : on_progress_(std::move(on_progress)),
      check_output_(setup.check_output),
      settings_(setup),
      arguments_(settings_.arguments()),
      resident_(settings_.scan(), arguments_.scan, with_callbacks(arguments_.method)) {
  apply(settings_);
}

FdkOptions TunedScan::with_callbacks(FdkOptions method) const {
  method.on_progress = on_progress_;
  // Only the notices of the start go to the terminal. Later changes can give many notices each second, so the page
  // shows their notices instead.
  method.on_notice = [this](std::string_view notice) {
    if (revision_ == 0) notify({}, std::string(notice));
  };
  return method;
}

void TunedScan::change(const Json& changes) {
  Settings changed = settings_;
  changed.change(changes);
  apply(std::move(changed));
}

void TunedScan::apply(Settings settings) {
  FdkArguments arguments = settings.arguments();
  check_output_(arguments.output);
  follows_settings_ = false;
  resident_.update(arguments.scan, with_callbacks(arguments.method));
  arguments.scan = resident_.scan_options();
  const Geometry& geometry = resident_.geometry();
  GridOptions& box = arguments.volume.grid;
  std::vector<std::string> of_the_box;
  if (std::exchange(arguments.volume.find_size, false)) {
    // The voxels are those of the job, even if the resident scan is binned.
    GridOptions sought = box;
    sought.voxel_size = field_of_view(geometry, box).voxel_size();
    const Grid found = grid_around_object(
        resident_.scan(), sought, [&](std::string_view notice) { of_the_box.emplace_back(notice); }, on_progress_);
    box.size = found.size();
    box.center = found.center();
  }
  const Grid grid = arguments.volume.grid_for(geometry);
  // One voxel makes the scan redo its steps now, and so shows whether FDK takes these settings.
  resident_.reconstruct(grid, {{0, 1}, {0, 1}, {0, 1}});
  settings.adopt(arguments);

  arguments_ = settings.arguments();
  settings_ = std::move(settings);
  follows_settings_ = true;
  grid_ = grid;
  // A tomosynthesis has no field of view.
  surroundings_ = if_readable([&] { return field_of_view(geometry, {.rotation = box.rotation}); }).value_or(grid);
  ++revision_;
  std::vector<std::string> notices = resident_.notices();
  notices.insert(notices.end(), of_the_box.begin(), of_the_box.end());
  state_ = describe(notices);
}

ResidentScan& TunedScan::resident() {
  if (!follows_settings_) resident_.update(arguments_.scan, with_callbacks(arguments_.method));
  follows_settings_ = true;
  return resident_;
}

Json TunedScan::describe(const std::vector<std::string>& notices) const {
  FdkArguments resolved = arguments_;
  const Grid whole_grid = field_of_view(resident_.geometry(), arguments_.volume.grid);
  resolved.volume.grid = {whole_grid.size(), whole_grid.voxel_size(), whole_grid.center(), whole_grid.rotation()};
  const FrameLayout& layout = resident_.layout();
  resolved.volume.slices.end = resolved.volume.slices.end.value_or(whole_grid.size().z());
  resolved.scan.framing.crop = layout.crop;
  IndexRange& views = resolved.scan.framing.views;
  views.end = views.end.value_or(layout.raw_shape[0]);
  FlagTexts in_force = texts_in_record(Json::parse(resident_.record()));
  in_force.merge(resolved.texts(/*with_defaults=*/true));
  const char* const units = reconstruction_units(arguments_.method.hounsfield);
  return {{"kind", "scan"},
          {"name", settings_.scan().string()},
          {"revision", revision_},
          {"units", units},
          {"air", value_of_air(units)},
          {"grid", describe_grid(grid())},
          {"messages", describe_notices(notices)},
          {"surroundings", describe_grid(surroundings())},
          {"volume_bytes", grid().size().prod() * voxel_bytes(arguments_.output.voxels.type)},
          {"binning", resident_.binning()},
          {"devices", fmt::format("{}", fmt::join(resident_.devices(), ", "))},
          {"settings", settings_.texts()},
          {"in_force", in_force},
          {"controls", describe_controls()},
          {"command", settings_.command_line()},
          {"output", settings_.output().empty() ? Json() : Json(settings_.output().string())},
          {"detector", describe_detector(resident_)}};
}

double TunedScan::expected_seconds() {
  FdkOptions method = arguments_.method;
  method.on_notice = drop_notice;
  std::optional<Scan> unbinned;
  if (resident().binning() > 1) {
    // The plan needs only the shape of the job, so nothing is estimated for it.
    ScanOptions plain = arguments_.scan;
    plain.keep_bad_views = true;
    plain.find_axis = plain.corrections.find_rings = plain.find_motion = plain.corrections.automatic = false;
    plain.corrections.metal.reset();
    plain.on_notice = drop_notice;
    plain.on_progress = on_progress_;
    unbinned = open_scan(settings_.scan(), plain);
  }
  return Json::parse(plan(unbinned.value_or(resident_.scan()), grid(), method, {.format = Format::json}))
      .at("expected_seconds");
}

}  // namespace ctrecon::viewer
