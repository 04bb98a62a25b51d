#include "formats/scan_writer.hpp"

#include "ctrecon/version.hpp"
#include "files/hdf5/writer.hpp"
#include "formats/optional_scalars.hpp"
#include "formats/scan_paths.hpp"
#include "geometry/beam.hpp"
#include "geometry/orbits.hpp"
#include "options/choices.hpp"

namespace ctrecon {

namespace {

void write_orbit(hdf5::Writer& writer, const CircularOrbit& orbit) {
  writer.numbers(scan_paths::kAngles, orbit.angles, "degrees");
  const std::string group = scan_paths::kScalars;
  if (!is_parallel(orbit.beam)) {
    writer.number(group + "source_to_axis", orbit.source_to_axis, "mm");
    writer.number(group + "source_to_detector", orbit.source_to_detector, "mm");
  }
  writer.number(group + "pixel_width", orbit.pixel_width, "mm");
  writer.number(group + "pixel_height", orbit.pixel_height, "mm");
  if (orbit.center_column) writer.number(group + "center_column", *orbit.center_column);
  if (orbit.center_row) writer.number(group + "center_row", *orbit.center_row);
  if (orbit.roll != 0) writer.number(group + "roll", orbit.roll, "degrees");
  for (const OptionalScalar& scalar : kOptionalScalars) {
    if (orbit.*scalar.value != 0)
      writer.number(group + scalar.name, orbit.*scalar.value, standard_units(scalar.quantity));
  }
  if (orbit.feed != 0) writer.number(group + "level_angle", level_angle_of(orbit), "degrees");
  if (orbit.detector_shape != DetectorShape::flat)
    writer.text(scan_paths::kDetectorShape, std::string(name_of(orbit.detector_shape)));
}

void write_vectors(hdf5::Writer& writer, const Geometry& geometry) {
  const bool is_curved = geometry.detector_radius() > 0;
  writer.table(scan_paths::kVectors, numbers_of(geometry), scan_paths::kNumbersPerView,
               is_curved ? scan_paths::kUnrolledUnits : "mm");
  if (is_curved) writer.number(scan_paths::kDetectorRadius, geometry.detector_radius(), "mm");
}

void write_shifts(hdf5::Writer& writer, const Shifts& shifts) {
  std::vector<double> numbers;
  for (const Shift& shift : shifts) numbers.insert(numbers.end(), {shift.column, shift.row});
  writer.table(std::string(scan_paths::kScalars) + "shifts", numbers, 2, "pixels");
}

}  // namespace

std::vector<double> numbers_of(const Geometry& geometry) {
  std::vector<double> numbers;
  for (const View& view : geometry.views()) {
    for (const Eigen::Vector3d& vector : {view.source, view.detector_middle, view.column_step, view.row_step}) {
      numbers.insert(numbers.end(), vector.begin(), vector.end());
    }
  }
  return numbers;
}

ScanArrays lay_out_scan(const PendingFile& file, const Geometry& geometry,
                        const std::optional<CircularOrbit>& orbit, const ScanImages& images, const Json& record,
                        const Shifts& shifts) {
  const Index views = geometry.shape()[0];
  const Index bytes_per_pixel = views * size_of(images.frames) + images.flats.count * size_of(images.flats.type) +
                                images.darks.count * size_of(images.darks.type);
  hdf5::Writer writer(
      file, bytes_per_pixel * geometry.rows() * geometry.columns() +
                (views * (scan_paths::kNumbersPerView + 1) + 2 * std::ssize(shifts)) * Index{sizeof(double)});
  writer.attribute("/", "program", "ctrecon");
  writer.attribute("/", "program_version", std::string(version()));
  if (!record.is_null()) writer.text("/settings", json_text(record));
  writer.text("/implements", "exchange:geometry");
  if (orbit) write_orbit(writer, *orbit);
  if (orbit && !shifts.empty()) write_shifts(writer, shifts);
  // A program that knows only plain circles finds the rest in the vectors.
  if (!orbit || !shifts.empty() || !is_plain_circle(*orbit)) write_vectors(writer, geometry);
  if (is_parallel(geometry.beam())) writer.text(scan_paths::kBeam, std::string(name_of(geometry.beam())));

  const auto reserve = [&](const char* name, const ScanImages::Stack& stack) {
    return writer.reserve(name, {stack.count, geometry.rows(), geometry.columns()}, stack.type);
  };
  ScanArrays arrays{reserve(scan_paths::kFrames, {views, images.frames})};
  writer.attribute(scan_paths::kFrames, "axes", "theta:y:x");
  if (images.flats.count == 0) writer.attribute(scan_paths::kFrames, scan_paths::kValues, "line-integrals");
  if (images.flats.count > 0) arrays.flats = reserve(scan_paths::kFlats, images.flats);
  if (images.darks.count > 0) arrays.darks = reserve(scan_paths::kDarks, images.darks);
  writer.finish();
  return arrays;
}

}  // namespace ctrecon
