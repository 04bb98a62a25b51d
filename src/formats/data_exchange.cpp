#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/hdf5_values.hpp"
#include "formats/optional_scalars.hpp"
#include "formats/scan_paths.hpp"
#include "formats/text/geometry_file.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

using scan_paths::kNumbersPerView;

constexpr const char* kDetector = "/measurement/instrument/detector/";

/// Reads a text that must be the name of one of two values of an enumeration.
template <class Choice>
Stored<Choice> stored_choice(const hdf5::Reader& file, const char* name, Choice one, Choice other) {
  const std::string label = fmt::format("{} in {}", name, file.path().string());
  if (!file.has(name)) return {};
  return Stored<Choice>::from(label, [&] {
    const std::string word = plain_word(file.open(name).text());
    if (word == name_of(one) || word == name_of(other)) return word == name_of(one) ? one : other;
    throw InputError(
        fmt::format("{} is '{}', but must be '{}' or '{}'", label, excerpt(word), name_of(one), name_of(other)));
  });
}

Stored<std::vector<View>> stored_vectors(const hdf5::Reader& file, Index views) {
  if (!file.has(scan_paths::kVectors)) return {};
  return Stored<std::vector<View>>::from(fmt::format("{} in {}", scan_paths::kVectors, file.path().string()), [&] {
    const hdf5::Dataset vectors = file.open(scan_paths::kVectors);
    if (vectors.extents() != std::vector{views, kNumbersPerView}) {
      throw InputError(
          fmt::format("{} is {}, but must be {} x {}: for each view the source, the detector's middle, "
                      "the column step and the row step",
                      vectors.label(), vectors.extents_text(), views, kNumbersPerView));
    }
    const bool is_unrolled = vectors.units() == scan_paths::kUnrolledUnits && file.has(scan_paths::kDetectorRadius);
    const double factor = is_unrolled ? 1 : units_factor(vectors.units(), Quantity::length, vectors.label());
    std::vector<double> numbers = vectors.all_numbers();
    check_finite(numbers, vectors.label());
    for (double& number : numbers) number *= factor;
    return views_from_numbers(numbers);
  });
}

Stored<Shifts> stored_shifts(const hdf5::Reader& file, Index views) {
  const std::string name = std::string(scan_paths::kScalars) + "shifts";
  if (!file.has(name)) return {};
  return Stored<Shifts>::from(fmt::format("{} in {}", name, file.path().string()), [&] {
    const hdf5::Dataset table = file.open(name);
    if (table.extents() != std::vector<Index>{views, 2}) {
      throw InputError(
          fmt::format("{} is {}, but must be {} x 2: for each view the shifts of the column and the row",
                      table.label(), table.extents_text(), views));
    }
    const double factor = units_factor(table.units(), Quantity::pixel_index, table.label());
    const std::vector<double> numbers = table.all_numbers();
    check_finite(numbers, table.label());
    Shifts shifts(views);
    for (Index i = 0; i < views; ++i) shifts[i] = {factor * numbers[2 * i], factor * numbers[2 * i + 1]};
    return shifts;
  });
}

/// Returns the pixel size from Data Exchange's measurement group, which is the detector's pitch. For a parallel
/// beam it prefers actual_pixel_size, the size at the sample after the magnification of the optics.
Stored<double> measured_pixel_size(const hdf5::Reader& file, const char* axis, bool parallel) {
  constexpr double kLargestPixel = 20;  // mm
  for (const std::string& name :
       {fmt::format("actual_pixel_size_{}", axis), fmt::format("pixel_size_{}", axis), std::string("pixel_size")}) {
    if (!parallel && name.starts_with("actual")) continue;
    Stored<double> size = stored_number(file, kDetector + name, Quantity::length, "m");
    if (size.value > kLargestPixel) {
      return {std::nullopt, size.source,
              fmt::format("{} is {} mm, so its units must be wrong", size.source, *size.value)};
    }
    if (!size.is_absent()) return size;
  }
  return {};
}

void read_pixel_sizes(const hdf5::Reader& file, bool parallel, StoredScan& scan) {
  for (const auto& [size, axis] : {std::pair{&scan.orbit.pixel_width, "x"}, {&scan.orbit.pixel_height, "y"}}) {
    const Stored<double> measured =
        size->is_absent() ? measured_pixel_size(file, axis, parallel) : Stored<double>();
    if (measured.is_absent()) continue;
    *size = measured;
    if (size == &scan.orbit.pixel_width && measured.value &&
        measured.source.find("/actual_") == std::string::npos) {
      scan.warnings.push_back(format_message(
          "{} is taken as it is; if there is binning or an objective, give `pixel_width`", measured.source));
    }
  }
}

}  // namespace

StoredScan read_data_exchange(const hdf5::Reader& file, const std::string& frames, const ScanOptions& options) {
  const std::string group = frames.substr(0, frames.rfind('/') + 1);
  StoredScan scan{.format = frames.ends_with("/data") && group.find("/exchange") != std::string::npos
                                ? "Data Exchange"
                                : "HDF5",
                  .frames = open_views(file, frames, options),
                  .where_flats_belong = fmt::format("in {}data_white", group)};
  for (const auto& [name, images] :
       {std::pair{group + "data_white", &scan.flats}, {group + "data_dark", &scan.darks}}) {
    // A broken link is an error only where the images are used.
    if (if_readable([&, &name = name] { return file.has_images(name); }) == false) continue;
    *images = [file, name = name, shape = scan.frames->shape()] { return open_images_like(file, name, shape); };
  }
  apply_image_keys(file, group + "image_key", options, scan);
  const auto stated = [&](auto read) { return plain_word(if_readable(read).value_or("")); };
  if (stated([&] { return file.open(frames).units(); }) == "counts") scan.values = Values::counts;
  if (stated([&] { return file.open(frames).text_attribute(scan_paths::kValues).value_or(""); }) ==
      "line-integrals")
    scan.values = Values::line_integrals;

  const auto scalar = [&](const char* name, Quantity quantity) {
    return stored_number(file, std::string(scan_paths::kScalars) + name, quantity);
  };
  using enum Quantity;
  scan.orbit = {scalar("source_to_axis", length),
                scalar("source_to_detector", length),
                scalar("pixel_width", length),
                scalar("pixel_height", length),
                scalar("center_column", pixel_index),
                scalar("center_row", pixel_index),
                scalar("roll", angle),
                stored_angles(file, group + "theta"),
                stored_shifts(file, scan.views ? std::ssize(*scan.views) : scan.frames->shape()[0])};
  for (const OptionalScalar& own : kOptionalScalars) scan.orbit.*own.stored = scalar(own.name, own.quantity);
  scan.orbit.level_angle = scalar("level_angle", angle);
  scan.orbit.detector_shape =
      stored_choice(file, scan_paths::kDetectorShape, DetectorShape::flat, DetectorShape::cylinder);
  scan.detector_radius = stored_number(file, scan_paths::kDetectorRadius, length);
  scan.beam = stored_choice(file, scan_paths::kBeam, Beam::cone, Beam::parallel);
  scan.vectors = stored_vectors(file, scan.frames->shape()[0]);
  if (!options.pixel_width && scan.vectors.is_absent())
    read_pixel_sizes(file, (options.beam ? options.beam : scan.beam.value) == Beam::parallel, scan);
  return scan;
}

}  // namespace ctrecon
