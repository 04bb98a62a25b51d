// Reads the .log files of Bruker SkyScan scanners. None of the sign conventions here has been confirmed by
// reconstructing images from a real scanner.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "files/text_file.hpp"
#include "formats/vendor_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr Index kMostSubScans = 100;

Ini::Key acquisition(const char* name) { return {"Acquisition", name}; }

/// Returns the sub-scan number NN of a name that ends in ~NN.
std::optional<Index> sub_scan_in(std::string_view name) {
  const std::size_t size = name.size();
  if (size < 3 || name[size - 3] != '~' || !is_digit(name[size - 2]) || !is_digit(name[size - 1]))
    return std::nullopt;
  return 10 * (name[size - 2] - '0') + name[size - 1] - '0';
}

Index count_of_scans(const Ini& ini) {
  const Ini::Key key = acquisition("Number of connected scans");
  return ini.text(key) ? ini.whole(key, 0, kMostSubScans) : 1;
}

/// Returns the sub-scan to read, or nothing if the log describes a single scan. Throws InputError if the user must
/// choose.
std::optional<Index> choose_sub_scan(const Ini& ini, const std::string& prefix, std::optional<Index> asked) {
  const Index count = count_of_scans(ini);
  if (count <= 1 && asked.value_or(0) == 0) return std::nullopt;
  if (asked && *asked < count) return asked;
  if (count <= 1) throw InputError(format_message("{} describes one scan; leave out `sub_scan`", ini.file()));
  std::vector<std::string> names;
  names.reserve(count);
  for (Index i = 0; i < count; ++i)
    names.push_back(fmt::format("{} ({})", i, excerpt(skyscan_sub_scan_name(prefix, i))));
  throw InputError(format_message("{} describes {} connected scans: {}; pick one with `sub_scan=N`", ini.file(),
                                  count, listed(names)));
}

/// Derives the detector's pitch from the pixel size at the axis, which the scanner calibrates and its own
/// reconstruction uses. The camera's pixel size is only the fallback, because on some models the nominal distance
/// to the camera is off by several percent.
void read_pitch(const Ini& ini, VendorReader& read, StoredOrbit& orbit) {
  const Stored<double> of_camera = read.value({"System", "Camera Pixel Size (um)"}, [&](double size) {
    const Ini::Key key = acquisition("Camera binning");
    const std::string binning = lower_case(ini.text(key).value_or(""));
    const std::vector<std::string_view> sides = pieces_of(binning, "x");
    const std::optional<double> factor =
        sides.size() == 2 && sides[0] == sides[1] ? to_number(sides[0]) : std::nullopt;
    if (!factor) throw InputError(fmt::format("{} is '{}', and not such as 2x2", ini.label(key), excerpt(binning)));
    return size / kMicronsPerMillimeter * *factor;
  });
  const Stored<double> at_axis = read.value(acquisition("Image Pixel Size (um)"), [&](double size) {
    return size / kMicronsPerMillimeter * orbit.source_to_detector.get() / orbit.source_to_axis.get();
  });
  orbit.pixel_width = orbit.pixel_height = at_axis.is_absent() ? of_camera : at_axis;
  read.cross_check(at_axis, of_camera);
}

void read_center_row(const VendorReader& read, VendorFile& file) {
  const auto last = static_cast<double>(file.shape[1] - 1);
  Stored<double>& row = file.orbit.center_row;
  row = read.value(acquisition("Optical Axis (line)"), [&](double line) { return last - line; });
  if (row.value && std::abs(*row.value - last / 2) > 0.01 * last + 1) {
    file.warnings.push_back(
        format_message("{} is counted from the last row, which is unconfirmed; if the volume is blurred or sheared "
                       "along z, try `center_row={:.6g}`",
                       row.source, last - *row.value));
  }
}

/// Returns true if Number Of Files includes NAME_arc.tif, which is no view. Logs differ in this, so it is taken to
/// be so if that image is there and the last numbered one is not.
bool counts_the_arc_image(const VendorFile& file, const std::vector<std::string>& images) {
  const auto has = [&](const std::string& ending) {
    return std::ranges::any_of(images,
                               [start = lower_case(file.images.prefix) + ending + "."](const std::string& name) {
                                 return lower_case(name).starts_with(start);
                               });
  };
  return file.shape[0] > 1 && (has("_arc") || has("arc")) &&
         !has(fmt::format("{:0{}}", file.shape[0] - 1, file.images.digits));
}

void warn_of_unapplied_keys(const Ini& ini, VendorReader& read, VendorFile& file) {
  for (const char* name : {"CameraXYRatio", "Camera X/Y Ratio"})
    read.not_applied({"System", name},
                     with_option_names("`pixel_height=W,H|HEIGHT` takes pixels that are not square"), 1);
  read.not_applied(acquisition("Image Rotation"), "calibration finds the roll");
  for (const char* name : {"Image crop origin X", "Image crop origin Y", "Camera Offset"})
    read.not_applied(acquisition(name));
  read.not_applied(acquisition("Number Of Horizontal Offset Positions"), {}, 1);
  read.not_applied({"Reconstruction", "Beam Hardening Correction (%)"}, with_option_names("see `beam_hardening`"));
  read.not_applied({"Reconstruction", "Ring Artifact Correction"}, with_option_names("see `rings`"));
  read.not_applied({"Reconstruction", "Smoothing"}, with_option_names("see `filter`"));
  read.not_applied({"Reconstruction", "CS Static Rotation (deg)"}, with_option_names("see `start_angle`"));
  for (const char* name : {"Scanning Trajectory", "Type Of Scan"}) {
    const std::string path = lower_case(ini.text(acquisition(name)).value_or(""));
    if (path.starts_with("spiral") || path.starts_with("heli"))
      read.not_applied(acquisition(name), with_option_names("give the helix's rise in each turn with `feed`"));
  }
  for (const auto& [name, advice] : {std::pair{"Flat Field Correction", "give flats with `flats`"},
                                     {"Geometrical Correction", "the camera's distortion is not corrected"}}) {
    if (const Ini::Key key = acquisition(name); ini.text(key) && !read.is_active(key))
      file.warnings.push_back(fmt::format("{} is off; {}", ini.label(key), with_option_names(advice)));
  }
}

}  // namespace

bool is_skyscan_log(const Ini& ini) { return !ini.keys("Acquisition").empty(); }

std::string skyscan_sub_scan_name(const std::string& stem, Index sub_scan) {
  return fmt::format("{}~{:02}", stem.substr(0, stem.size() - (sub_scan_in(stem) ? 3 : 0)), sub_scan);
}

ConnectedScans skyscan_connected_scans(const Ini& ini, const std::string& stem) {
  const Index count = count_of_scans(ini);
  if (count <= 1) return {};
  ConnectedScans scans;
  const std::string prefix = ini.text(acquisition("Filename Prefix")).value_or(stem);
  for (Index i = 0; i < count; ++i) scans.names.push_back(skyscan_sub_scan_name(prefix, i));
  for (const char* name : {"Used extra rotation per scan(deg)", "Used extra shift in X per scan(micron)",
                           "Used extra shift in Y per scan(micron)"}) {
    const Ini::Key key{"Reconstruction", name};
    const std::string values = ini.text(key).value_or("");
    if (values.find_first_of("123456789") == std::string::npos) continue;
    scans.warnings.push_back(
        fmt::format("{} is '{}', which is not applied; look at the seams", ini.label(key), excerpt(values)));
  }
  return scans;
}

std::optional<double> skyscan_stage_height(const Ini& ini) {
  for (const char* name : {"Scanning position", "Vertical Object Position (mm)"}) {
    const std::string text = ini.text(acquisition(name)).value_or("");
    const std::vector<std::string_view> words = pieces_of(text, " ");
    if (words.size() == 1 || (words.size() == 2 && words[1] == "mm")) return to_number(words[0]);
  }
  return std::nullopt;
}

VendorFile parse_skyscan(const Ini& ini, const std::string& stem, std::optional<Index> sub_scan,
                         const std::vector<std::string>& images) {
  VendorFile file{.format = "SkyScan", .sidecars = {".csv", "_TS.csv"}};
  VendorReader read(ini, file);
  const std::string prefix = ini.text(acquisition("Filename Prefix")).value_or(stem);
  sub_scan = choose_sub_scan(ini, prefix, sub_scan);
  const Ini::Key digits = acquisition("Filename Index Length");
  file.images = {sub_scan ? skyscan_sub_scan_name(prefix, *sub_scan) : prefix,
                 ini.text(digits) ? ini.whole(digits, 1, 18) : 4, 0};
  file.shape = {read.count(acquisition("Number Of Files")), read.count(acquisition("Number Of Rows")),
                read.count(acquisition("Number Of Columns"))};
  if (counts_the_arc_image(file, images)) --file.shape[0];

  StoredOrbit& orbit = file.orbit;
  orbit.source_to_axis = read.value(acquisition("Object to Source (mm)"));
  orbit.source_to_detector = read.value(acquisition("Camera to Source (mm)"));
  read_pitch(ini, read, orbit);
  read_center_row(read, file);
  const std::string alignment = sub_scan ? fmt::format("Sub-scan post alignment [{}]", *sub_scan) : "Postalignment";
  orbit.center_column =
      read.value({"Reconstruction", alignment}, [&](double shift) { return middle_of(file.shape[2]) + shift; });

  const Ini::Key step_key = acquisition("Rotation Step (deg)");
  const double step = std::abs(read.value(step_key).value.value_or(0));
  const bool last_repeats_first = std::abs(static_cast<double>(file.shape[0] - 1) * step - 360) < step / 4;
  if (last_repeats_first && file.shape[0] > 1) --file.shape[0];
  orbit.angles = read.angles(step_key, [&] {
    const bool clockwise = lower_case(ini.text(acquisition("Rotation Direction")).value_or("")) == "cw";
    return std::pair{ini.number(acquisition("Scanning Start Angle")).value_or(0),
                     ini.required(step_key) * (clockwise ? -1 : 1)};
  });

  file.open_beam = read.value(acquisition("Reference Intensity"));
  if (file.open_beam.is_absent()) {
    file.open_beam = read.value(acquisition("Depth (bits)"), [](double bits) { return std::exp2(bits) - 1; });
    if (file.open_beam.value) {
      file.warnings.push_back(format_message(
          "{} has no Reference Intensity, so the largest count stands for the open beam; try `find_open_beam`",
          ini.file()));
    }
  }
  warn_of_unapplied_keys(ini, read, file);
  return file;
}

}  // namespace ctrecon
