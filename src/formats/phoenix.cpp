// Reads the .pca files of Waygate (formerly GE) phoenix scanners. None of the sign conventions here has been
// confirmed by reconstructing images from a real scanner.

#include <fmt/core.h>

#include "formats/vendor_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

Ini::Key geometry(const char* name) { return {"Geometry", name}; }

void warn_of_unapplied_keys(VendorReader& read) {
  read.not_applied(geometry("DetectorRot"), "calibration finds the roll");
  read.not_applied(geometry("Tilt"));
  for (const char* name : {"Rotation", "MirrorX", "MirrorY"}) read.not_applied({"Image", name});
  read.not_applied({"VSensor", "NumTiles"}, "the images must be stitched already", 1);
  read.not_applied({"DetectorShift", "Enable"}, "the images must be shifted back already");
  read.not_applied({"Trajectory", "Active"},
                   with_option_names("give a path that is no circle as vectors, with `geometry`"));
  read.not_applied({"CT", "NoRotation"});
  read.not_applied({"AutoScO", "Active"}, "drift of the object or the focus is not corrected");
}

}  // namespace

VendorFile parse_phoenix(const Ini& ini, const std::string& stem) {
  VendorFile file{.format = "phoenix", .images = {stem, 5, 1}, .sidecars = {".pcp"}};
  VendorReader read(ini, file);
  // Each part of a multiscan has a file of its own, which does not list the others.
  if (const Ini::Key key{"Multiscan", "Active"}; read.is_active(key)) {
    file.warnings.push_back(
        fmt::format("{} marks this as one part of several; the others are not joined to it", ini.label(key)));
  }
  file.shape = {read.count({"CT", "NumberImages"}), read.count({"Image", "DimY"}), read.count({"Image", "DimX"})};

  StoredOrbit& orbit = file.orbit;
  orbit.source_to_axis = read.value(geometry("FOD"));
  orbit.source_to_detector = read.value(geometry("FDD"));
  const auto magnified = [&](double voxel) {
    return voxel * orbit.source_to_detector.get() / orbit.source_to_axis.get();
  };
  orbit.pixel_width = read.value(geometry("VoxelSizeX"), magnified);
  orbit.pixel_height = read.value(geometry("VoxelSizeY"), magnified);
  orbit.center_row = read.value(geometry("cy"));
  orbit.center_column = read.value(geometry("CalibValue"), [&](double offset) {
    return ini.number(geometry("cx")).value_or(middle_of(file.shape[2])) + offset;
  });
  if (orbit.center_column.is_absent()) orbit.center_column = read.value(geometry("cx"));
  const Ini::Key sector{"CT", "RotationSector"};
  orbit.angles = read.angles(sector, [&] {
    return std::pair{0.0, ini.required(sector) / static_cast<double>(file.shape[0])};
  });
  file.open_beam = read.value({"Image", "FreeRay"});
  warn_of_unapplied_keys(read);
  return file;
}

}  // namespace ctrecon
