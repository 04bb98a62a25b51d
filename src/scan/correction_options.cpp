#include "scan/correction_options.hpp"

#include <Eigen/Geometry>
#include <numbers>

#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Throws InputError if an option is set, but not above 0 and at most `most`. NaN is refused too.
void check_positive(const char* keyword, std::optional<double> value, double most, const char* advice) {
  if (!value || (*value > 0 && *value <= most)) return;
  throw InputError(fmt::format("{} is {}, but must be above 0 and at most {}; {}", option_name(keyword), *value,
                               most, with_option_names(advice)));
}

void check_given_or_found(const char* keyword, bool is_given, std::optional<bool> is_found) {
  if (is_given && is_found == true)
    throw InputError(
        fmt::format("{} is both given and to be estimated; leave out one of the two", option_name(keyword)));
}

void check_polynomial(const std::vector<double>& polynomial) {
  if (polynomial.empty() ||
      (polynomial[0] > 0 && std::ranges::all_of(polynomial, [](double c) { return std::abs(c) < 1e6; })))
    return;
  throw InputError(
      with_option_names("`beam_hardening` lists the factors of p, p^2 and so on; the first must be positive and "
                        "all below 1e6, as in 1,0.1"));
}

void check_scatter(const ScanContents& scan) {
  const std::vector<double>& scatter = scan.corrections.scatter;
  if (scatter.empty()) return;
  if (scatter.size() != 2 || !(scatter[0] > 0 && scatter[0] <= 5 && scatter[1] > 0)) {
    throw InputError(with_option_names(
        "`scatter` takes two numbers, an amount above 0 and at most 5, and a positive width in mm "
        "on the detector, as in 0.1,40"));
  }
  if (!scan.geometry) return;
  const View& view = scan.geometry->views().front();
  for (const double pixel : {view.column_step.norm(), view.row_step.norm()}) {
    if (const double pixels = scatter[1] / pixel; pixels < 0.1 || pixels > 1e5) {
      throw InputError(format_message(
          "the width in `scatter` is {:.3g} pixels, but must be 0.1 to 100000; give it in mm on the detector",
          pixels));
    }
  }
}

void check_paganin(const ScanContents& scan) {
  constexpr double kLongestLength = 128;
  const Corrections& options = scan.corrections;
  check_positive("paganin", options.paganin, 1e6, "it is delta / beta, such as 500");
  check_positive("energy", options.energy, 1000, "give it in keV");
  check_positive("propagation", options.propagation, 1e6, "give it in mm");
  if (!options.paganin) return;
  if (!options.energy)
    throw InputError(with_option_names("`paganin` needs the beam's mean energy; add `energy=KEV`"));
  if (!scan.geometry) return;
  const PhaseLengths lengths = phase_lengths(options, *scan.geometry);
  const Framing& framing = scan.selection.framing;
  const double longest = std::max(lengths.in_columns / static_cast<double>(framing.bin_columns),
                                  lengths.in_rows / static_cast<double>(framing.bin_rows));
  if (longest <= kLongestLength) return;
  throw InputError(format_message(
      "Paganin's filter would blur over {:.4g} pixels, but may over {}; check `paganin`, `energy` in keV and the "
      "lengths in mm, or join pixels with `bin_columns`",
      longest, kLongestLength));
}

}  // namespace

Box open_beam_box(const ScanContents& scan) {
  const PixelRegion& region = scan.corrections.open_beam_region.value();
  const Shape& shape = scan.selection.oriented;
  return {within(region.columns, shape[2], with_option_names("`open_beam_region`, in columns,")),
          within(region.rows, shape[1], with_option_names("`open_beam_region`, in rows,")),
          {0, 1}};
}

void check_corrections(const ScanContents& scan) {
  const Corrections& options = scan.corrections;
  const Index flats = scan.values.flats ? scan.values.flats->shape()[0] : 0;
  if (options.interpolate_flats && (flats < 2 || flats % 2 != 0)) {
    throw InputError(format_message(
        "`interpolate_flats` needs as many flats from before the scan as from after it, but {} are in use", flats));
  }
  if (options.open_beam_region) open_beam_box(scan);
  if (options.outliers && !(*options.outliers > 0))
    throw InputError(format_message("`outliers` is {}, but must be above 0; try 0.2", *options.outliers));
  if (options.rings && (*options.rings < 1 || *options.rings > 64))
    throw InputError(format_message("`rings` is {}, but must be 1 to 64 pixels; try 2", *options.rings));
  check_polynomial(options.beam_hardening);
  check_scatter(scan);
  check_paganin(scan);
  check_positive("metal", options.metal, 1e4, "give an attenuation in 1/mm, or use `find_metal`");
  check_given_or_found("outliers", options.outliers.has_value(), options.find_outliers);
  check_given_or_found("rings", options.rings.has_value(), options.find_rings);
  check_given_or_found("beam_hardening", !options.beam_hardening.empty(), options.find_beam_hardening);
  check_given_or_found("metal", options.metal.has_value(), options.find_metal);
}

WantedEstimates::WantedEstimates(const Corrections& options)
    : outliers(options.find_outliers.value_or(options.automatic && !options.outliers)),
      rings(options.find_rings.value_or(options.automatic && !options.rings)),
      beam_hardening(options.find_beam_hardening.value_or(options.automatic && options.beam_hardening.empty())),
      metal(options.find_metal || options.metal) {}

PhaseLengths phase_lengths(const Corrections& options, const Geometry& geometry) {
  constexpr double kMillimetersTimesKev = 1.23984e-6;
  double magnification = 1;
  double distance = options.propagation.value_or(0);
  if (is_parallel(geometry.beam()) != options.propagation.has_value()) {
    throw InputError(with_option_names(
        options.propagation
            ? "`propagation` is for a parallel beam, as a cone beam's geometry gives that distance; leave it out"
            : "`paganin` needs the distance from the sample to the detector in a parallel beam; add "
              "`propagation=MM`"));
  }
  if (!is_parallel(geometry.beam())) {
    // By the Fresnel scaling theorem, a cone beam acts as a parallel beam with its lengths divided by the
    // magnification.
    double to_axis = 0;
    double to_detector = 0;
    for (const View& view : geometry.views()) {
      const Eigen::Vector3d normal = view.column_step.cross(view.row_step).normalized();
      to_axis += std::abs(normal.dot(view.source));
      to_detector += std::abs(normal.dot(view.detector_middle - view.source));
    }
    magnification = to_detector / to_axis;
    if (!(magnification > 1 + 1e-9)) {
      throw InputError(
          with_option_names("`paganin` needs the detector's true place behind the axis; check `source_to_axis` and "
                            "`source_to_detector`"));
    }
    distance = (to_detector - to_axis) / static_cast<double>(geometry.views().size()) / magnification;
  }
  const double wavelength = kMillimetersTimesKev / options.energy.value();
  const double on_detector =
      magnification * std::sqrt(wavelength * distance * options.paganin.value() / (4 * std::numbers::pi));
  const View& view = geometry.views().front();
  return {on_detector / view.column_step.norm(), on_detector / view.row_step.norm()};
}

}  // namespace ctrecon
