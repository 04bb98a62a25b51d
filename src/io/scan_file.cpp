#include "io/scan_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "io/flat_field.hpp"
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
  if (options.values && *options.values != Values::counts) {
    if (!options.open_beam) return *options.values;
    throw InputError(
        fmt::format("--open-beam is for counts; leave out either it or --values {}", name_of(*options.values)));
  }
  if (options.open_beam) {
    if (*options.open_beam > 0 && std::isnormal(static_cast<float>(*options.open_beam))) return Values::counts;
    throw InputError(fmt::format("--open-beam is {}, but must be a positive count", *options.open_beam));
  }
  if (has_images(file, scan_paths::kFlats)) return Values::counts;
  if (!options.values && !frames.layout().is_integer) return Values::line_integrals;
  throw InputError(fmt::format(
      "{} holds {}, but there are no flats in {}; give the counts of a pixel with nothing in the beam with "
      "--open-beam COUNTS, or say what else the frames are with --values",
      frames.dataset().label(), options.values ? "counts" : "integers", scan_paths::kFlats));
}

void read_normalization(const hdf5::Reader& file, const ScanOptions& options, ScanFile& scan) {
  std::vector<Setting>& settings = scan.findings.settings;
  settings.push_back({"values"});
  scan.values = choose_values(file, *scan.frames, options);
  settings.back() = {"values", options.values || options.open_beam ? Origin::flag : Origin::file,
                     name_of(scan.values)};
  if (scan.values != Values::counts) return;

  const auto open_images = [&](const char* setting, const char* name) {
    auto images = std::make_shared<FrameStack>(file, name);
    settings.push_back({setting, Origin::file, static_cast<double>(images->layout().shape[0])});
    return images;
  };
  if (options.open_beam) {
    settings.push_back({"open_beam", Origin::flag, *options.open_beam, "counts"});
  } else {
    scan.flats = open_images("flat_frames", scan_paths::kFlats);
  }
  if (has_images(file, scan_paths::kDarks)) scan.darks = open_images("dark_frames", scan_paths::kDarks);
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

/// A contiguous dataset does not record how far it was written; the rest reads as zeros.
void check_last_frame(const FrameStack& frames, Values values, const NoticeCallback& on_notice) {
  if (!is_blank(frames, frames.layout().shape[0] - 1)) return;
  const std::string finding =
      fmt::format("the last frame of {} is all zeros, as if it was never written; was the scan cut short?",
                  frames.dataset().label());
  if (values != Values::line_integrals) throw InputError(finding);
  if (!is_blank(frames, 0)) notify(on_notice, finding);
}

}  // namespace

ScanFile::ScanFile(const hdf5::Reader& file, const ScanOptions& options)
    : path(file.path()), frames(open_frames(file)), open_beam(options.open_beam) {
  geometry = read_geometry(file, frames->layout().shape, options, findings);
  try {
    read_normalization(file, options, *this);
  } catch (const InputError& error) {
    findings.problems.emplace_back(error.what());
  }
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

Normalization ScanFile::prepare(const NoticeCallback& on_notice) const {
  check_images();
  check_last_frame(*frames, values, on_notice);
  if (values == Values::line_integrals) return {};
  const auto level = static_cast<float>(open_beam.value_or(1));
  if (!has_flat_images()) return {.take_log = true, .gain = 1 / level};

  const Shape& shape = frames->layout().shape;
  const auto image = [&](const FrameStack* stack, float otherwise) {
    return stack != nullptr ? mean_frame(*stack, stack->layout().shape)
                            : std::vector<float>(shape[1] * shape[2], otherwise);
  };
  return flat_field(image(flats.get(), level), image(darks.get(), 0), on_notice);
}

}  // namespace ctrecon
