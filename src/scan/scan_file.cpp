#include "scan/scan_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/notice.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

SharedFrames views_of(const StoredScan& stored) {
  if (!stored.views) return stored.frames;
  if (stored.views->empty())
    throw InputError(
        fmt::format("the image keys mark no frame of {} as a view; name the scan itself", stored.frames->label()));
  return picked(stored.frames, *stored.views);
}

/// Takes the selected views but the dropped ones out of the frames and the geometry, and then selects all.
void drop_views(const std::vector<Index>& dropped, ScanFile& scan) {
  const Selection& selection = scan.raw.selection;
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
  auto& [geometry, orbit] = scan.placed;
  if (orbit) orbit->angles = of_kept(orbit->angles);
  if (geometry)
    geometry = Geometry(geometry->rows(), geometry->columns(), of_kept(geometry->views()), geometry->beam());
  scan.views = picked(scan.views, kept);
  Framing framing = selection.framing;
  framing.views = {};
  framing.view_step = 1;
  scan.raw.selection = {framing, scan.views->shape()};
}

Stack stack_of(const SharedFrames& images) { return {images, images ? images->shape()[0] : 0}; }

/// The options that are not at their defaults.
void record_steps(const ScanOptions& options, const Selection& selection, std::vector<Setting>& settings) {
  const auto record = [&](bool used, const char* name, decltype(Setting::value) value = "yes") {
    if (used) settings.push_back({name, Origin::flag, std::move(value)});
  };
  const auto text = [](Range range) { return fmt::format("{}:{}", range.begin, range.end); };
  const auto open_text = [](IndexRange range) {
    return fmt::format("{}:{}", range.begin, range.end ? std::to_string(*range.end) : "");
  };
  const Framing& framing = selection.framing;
  const Box all = whole(selection.oriented);
  record(framing.transpose, "transpose");
  record(framing.flip_rows, "flip_rows");
  record(framing.flip_columns, "flip_columns");
  record(options.reverse_angles, "reverse_angles");
  record(selection.kept.x != all.x || selection.kept.y != all.y, "crop",
         text(selection.kept.x) + "," + text(selection.kept.y));
  record(framing.bin_columns * framing.bin_rows > 1, "bin",
         fmt::format("{},{}", framing.bin_columns, framing.bin_rows));
  record(selection.kept_shape()[0] != all.z.end, "views",
         fmt::format("{}:{}", text(selection.kept.z), framing.view_step));

  record(!options.dropped_views.empty(), "drop_views", fmt::format("{}", fmt::join(options.dropped_views, ",")));
  record(options.sinograms, "sinograms");
  record(options.sub_scan.has_value(), "sub_scan", static_cast<double>(options.sub_scan.value_or(0)));
  record(!options.image_keys.empty(), "image_keys", options.image_keys.string());

  const Corrections& corrections = options.corrections;
  const PixelRegion region = corrections.open_beam_region.value_or(PixelRegion{});
  record(corrections.interpolate_flats, "interpolate_flats");
  record(corrections.open_beam_region.has_value(), "open_beam_region",
         open_text(region.columns) + "," + open_text(region.rows));
  record(corrections.drift, "drift");
  record(corrections.outliers.has_value(), "outliers", corrections.outliers.value_or(0));
  record(corrections.rings.has_value(), "rings", static_cast<double>(corrections.rings.value_or(0)));
  record(!corrections.beam_hardening.empty(), "beam_hardening",
         fmt::format("{}", fmt::join(corrections.beam_hardening, ",")));
}

}  // namespace

ScanFile::ScanFile(const StoredScan& stored, const ScanOptions& options)
    : findings{.warnings = stored.warnings, .files = stored.files},
      views(views_of(stored)),
      raw{.frames = {}, .selection = {options.framing, views->shape()}, .corrections = options.corrections} {
  if (!views->info().warning.empty()) findings.warnings.push_back(views->info().warning);
  placed = read_geometry(stored, raw.selection.oriented, options, findings);
  findings.noting_problems([&] {
    values = read_values(stored, options, findings);
    raw.values = values.values;
    raw.open_beam = values.open_beam;
    raw.flats = stack_of(values.flats);
    raw.darks = stack_of(values.darks);
    raw.check();
  });
  record_steps(options, raw.selection, findings.settings);
  views = watched_ = refusing_blanks(
      views, raw.values != Values::line_integrals,
      with_option_names("leave it out with `dropped_views={0}|[{0}]`, or if the scan was cut short, with `views`"));
  if (!options.dropped_views.empty()) drop_views(options.dropped_views, *this);
  raw.frames = views;
  auto& [geometry, orbit] = placed;
  if (orbit) orbit = raw.selection.of(*orbit);
  if (geometry) geometry = orbit ? Geometry(*orbit) : raw.selection.of(*geometry);
}

std::vector<std::filesystem::path> ScanFile::files() const {
  std::vector<std::filesystem::path> paths = findings.files;
  for (const SharedFrames& stack : {views, values.flats, values.darks}) {
    if (stack) std::ranges::copy(stack->files(), std::back_inserter(paths));
  }
  return paths;
}

void ScanFile::check_images() const {
  const Shape& shape = views->shape();
  for (const SharedFrames& stack : {views, values.flats, values.darks}) {
    if (!stack) continue;
    if (const Shape& own = stack->shape(); own[1] != shape[1] || own[2] != shape[2]) {
      throw InputError(
          fmt::format("{} has images of {} rows x {} columns, but the frames have {} x {}; flats and "
                      "darks must be taken with the same binning and crop",
                      stack->label(), own[1], own[2], shape[1], shape[2]));
    }
    stack->check_complete(stack == views ? raw.selection.kept.z : whole(stack->shape()).z);
  }
}

void ScanFile::check_pixels(const NoticeCallback& on_notice) const {
  // A contiguous dataset does not record how far it was written. Reading from its last frame refuses that early.
  const Index last = raw.selection.stored_view(raw.selection.kept_shape()[0] - 1);
  double sample = 0;  // no type is wider
  views->read({{0, 1}, {0, 1}, {last, last + 1}}, &sample);
  check_plausible(raw, values.is_assumed, views->label(), on_notice);
  watched_->forget_what_was_seen();
}

void ScanFile::warn_of_zeros(const NoticeCallback& on_notice) const {
  const std::vector<Index> frames = watched_->seen_as_zeros();
  if (frames.empty() || !values.is_assumed) return;
  notify(on_notice,
         format_message("warning: {} of the frames, from {} on, were all zeros, as if they were never written; "
                        "leave them out with `views` or `dropped_views`, or confirm with `values=line-integrals`",
                        frames.size(), watched_->name_of(frames.front())));
}

}  // namespace ctrecon
