// Reads Nikon's .xtekct files. The signs are those of the Core Imaging Library (CIL). Others have confirmed the
// direction and the axis offset on a real scan, but not the roll or the detector's offsets.

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "files/unit_names.hpp"
#include "formats/vendor_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

Ini::Key key(const char* name) { return {"XTekCT", name}; }

void read_axis(const Ini& ini, VendorReader& read, double mm, VendorFile& file) {
  StoredOrbit& orbit = file.orbit;
  const auto or_zero = [&](const char* name) { return ini.number(key(name)).value_or(0); };
  // Converts the offset of the rotation axis on the detector, in the file's units, to the center column.
  const auto column = [&](double offset) {
    return middle_of(file.shape[2]) + (offset - or_zero("DetectorOffsetX")) * mm / orbit.pixel_width.get();
  };
  const bool has_old_keys =
      read.is_active(key("CentreOfRotationTop")) || read.is_active(key("CentreOfRotationBottom"));
  const bool has_new_keys = read.is_active(key("ObjectOffsetX")) || read.is_active(key("ObjectRoll"));
  if (has_old_keys && !has_new_keys) {
    orbit.center_column = read.value(key("CentreOfRotationTop"), [&](double top) {
      return column((top + or_zero("CentreOfRotationBottom")) / 2);
    });
    orbit.roll = read.value(key("CentreOfRotationTop"), [&](double top) {
      const double height = static_cast<double>(file.shape[1]) * orbit.pixel_height.get();
      return degrees(std::atan2((or_zero("CentreOfRotationBottom") - top) * mm, height));
    });
  } else {
    for (const char* name : {"CentreOfRotationTop", "CentreOfRotationBottom"})
      read.not_applied(key(name), "ObjectOffsetX and ObjectRoll take its place");
    orbit.center_column = read.value(key("ObjectOffsetX"), [&](double offset) {
      return column(offset * orbit.source_to_detector.get() / orbit.source_to_axis.get());
    });
    orbit.roll = read.value(key("ObjectRoll"));
  }
  if (orbit.center_column.is_absent())
    orbit.center_column = read.value(key("DetectorOffsetX"), [&](double /*offset*/) { return column(0); });
  orbit.center_row = read.value(key("DetectorOffsetY"), [&](double offset) {
    return middle_of(file.shape[1]) + offset * mm / orbit.pixel_height.get();
  });
}

/// Returns the factors of p, p^2 and so on in Scale * (CoefX0 + CoefX1 p + ... + CoefX4 p^4), which is how the CCPi
/// reconstruction library applies these keys to the line integrals p. Returns none if a key holds no number, or if
/// the polynomial is not one that Corrections::beam_hardening can give.
std::vector<double> polynomial_of(const VendorReader& read) {
  const auto number = [&](const char* name, double neutral) {
    const Stored<double> stored = read.value(key(name));
    return stored.value.value_or(stored.is_absent() ? neutral : NAN);
  };
  std::vector<double> factors{number("CoefX1", 1), number("CoefX2", 0), number("CoefX3", 0), number("CoefX4", 0)};
  // Rounding keeps the last bits of a product, as in 1.32 * 0.75, out of the notice and the record.
  for (double& factor : factors) factor = std::round(factor * number("Scale", 1) * 1e12) / 1e12;
  if (number("CoefX0", 0) != 0 || !(factors[0] > 0) ||
      !std::ranges::all_of(factors, [](double factor) { return std::abs(factor) < 1e6; }))
    return {};
  while (factors.back() == 0) factors.pop_back();
  return factors;
}

void read_beam_hardening(const Ini& ini, VendorReader& read, VendorFile& file) {
  const std::string advice = with_option_names("see `beam_hardening`");
  // How a look-up table combines with the polynomial is not known, so a file with one gets neither.
  const Ini::Key table = key("BeamHardeningLUTFile");
  read.not_applied(table, advice);
  const std::vector<double> factors = read.is_active(table) ? std::vector<double>() : polynomial_of(read);
  if (factors.empty()) {
    for (const char* name : {"CoefX0", "CoefX2", "CoefX3", "CoefX4"}) read.not_applied(key(name), advice);
    for (const char* name : {"CoefX1", "Scale"}) read.not_applied(key(name), advice, 1);
  } else if (factors != std::vector{1.0}) {
    file.beam_hardening = {factors, "CoefX1 to CoefX4 and Scale in " + ini.file()};
  }
}

void warn_of_unapplied_keys(const Ini& ini, VendorReader& read) {
  read.not_applied(key("MedianFilterKernelSize"), with_option_names("see `outliers`"), 1);
  read.not_applied(key("ObjectTilt"), with_option_names("give it with `axis_tilt`, and try both signs"));
  read.not_applied(key("Normalisation"), {}, 1);
  for (const char* name : {"Scattering", "RegionStartX", "RegionStartY", "ImportConversion"})
    read.not_applied(key(name));
  for (const char* name : {"OffsetX", "OffsetY", "OffsetZ"})
    read.not_applied(key(name), with_option_names("see `center`"));
  for (const char* name : {"Shuttling", "AngleFile_Use"}) read.not_applied({"CTPro", name});

  // Newer versions of the format add keys. Warn of any unknown key whose name suggests that it affects the
  // geometry.
  constexpr std::array kKnown = {"detectoroffsetx", "detectoroffsety", "objectoffsetx", "objectroll",
                                 "objecttilt",      "offsetx",         "offsety",       "offsetz"};
  constexpr std::array kParts = {"offset", "tilt", "roll", "skew", "slant", "shift", "heli", "pitch", "flip"};
  for (const Ini::Key& other : ini.keys("XTekCT")) {
    const std::string name = plain_word(other.name);
    const auto is_in_name = [&](const char* part) { return name.find(part) != std::string::npos; };
    if (std::ranges::count(kKnown, name) == 0 && !name.starts_with("automatic") &&
        std::ranges::any_of(kParts, is_in_name))
      read.not_applied(other);
  }
}

}  // namespace

VendorFile parse_nikon(const Ini& ini, const std::string& stem) {
  VendorFile file{.format = "Nikon",
                  .sidecars = {".ang", "_ctdata.txt"},
                  .sidecar_advice = ", with `reverse_angles` if they count as AngularStep does"};
  VendorReader read(ini, file);
  file.shape = {read.count(key("Projections")), read.count(key("DetectorPixelsY")),
                read.count(key("DetectorPixelsX"))};
  const std::string name = ini.text(key("InputName")).value_or(ini.text(key("Name")).value_or(stem));
  const bool has_separator = std::ranges::any_of(
      ini.keys("XTekCT"), [](const Ini::Key& own) { return plain_word(own.name) == "inputseparator"; });
  file.images = {name + ini.text(key("InputSeparator")).value_or(has_separator ? "" : "_"),
                 ini.text(key("InputDigits")) ? ini.whole(key("InputDigits"), 1, 18) : 4, 1,
                 ini.text(key("InputFolderName")).value_or("")};

  const double mm = units_factor(ini.text(key("Units")).value_or(""), Quantity::length, ini.file());
  StoredOrbit& orbit = file.orbit;
  orbit.source_to_axis = read.value(key("SrcToObject"), mm);
  orbit.source_to_detector = read.value(key("SrcToDetector"), mm);
  orbit.pixel_width = read.value(key("DetectorPixelSizeX"), mm);
  orbit.pixel_height = read.value(key("DetectorPixelSizeY"), mm);
  orbit.angles = read.angles(key("AngularStep"), [&] {
    // Nikon counts angles the other way round. Subtracting from 0 avoids a negative zero.
    return std::pair{0 - ini.number(key("InitialAngle")).value_or(0), -ini.required(key("AngularStep"))};
  });
  read_axis(ini, read, mm, file);
  file.open_beam = read.value(key("WhiteLevel"));

  read.cross_check(orbit.pixel_width, read.value(key("VoxelSizeX"), [&](double voxel) {
    return voxel * mm * orbit.source_to_detector.get() / orbit.source_to_axis.get();
  }));
  for (const auto& [region, pixels] :
       {std::pair{"RegionPixelsX", file.shape[2]}, {"RegionPixelsY", file.shape[1]}}) {
    if (read.value(key(region)).value.value_or(kMaxSide) < static_cast<double>(pixels))
      read.not_applied(key(region), with_option_names("see `crop`"));
  }
  read_beam_hardening(ini, read, file);
  warn_of_unapplied_keys(ini, read);
  return file;
}

}  // namespace ctrecon
