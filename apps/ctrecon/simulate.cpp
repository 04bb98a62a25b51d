#include "ctrecon/simulate.hpp"

#include <fmt/core.h>

#include <memory>

#include "ctrecon/errors.hpp"
#include "geometry/orbits.hpp"
#include "options/parsers.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

constexpr double kDefaultPixelSize = 2;  // mm

struct SimulateArguments {
  Output output;
  std::filesystem::path phantom;
  Index columns = 256;
  Index rows = 256;
  Index views = 360;
  ScanOptions geometry;
  SimulationOptions options;
};

CircularOrbit orbit_of(const SimulateArguments& arguments) {
  const ScanOptions& given = arguments.geometry;
  if (given.angle_step && given.arc) throw InputError("give --angle-step or --arc, not both");
  if (given.beam == Beam::parallel && (given.source_to_axis || given.source_to_detector)) {
    throw InputError("a parallel beam has no source; leave out --sod and --sdd");
  }
  const double arc =
      given.angle_step ? *given.angle_step * static_cast<double>(arguments.views) : given.arc.value_or(360);
  const double pixel_width = given.pixel_width.value_or(kDefaultPixelSize);
  const double detector_width = pixel_width * static_cast<double>(arguments.columns);
  const double source_to_axis =
      given.source_to_axis.value_or(given.source_to_detector.value_or(2 * detector_width) / 2);
  return {.source_to_axis = source_to_axis,
          .source_to_detector = given.source_to_detector.value_or(2 * source_to_axis),
          .rows = arguments.rows,
          .columns = arguments.columns,
          .pixel_width = pixel_width,
          .pixel_height = given.pixel_height.value_or(kDefaultPixelSize),
          .center_column = given.center_column,
          .center_row = given.center_row,
          .roll = given.roll.value_or(0),
          .angles = even_angles(arguments.views, arc, given.start_angle.value_or(0)),
          .beam = given.beam.value_or(Beam::cone),
          .detector_yaw = given.detector_yaw.value_or(0),
          .detector_tilt = given.detector_tilt.value_or(0),
          .detector_shape = given.detector_shape.value_or(DetectorShape::flat),
          .axis_tilt = given.axis_tilt.value_or(0),
          .feed = given.feed.value_or(0)};
}

std::optional<Exposure> exposure_of(const SimulateArguments& arguments) {
  if (arguments.options.photons) {
    return Exposure{*arguments.options.photons, arguments.options.noise,
                    static_cast<std::uint64_t>(arguments.options.seed.value_or(0))};
  }
  if (arguments.options.seed || !arguments.options.noise)
    throw InputError("--seed and --no-noise are for counts; add --photons N");
  return std::nullopt;
}

std::string run(const SimulateArguments& arguments) {
  const CircularOrbit orbit = orbit_of(arguments);
  const Geometry geometry(orbit);
  const bool built_in = arguments.phantom.empty();
  if (std::error_code ignored; std::filesystem::equivalent(arguments.phantom, arguments.output.path, ignored)) {
    throw InputError("the output would destroy the phantom; choose another name for it");
  }
  CircularOrbit upright = orbit;
  upright.axis_tilt = 0;
  const Phantom phantom = built_in ? head_phantom(Geometry(upright)) : read_phantom(arguments.phantom);
  Progress progress;
  const SimulateOptions options{exposure_of(arguments), progress.on_progress()};
  // A feed or a tilt of 0 is the way to get a plain circle as vectors.
  if ((arguments.geometry.feed || arguments.geometry.axis_tilt) && is_plain_circle(orbit)) {
    simulate_to_file(phantom, geometry, arguments.output, options);
  } else {
    simulate_to_file(phantom, orbit, arguments.output, options);
  }
  progress.print(fmt::format(
      "{} in {}", wrote_scan(arguments.output, geometry, arguments.options.photons ? "counts" : "line integrals"),
      format_duration(progress.seconds())));
  return {};
}

FlagGroup scan_size_flags(SimulateArguments& arguments) {
  const auto set_detector = [&arguments](const std::string& text) {
    const std::vector<std::string> fields = split_fields(text, 2, true);
    arguments.columns = parse_whole(fields[0]);
    arguments.rows = parse_whole(fields[1]);
  };
  FlagGroup group{"Scan",
                  {path_flag("--phantom", "FILE.json",
                             "Ellipsoids in mm (default: a head that fills the field of view)", arguments.phantom),
                   {"--detector", "N|COLUMNS,ROWS", "Pixels (default: 256)", set_detector},
                   {"--views", "N", "Evenly spread over the arc (default: 360)",
                    [&arguments](const std::string& text) { arguments.views = parse_whole(text); }}}};
  return group;
}

}  // namespace

Command simulate_command() {
  const auto arguments = std::make_shared<SimulateArguments>();
  return {"simulate",
          "Write the scan of an analytic phantom",
          {"-o scan.h5", "-o noisy.h5 --detector 1024 --views 1440 --photons 20000",
           "-o beads.h5 --phantom data/phantoms/beads.json --center-column 131.5 --roll -0.8",
           "-o helix.h5 --detector 256,64 --arc 1800 --views 900 --feed 48"},
          {output_flags("SCAN", "The HDF5 scan file to write", arguments->output), scan_size_flags(*arguments),
           flag_group("Geometry (default: 2 mm pixels, SOD = the detector's width, SDD = 2 SOD, a full circle)",
                      options_without_calibration(arguments->geometry), OptionGroup::geometry),
           flag_group("Counts (without --photons, the frames are exact float32 line integrals)",
                      options_of(arguments->options), OptionGroup::normalization)},
          [arguments] { return run(*arguments); },
          /*takes_settings=*/false};
}

}  // namespace ctrecon::cli
