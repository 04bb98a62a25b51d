#include "ctrecon/simulate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "ctrecon/errors.hpp"
#include "geometry/orbits.hpp"
#include "options/exposure.hpp"
#include "options/option_values.hpp"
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
  std::filesystem::path truth;
  VolumeOptions volume;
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

/// Returns the grid of the phantom's volume, if one is to be written. Throws InputError before any file is touched.
std::optional<Grid> grid_of_truth(const SimulateArguments& arguments, const Geometry& geometry) {
  const std::filesystem::path& truth = arguments.truth;
  if (truth.empty()) {
    if (std::ranges::any_of(values_of(arguments.volume), &OptionValue::is_set))
      throw InputError("the flags of a volume are for --truth; add --truth VOLUME");
    return std::nullopt;
  }
  std::error_code ignored;
  for (const std::filesystem::path& other : {arguments.output.path, arguments.phantom}) {
    if (std::filesystem::weakly_canonical(std::filesystem::absolute(truth), ignored) ==
        std::filesystem::weakly_canonical(std::filesystem::absolute(other, ignored), ignored))
      throw InputError("--truth needs a name of its own, apart from the scan and the phantom");
  }
  if (!arguments.output.overwrite && std::filesystem::exists(truth, ignored))
    throw InputError(fmt::format("{} exists; add --overwrite to replace it", truth.string()));
  return arguments.volume.grid_for(geometry);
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
  const std::optional<Grid> grid = grid_of_truth(arguments, geometry);
  Progress progress;
  const SimulateOptions options{exposure_of(arguments.options), progress.on_progress(), progress.on_notice()};
  // A feed or a tilt of 0 is the way to get a plain circle as vectors.
  if ((arguments.geometry.feed || arguments.geometry.axis_tilt) && is_plain_circle(orbit)) {
    simulate_to_file(phantom, geometry, arguments.output, options);
  } else {
    simulate_to_file(phantom, orbit, arguments.output, options);
  }
  progress.print(fmt::format(
      "{} in {}", wrote_scan(arguments.output, geometry, arguments.options.photons ? "counts" : "line integrals"),
      format_duration(progress.seconds())));
  if (!grid) return {};
  Output truth = arguments.output;
  truth.path = arguments.truth;
  write_volume(*grid, voxelize(phantom, *grid, options.on_progress), truth, options.on_notice);
  progress.print(fmt::format("wrote {}: the phantom in {} x {} x {} voxels", truth.path.string(), grid->size().x(),
                             grid->size().y(), grid->size().z()));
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

FlagGroup truth_flags(SimulateArguments& arguments) {
  FlagGroup group{
      "Ground truth (the grid is by default that of fdk)",
      {path_flag("--truth", "VOLUME", "Also write the phantom's mean in each voxel; it must fit in memory",
                 arguments.truth)}};
  OptionList rows = options_of(arguments.volume);
  std::erase_if(rows, [](const Option& row) { return row.keyword == "find_shape"; });
  rows.front().help = "Voxels (default: the field of view)";
  group.add(flags_of(rows));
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
                      options_of(arguments->options), OptionGroup::normalization),
           truth_flags(*arguments)},
          [arguments] { return run(*arguments); },
          /*takes_settings=*/false};
}

}  // namespace ctrecon::cli
