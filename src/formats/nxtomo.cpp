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
  /// `detector` is the group that holds the frames and their keys. It is empty for a true NXtomo entry.
  NxtomoReader(const hdf5::Reader& file, const std::string& entry, const std::string& detector)
      : file_(file),
        entry_(entry + "/"),
        is_nxtomo_(detector.empty()),
        detector_(is_nxtomo_ ? entry_ + "instrument/detector/" : detector + "/") {}

  StoredScan read(const ScanOptions& options) {
    scan_ = {.format = is_nxtomo_ ? "NXtomo" : "NeXus",
             .frames = open_views(file_, either(detector_ + "data", "data/data"), options),
             .where_flats_belong = "by its image_key"};
    const std::string keys = either(detector_ + "image_key", "data/image_key");
    apply_image_keys(file_, keys, options, scan_);
    if (!scan_.views) scan_.warnings.push_back(fmt::format("{} has no {}, so every frame is a view", name(), keys));
    scan_.orbit.angles = stored_angles(file_, either(entry_ + "sample/rotation_angle", "data/rotation_angle"));
    if (!is_nxtomo_ && scan_.orbit.angles.is_absent()) scan_.orbit.angles = angles_of_a_motor();
    read_distances(options);
    scan_.orbit.pixel_width = pixel_size("x_pixel_size", options);
    scan_.orbit.pixel_height = pixel_size("y_pixel_size", options);
    warn_of_unapplied_fields();
    return std::move(scan_);
  }

 private:
  std::string name() const { return file_.path().string(); }

  /// Returns `first`, or the entry's member `second` if only that exists. In a valid file, `second` is a link to
  /// `first`.
  std::string either(const std::string& first, const char* second) const {
    return !is_reachable(file_, first) && is_reachable(file_, entry_ + second) ? entry_ + second : first;
  }

  /// Reads a length, which must state its units, because NXtomo prescribes none.
  Stored<double> length(const std::string& path) const {
    return stored_number(file_, path, Quantity::length, nullptr, &scan_);
  }

  /// Returns the pitch of the detector. The ESRF stores the size of a pixel at the sample too. That includes the
  /// magnification of the optics, which the camera's own pitch leaves out, so it is preferred.
  Stored<double> pixel_size(const char* member, const ScanOptions& options) const {
    Stored<double> at_sample = length(entry_ + "sample/" + member);
    if (at_sample.is_absent() || at_sample.value == 0.0) return length(detector_ + member);
    if ((options.beam ? options.beam : scan_.beam.value) == Beam::parallel) return at_sample;
    const StoredOrbit& orbit = scan_.orbit;
    const std::optional<double> sod = options.source_to_axis ? options.source_to_axis : orbit.source_to_axis.value;
    const std::optional<double> sdd =
        options.source_to_detector ? options.source_to_detector : orbit.source_to_detector.value;
    return Stored<double>::from(at_sample.source, [&] {
      if (sod && sdd && *sod > 0) return at_sample.get() * *sdd / *sod;
      throw InputError(at_sample.source + " is the size at the sample, and gives no pitch without both distances");
    });
  }

  /// Without NXtomo, the angles are stored under the name of their motor. They lie beside the frames, or in the
  /// entry's NXdata group, which has the detector's name.
  Stored<StoredAngles> angles_of_a_motor() const {
    const std::string plot = entry_ + detector_.substr(detector_.rfind('/', detector_.size() - 2) + 1);
    for (const std::string& group : {detector_, plot}) {
      std::vector<std::string> motors;
      for (const std::string& member : file_.members(group)) {
        // A name that ends in _set holds the positions that were asked for, and not those that were reached.
        if (names_an_angle(member) && !member.ends_with("_set") && varies(group + member))
          motors.push_back(group + member);
      }
      if (motors.size() == 1) return stored_angles(file_, motors.front());
      if (motors.size() > 1)
        return Stored<StoredAngles>::absent(
            fmt::format("the angles may be any of {} in {}", listed(motors), name()));
    }
    return Stored<StoredAngles>::absent(fmt::format("{} has no angles in {}", name(), detector_));
  }

  /// NXtomo measures the distances of both source and detector from the sample, and gives the source's as negative.
  void read_distances(const ScanOptions& options) {
    Stored<double>& source = scan_.orbit.source_to_axis = length(entry_ + "instrument/source/distance");
    if (source.value) source.value = std::abs(*source.value);
    Stored<double>& detector = scan_.orbit.source_to_detector = length(detector_ + "distance");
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
    for (const char* member : {"x_rotation_axis_pixel_position", "y_rotation_axis_pixel_position"}) {
      if (is_reachable(file_, detector_ + member))
        warn(detector_ + member,
             with_option_names("is not applied, as NXtomo leaves its origin open; use `find_axis`"));
    }
    for (const char* member : {"x_flipped", "y_flipped", "transformations"}) {
      if (is_reachable(file_, detector_ + member))
        warn(detector_ + member, with_option_names("is not applied; see `flip_rows` and `flip_columns`"));
    }
  }

  const hdf5::Reader& file_;
  std::string entry_;
  bool is_nxtomo_;
  std::string detector_;
  StoredScan scan_;
};

}  // namespace

StoredScan read_nxtomo(const hdf5::Reader& file, const std::string& entry, const ScanOptions& options) {
  return NxtomoReader(file, entry, {}).read(options);
}

StoredScan read_nexus_detector(const hdf5::Reader& file, const std::string& group, const ScanOptions& options) {
  return NxtomoReader(file, group.substr(0, group.find('/', 1)), group).read(options);
}

}  // namespace ctrecon
