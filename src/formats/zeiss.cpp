// Reads the .txrm scans of Zeiss Xradia microscopes. The signs of the angles, of the center shift and of each
// view's shifts are those of other open readers. None has been confirmed against a volume from Zeiss's own program.

#include "formats/zeiss.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/units.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/image_folder.hpp"
#include "options/messages.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

constexpr const char* kZeissAngles = "ImageInfo/Angles";

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  return lower_case(path.extension().string()) == extension;
}

ZeissFile open_zeiss_file(const std::filesystem::path& path) {
  if (has_extension(path, ".txm") && is_there(path)) {
    throw InputError(fmt::format(
        "{} is a volume that Zeiss's program has reconstructed; name the .txrm file that holds the projections",
        path.string()));
  }
  return ZeissFile(CompoundFile::open(path));
}

/// Returns whether the stage turned from the first image to the last by more than its encoder's noise.
bool stage_turns(const ZeissFile& file) {
  const std::vector<double> angles = file.numbers(kZeissAngles, file.shape()[0]);
  return std::ranges::any_of(angles, [&](double angle) { return std::abs(angle - angles.front()) > 0.1; });
}

/// Reads the orbit of a scan, and adds what is doubtful about it to the scan's warnings.
class ZeissOrbitReader {
 public:
  ZeissOrbitReader(const ZeissFile& file, StoredScan& scan) : file_(file), scan_(scan) {}

  void read(const ScanOptions& options) {
    StoredOrbit& orbit = scan_.orbit;
    scan_.beam = value<Beam>("ImageInfo/XrayGeometry", [&](const char* stream) {
      return file_.integer(stream) == 1 ? Beam::cone : Beam::parallel;
    });
    // The file of a parallel beam holds dummy distances.
    if (scan_.beam.value != Beam::parallel) read_distances();
    orbit.pixel_width = orbit.pixel_height = value<double>("ImageInfo/PixelSize", [&](const char* stream) {
      return finite_numbers(stream, 1).front() / kMicronsPerMillimeter * magnification(options);
    });
    for (const char* const name : {"ReconSettings/CenterShift", "AutoRecon/CenterShift"}) {
      if (!orbit.center_column.is_absent()) break;
      orbit.center_column = value<double>(name, [&](const char* stream) {
        return middle_of(file_.shape()[2]) - finite_numbers(stream, 1).front();
      });
    }
    orbit.angles = value<StoredAngles>(kZeissAngles, [&](const char* stream) {
      StoredAngles angles{file_.numbers(stream, views_), "degrees"};
      for (double& angle : angles.numbers) angle = 0 - angle;
      return angles;
    });
    orbit.shifts = Stored<Shifts>::from(file_.label("Alignment/X-Shifts and Y-Shifts"), [&] { return shifts(); });
  }

 private:
  template <class Value, class Read>
  Stored<Value> value(const char* stream, const Read& read) const {
    if (!file_.has(stream)) return Stored<Value>::absent(fmt::format("{} has no {}", file_.name(), stream));
    return Stored<Value>::from(file_.label(stream), [&] { return read(stream); });
  }

  std::vector<double> finite_numbers(const char* stream, Index count) const {
    std::vector<double> numbers = file_.numbers(stream, count);
    if (std::ssize(numbers) < count) {
      throw InputError(
          fmt::format("{} has {} numbers, but must have {}", file_.label(stream), numbers.size(), count));
    }
    for (const double number : numbers) {
      if (!std::isfinite(number)) throw InputError(fmt::format("{} holds {}", file_.label(stream), number));
    }
    return numbers;
  }

  /// Returns the distance of the first view in mm. The file lists a position for each view, which has a sign.
  double distance(const char* stream) {
    const std::string units = file_.units_of_motor("Source Z");
    const double factor = units_factor(units, Quantity::length, "the motor Source Z in " + file_.name());
    const double first = finite_numbers(stream, 1).front();
    const auto differs = [&](double other) { return std::abs(other - first) > 1e-3 * std::abs(first); };
    if (std::ranges::any_of(file_.numbers(stream, views_), differs)) {
      scan_.warnings.push_back(
          fmt::format("{} changes from view to view, but that of the first view is used", file_.label(stream)));
    }
    return factor * std::abs(first);
  }

  void read_distances() {
    StoredOrbit& orbit = scan_.orbit;
    orbit.source_to_axis =
        value<double>("ImageInfo/StoRADistance", [&](const char* stream) { return distance(stream); });
    orbit.source_to_detector = value<double>("ImageInfo/DtoRADistance", [&](const char* stream) {
      return orbit.source_to_axis.get() + distance(stream);
    });
  }

  /// Returns the factor from the file's pixel size, which is that on the axis, to the detector's pitch. The scanner
  /// derived that size from its own distances, so the options' distances count only where the file has none.
  double magnification(const ScanOptions& options) const {
    if (options.beam.value_or(scan_.beam.value.value_or(Beam::cone)) == Beam::parallel) return 1;
    double to_axis = scan_.orbit.source_to_axis.value.value_or(0);
    double to_detector = scan_.orbit.source_to_detector.value.value_or(0);
    if (!(to_axis > 0 && to_detector > 0)) {
      to_axis = options.source_to_axis.value_or(to_axis);
      to_detector = options.source_to_detector.value_or(to_detector);
    }
    if (to_axis > 0 && to_detector > 0) return to_detector / to_axis;
    throw InputError(
        fmt::format("{} gives the pixel size on the axis, so the pitch needs both distances", file_.name()));
  }

  /// The file says how far to move each image, and the center lies that far the other way.
  Shifts shifts() const {
    Shifts shifts(views_);
    const auto read = [&](const char* stream, double Shift::*member, Index side) {
      if (!file_.has(stream)) return;
      const std::vector<double> moves = finite_numbers(stream, views_);
      for (Index view = 0; view < views_; ++view) {
        if (std::abs(moves[view]) > static_cast<double>(side)) {
          throw InputError(fmt::format("{} moves view {} by {:.6g} pixels, which is more than the detector's {}",
                                       file_.label(stream), view, moves[view], side));
        }
        shifts[view].*member = 0 - moves[view];
      }
    };
    read("Alignment/X-Shifts", &Shift::column, file_.shape()[2]);
    read("Alignment/Y-Shifts", &Shift::row, file_.shape()[1]);
    return shifts;
  }

  const ZeissFile& file_;
  StoredScan& scan_;
  const Index views_ = file_.shape()[0];
};

}  // namespace

bool is_zeiss_name(const std::filesystem::path& path) {
  return has_extension(path, ".txrm") || has_extension(path, ".xrm") || has_extension(path, ".txm");
}

std::optional<std::filesystem::path> zeiss_file_in(const std::filesystem::path& folder) {
  const Folder listing(folder);
  std::vector<std::string> names = listing.others;
  // The scanner saves the images from which it measures the drift as NAME_Drift.txrm.
  std::erase_if(names, [](const std::string& name) {
    return !has_extension(name, ".txrm") || lower_case(name).ends_with("_drift.txrm");
  });
  const auto has_frames = [](const Folder& images) {
    return !is_volume_folder(images.path) && !std::ranges::all_of(series_in(images), may_be_a_preview);
  };
  if (names.empty() || has_frames(listing) || std::ranges::any_of(listing.folders, [&](const std::string& name) {
        return has_frames(Folder::if_readable(folder / name));
      }))
    return std::nullopt;
  if (names.size() == 1) return folder / names.front();
  throw InputError(fmt::format("the folder {} holds several scans: {}; name one of those files", folder.string(),
                               listed(names)));
}

StoredScan read_zeiss_scan(const std::filesystem::path& path, const ScanOptions& options) {
  if (has_extension(path, ".xrm") && is_there(path)) {
    throw InputError(format_message(
        "{} is a single image from a Zeiss scanner, and no scan; name the scan's .txrm file, and if this image is "
        "its reference, give it with `flats`",
        path.string()));
  }
  return read_zeiss_scan(open_zeiss_file(path), options);
}

StoredScan read_zeiss_scan(const ZeissFile& file, const ScanOptions& options) {
  if (options.sub_scan.value_or(0) != 0 || options.sinograms || options.framing.transpose) {
    throw InputError(format_message(
        "{} holds one scan, and describes its images as they are stored; leave out `sub_scan`, `sinograms` and "
        "`transpose`",
        file.name()));
  }
  const char* const mode_stream = "ImageInfo/AcquisitionMode";
  if (const Index mode = file.integer(mode_stream).value_or(0); mode != 0 && !stage_turns(file)) {
    throw InputError(fmt::format(
        "{} is {} and the stage does not turn, so its images are no projections of a scan; name the scan's .txrm",
        file.label(mode_stream), mode));
  }
  const std::optional<double> exposure = file.exposure();
  StoredScan scan{.format = "Zeiss",
                  .frames = file.images(exposure),
                  .where_flats_belong = "in its ReferenceData, so the reference may be an .xrm file of its own",
                  .exposure = exposure,
                  .values = Values::counts,
                  .is_from_vendor = true,
                  .files = {file.name()}};
  if (file.has_references()) scan.flats = [file, exposure] { return file.references(exposure); };
  if (const Index taken = file.shape()[0]; taken < file.planned_images()) {
    scan.warnings.push_back(fmt::format("{} holds only {} of the {} planned views, so the scan was stopped early",
                                        file.name(), taken, file.planned_images()));
  }
  ZeissOrbitReader(file, scan).read(options);
  if (options.geometry.empty()) {
    scan.notices.emplace_back(
        "the signs of Zeiss's angles and shifts are unconfirmed; calibration checks the center column and a cone "
        "beam's direction of rotation, but not the shifts of single views");
  }
  return scan;
}

SharedFrames open_zeiss_frames(const std::filesystem::path& path, Role role, std::optional<double> exposure) {
  const ZeissFile file = open_zeiss_file(path);
  const bool are_flats = role == Role::flats;
  if (!stage_turns(file)) return file.images(are_flats ? exposure : std::nullopt);
  if (are_flats && file.has_references()) return file.references(exposure);
  throw InputError(fmt::format("{} is a scan that holds no {}; name the .xrm file that does", path.string(),
                               are_flats ? "flats" : "darks"));
}

}  // namespace ctrecon
