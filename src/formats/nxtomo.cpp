#include <fmt/core.h>

#include <cmath>

#include "base/if_readable.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/hdf5_values.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

class NxtomoReader {
 public:
  NxtomoReader(const hdf5::Reader& file, const std::string& entry) : file_(file), entry_(entry + "/") {}

  StoredScan read(const ScanOptions& options) {
    scan_ = {.format = "NXtomo",
             .frames = open_views(file_, either("instrument/detector/data", "data/data"), options),
             .where_flats_belong = "by its image_key"};
    const std::string keys = either("instrument/detector/image_key", "data/image_key");
    apply_image_keys(file_, keys, options, scan_);
    if (!scan_.views) scan_.warnings.push_back(fmt::format("{} has no {}, so every frame is a view", name(), keys));
    scan_.orbit = {.pixel_width = length("instrument/detector/x_pixel_size"),
                   .pixel_height = length("instrument/detector/y_pixel_size"),
                   .center_column = {},
                   .angles = stored_angles(file_, either("sample/rotation_angle", "data/rotation_angle"))};
    read_distances(options);
    warn_of_unapplied_fields();
    return std::move(scan_);
  }

 private:
  std::string name() const { return file_.path().string(); }

  /// Returns the full path of `first`, or of `second` if only that exists. In a valid file, `second` is a link to
  /// `first`.
  std::string either(const char* first, const char* second) const {
    return entry_ + (!is_reachable(file_, entry_ + first) && is_reachable(file_, entry_ + second) ? second : first);
  }

  /// Reads a length, which must state its units, because NXtomo prescribes none.
  Stored<double> length(const char* path) const {
    return stored_number(file_, entry_ + path, Quantity::length, nullptr, &scan_);
  }

  /// NXtomo measures the distances of both source and detector from the sample, and gives the source's as negative.
  void read_distances(const ScanOptions& options) {
    Stored<double>& source = scan_.orbit.source_to_axis = length("instrument/source/distance");
    if (source.value) source.value = std::abs(*source.value);
    Stored<double>& detector = scan_.orbit.source_to_detector = length("instrument/detector/distance");
    if (detector.value == 0.0) {
      detector = Stored<double>::absent(detector.source + " is 0, as if it was never set");
    } else if (detector.value && (source.value > 0.0 || options.source_to_axis)) {
      *detector.value += options.source_to_axis ? *options.source_to_axis : *source.value;
    } else if (detector.value) {
      detector = Stored<double>::absent(detector.source + " counts from the sample, whose distance is unknown");
    }
    const bool has_source = !source.is_absent() && source.value != 0.0;
    if (has_source || options.beam || options.source_to_axis || options.source_to_detector ||
        !options.geometry.empty())
      return;
    scan_.beam = {Beam::parallel, fmt::format("no {}instrument/source/distance in {}", entry_, name())};
    if (lower_case(stored_text(file_, entry_ + "instrument/source/type")).find("synchrotron") ==
        std::string::npos) {
      scan_.warnings.push_back(
          format_message("{} gives no distance to the source, so the beam is taken to be parallel; for a cone give "
                         "`source_to_axis` and `source_to_detector`",
                         name()));
    }
  }

  /// Returns true if a dataset's value changes from view to view. Flats and darks are not considered.
  bool varies(const std::string& path) const {
    using Numbers = std::vector<double>;
    const Numbers all =
        of_views(if_readable([&] { return file_.open(path).all_numbers(); }).value_or(Numbers()), scan_);
    return std::ranges::any_of(
        all, [&](double value) { return std::abs(value - all.front()) > 1e-4 * std::abs(all.front()); });
  }

  void warn_of_unapplied_fields() {
    const auto warn = [&](const std::string& path, const std::string& finding) {
      scan_.warnings.push_back(fmt::format("{} in {} {}", path, name(), finding));
    };
    for (const char* axis : {"x", "y", "z"}) {
      if (const std::string path = fmt::format("{}sample/{}_translation", entry_, axis); varies(path))
        warn(path, with_option_names(
                       "varies from view to view, which is not applied; `geometry` takes a table of vectors"));
    }
    const std::string detector = entry_ + "instrument/detector/";
    for (const char* member : {"x_rotation_axis_pixel_position", "y_rotation_axis_pixel_position"}) {
      if (is_reachable(file_, detector + member))
        warn(detector + member,
             with_option_names("is not applied, as NXtomo leaves its origin open; use `find_axis`"));
    }
    for (const char* member : {"x_flipped", "y_flipped", "transformations"}) {
      if (is_reachable(file_, detector + member))
        warn(detector + member, with_option_names("is not applied; see `flip_rows` and `flip_columns`"));
    }
  }

  const hdf5::Reader& file_;
  std::string entry_;
  StoredScan scan_;
};

}  // namespace

StoredScan read_nxtomo(const hdf5::Reader& file, const std::string& entry, const ScanOptions& options) {
  return NxtomoReader(file, entry).read(options);
}

}  // namespace ctrecon
