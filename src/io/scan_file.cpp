#include "io/scan_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "corrections/flat_field.hpp"
#include "ctrecon/errors.hpp"
#include "io/scan_paths.hpp"

namespace ctrecon {
namespace {

const char* name_of(Values values) {
  if (values == Values::counts) return "counts";
  return values == Values::transmission ? "transmission" : "line-integrals";
}

std::shared_ptr<const FrameStack> open_frames(const hdf5::Reader& file) {
  if (!file.has(scan_paths::kFrames)) {
    throw InputError(fmt::format("{} is not a scan file: it has no {}, the frames as [view, row, column]",
                                 file.path().string(), scan_paths::kFrames));
  }
  auto frames = std::make_shared<FrameStack>(file, scan_paths::kFrames);
  if (const hdf5::Dataset& dataset = frames->dataset(); dataset.extents().size() != 3) {
    throw InputError(
        fmt::format("{} is {}, but must be [view, row, column]", dataset.label(), dataset.extents_text()));
  }
  return frames;
}

/// Acquisition programs leave an empty dataset where no flats or darks were taken.
bool has_images(const hdf5::Reader& file, const char* name) {
  if (!file.has(name)) return false;
  const std::vector<Index> extents = file.open(name).extents();
  return extents.empty() || extents.front() > 0;
}

Values choose_values(const hdf5::Reader& file, const FrameStack& frames, const ScanOptions& options) {
  const Corrections& corrections = options.corrections;
  if (options.open_beam && (corrections.find_open_beam || corrections.open_beam_region)) {
    throw InputError(
        "the open beam is both given in counts and to be measured; leave out --open-beam COUNTS or "
        "--open-beam-region");
  }
  if (options.values && *options.values != Values::counts) {
    if (!options.open_beam && !corrections.find_open_beam) return *options.values;
    throw InputError(
        fmt::format("--open-beam is for counts; leave out either it or --values {}", name_of(*options.values)));
  }
  if (corrections.find_open_beam || corrections.open_beam_region) return Values::counts;
  if (options.open_beam) {
    if (*options.open_beam > 0 && std::isnormal(static_cast<float>(*options.open_beam))) return Values::counts;
    throw InputError(fmt::format("--open-beam is {}, but must be a positive count", *options.open_beam));
  }
  if (has_images(file, scan_paths::kFlats)) return Values::counts;
  if (!options.values && !frames.layout().is_integer) return Values::line_integrals;
  throw InputError(fmt::format(
      "{} holds {}, but there are no flats in {}; give the counts of a pixel with nothing in the beam with "
      "--open-beam COUNTS or --open-beam auto, or say what else the frames are with --values",
      frames.dataset().label(), options.values ? "counts" : "integers", scan_paths::kFlats));
}

void read_normalization(const hdf5::Reader& file, const ScanOptions& options, ScanFile& scan) {
  std::vector<Setting>& settings = scan.findings.settings;
  settings.push_back({"values"});
  scan.raw.values = choose_values(file, *scan.frames, options);
  settings.back() = {"values", options.values || options.open_beam ? Origin::flag : Origin::file,
                     name_of(scan.raw.values)};
  if (scan.raw.values != Values::counts) return;

  const auto open_images = [&](const char* setting, const char* name, Stack& stack) {
    auto images = std::make_shared<FrameStack>(file, name);
    stack = {images, images->layout().shape[0]};
    settings.push_back({setting, Origin::file, static_cast<double>(images->layout().shape[0])});
    return images;
  };
  if (options.open_beam) {
    settings.push_back({"open_beam", Origin::flag, *options.open_beam, "counts"});
  } else if (options.corrections.find_open_beam) {
    settings.push_back({"open_beam", Origin::flag, "auto"});
  } else if (has_images(file, scan_paths::kFlats)) {
    scan.flats = open_images("flat_frames", scan_paths::kFlats, scan.raw.flats);
  }
  if (has_images(file, scan_paths::kDarks))
    scan.darks = open_images("dark_frames", scan_paths::kDarks, scan.raw.darks);
}

bool is_blank(const FrameStack& frames, Index view) {
  const Shape& shape = frames.layout().shape;
  return with_sample_type(frames.layout().type, [&](auto zero) {
    return std::ranges::all_of(blocks_to_read(frames, {{0, shape[2]}, {0, shape[1]}, {view, view + 1}}),
                               [&](const Box& block) {
                                 std::vector<decltype(zero)> samples(block.count());
                                 frames.read(block, samples.data());
                                 return std::ranges::all_of(samples, [](auto sample) { return sample == 0; });
                               });
  });
}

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

ScanFile::ScanFile(const hdf5::Reader& file, const ScanOptions& options)
    : path(file.path()),
      frames(open_frames(file)),
      raw{.frames = frames,
          .selection = {options.framing, frames->layout().shape},
          .open_beam = options.open_beam,
          .corrections = options.corrections} {
  geometry = read_geometry(file, raw.selection.oriented, options, findings);
  if (geometry && findings.orbit) findings.orbit = raw.selection.of(*findings.orbit);
  if (geometry) geometry = findings.orbit ? Geometry(*findings.orbit) : raw.selection.of(*geometry);
  try {
    read_normalization(file, options, *this);
    raw.check();
  } catch (const InputError& error) {
    findings.problems.emplace_back(error.what());
  }
  record_steps(options, raw.selection, findings.settings);
}

std::vector<std::filesystem::path> ScanFile::files() const {
  std::vector<std::filesystem::path> paths{path};
  for (const FrameStack* stack : {frames.get(), flats.get(), darks.get()}) {
    if (stack != nullptr) std::ranges::copy(stack->files(), std::back_inserter(paths));
  }
  return paths;
}

void ScanFile::check_images() const {
  const Shape& shape = frames->layout().shape;
  for (const FrameStack* stack : {frames.get(), flats.get(), darks.get()}) {
    if (stack == nullptr) continue;
    if (const Shape& own = stack->layout().shape; own[1] != shape[1] || own[2] != shape[2]) {
      throw InputError(
          fmt::format("{} has images of {} rows x {} columns, but the frames have {} x {}; flats and "
                      "darks must be taken with the same binning and crop",
                      stack->dataset().label(), own[1], own[2], shape[1], shape[2]));
    }
    stack->check_complete();
  }
}

void ScanFile::check_last_frame(const NoticeCallback& on_notice) const {
  const Selection& selection = raw.selection;
  if (!is_blank(*frames, selection.stored_view(selection.kept_shape()[0] - 1))) return;
  const std::string finding =
      fmt::format("the last frame of {} is all zeros, as if it was never written; was the scan cut short?",
                  frames->dataset().label());
  if (raw.values != Values::line_integrals) throw InputError(finding + " --views can leave frames out");
  if (!is_blank(*frames, 0)) notify(on_notice, finding);
}

}  // namespace ctrecon
