// A job's identity is a hash of its stored options in the order of their rows, so that order and the stored names
// are part of the file format. A new row may go anywhere if its rule is kIfSet, but no row may move.

#include "options/table.hpp"

#include <algorithm>

#include "options/hounsfield.hpp"
#include "options/parsers.hpp"

namespace ctrecon {
namespace {

constexpr Effect kNoEffect = Effect::none;
constexpr Effect kResult = Effect::result;
constexpr Effect kCorrection = Effect::correction;
constexpr Effect kEstimate = Effect::estimate;

constexpr Recording kIfSet = Recording::if_set;
constexpr Recording kAlways = Recording::always;
constexpr Recording kResolved = Recording::resolved;

void add(OptionList& table, OptionGroup group, OptionList rows) {
  for (Option& row : rows) {
    row.group = group;
    table.push_back(std::move(row));
  }
}

OptionList geometry_rows(ScanOptions& scan) {
  return {
      {"beam", "--beam", &scan.beam, kResult, kResolved, "",
       "A parallel one has no --sod or --sdd (default: cone)"},
      {"source_to_axis", "--sod", &scan.source_to_axis, kResult, kResolved, "MM",
       "From the source to the rotation axis"},
      {"source_to_detector", "--sdd", &scan.source_to_detector, kResult, kResolved, "MM",
       "From the source to the detector"},
      {"pixel_width", "--pixel-size", &scan.pixel_width, kResult, kResolved, "W[,H]", "The detector's pitch in mm"},
      {"pixel_height", "--pixel-size", &scan.pixel_height, kResult, kResolved},
      {"center_column", "--center-column", &scan.center_column, kResult, kResolved, "PIXELS",
       "Where the central ray meets the detector, counted from 0"},
      Option{"find_axis", "--center-column", &scan.find_axis, kResult, kResolved}.by_words({"auto", "file"}),
      {"center_row", "--center-row", &scan.center_row, kResult, kResolved, "PIXELS",
       "The row of that point; both centers default to the detector's middle"},
      {"roll", "--roll", &scan.roll, kResult, kResolved, "DEGREES",
       "Turns the detector's column direction toward +z"},
      {"start_angle", "--start-angle", &scan.start_angle, kResult, kResolved, "DEGREES",
       "The angle of the first view"},
      {"angle_step", "--angle-step", &scan.angle_step, kResult, kResolved, "DEGREES",
       "From one view to the next; signed"},
      {"arc", "--arc", &scan.arc, kResult, kResolved, "DEGREES", "Views x step, in place of --angle-step; signed"},
      {"feed", "--feed", &scan.feed, kResult, kResolved, "MM", "The rise of a helix in each turn; signed"},
      {"axis_tilt", "--axis-tilt", &scan.axis_tilt, kResult, kResolved, "DEGREES",
       "In a laminography, how steeply the beam climbs through z = 0"},
      {"detector_yaw", "--detector-yaw", &scan.detector_yaw, kResult, kResolved, "DEGREES",
       "Turns the detector's column direction away from the source"},
      {"detector_tilt", "--detector-tilt", &scan.detector_tilt, kResult, kResolved, "DEGREES",
       "Turns its row direction away from the source, after the yaw"},
      {"detector_shape", "--detector-shape", &scan.detector_shape, kResult, kResolved, "",
       "A cylinder curves about the source (default: flat)"}};
}

OptionList movement_rows(ScanOptions& scan) {
  Option motion{"find_motion",
                "--motion",
                &scan.find_motion,
                kEstimate,
                kIfSet,
                "auto|off",
                "Find each view's shift from the scan itself"};
  return {{"shifts", "--shifts", &scan.shifts, kResult, kIfSet, "FILE",
           "For each view, the pixels to add to its center column and center row"},
          std::move(motion).stored_as("motion").parsed_by([&scan](const std::string& text) {
            scan.find_motion = parse_choice(text, {"auto", "off"}) == 0;
          }),
          {"stack_step", "--stack-step", &scan.stack_step, kResult, kIfSet, "MM",
           "How much higher on the object each of several scans lies; signed"},
          Option{"find_stack_step", "--stack-step", &scan.find_stack_step, kEstimate, kIfSet}
              .by_words({"auto"})
              .stored_as("stack_step")};
}

OptionList open_beam_rows(ScanOptions& scan) {
  return {{"flats", "--flats", &scan.flats, kResult, kResolved, "FILE",
           "An image, an .xrm, a folder, a quoted pattern, or FILE.h5[:/path]"},
          {"darks", "--darks", &scan.darks, kResult, kResolved, "FILE", "Likewise; both replace the scan's own"},
          {"open_beam", "--open-beam", &scan.open_beam, kResult, kResolved, "COUNTS",
           "A pixel's counts with nothing in the beam, in place of flats"},
          Option{"find_open_beam", "--open-beam", &scan.corrections.find_open_beam, kResult, kResolved}.by_words(
              {"auto"}),
          {"values", "--values", &scan.values, kResult, kResolved, "",
           "What the frames are (default: counts if there are flats or --open-beam)"}};
}

OptionList view_file_rows(ScanOptions& scan) {
  return {{"angles", "--angles", &scan.angles, kResult, kResolved, "FILE",
           "One angle for each view: text, or FILE.h5:/path"},
          Option{"angle_lines", "--angle-lines", &scan.angle_lines, kResult, kResolved, "FIRST:LAST",
                 "Only these lines of that text, counted from 1 and both included"}
              .parsed_by([&scan](const std::string& text) { scan.angle_lines = parse_lines(text); }),
          {"angle_column", "--angle-column", &scan.angle_column, kResult, kResolved, "N",
           "Its column, counted from 1, if that is not plain"},
          Option{"angle_units", "--angle-units", &scan.angle_units, kResult, kResolved, "deg|rad",
                 "Of the angles in any file, whatever it says"}
              .parsed_by([&scan](const std::string& text) {
                parse_choice(text, {"deg", "rad"});
                scan.angle_units = text;
              }),
          {"geometry", "--geometry", &scan.geometry, kResult, kResolved, "FILE",
           "An ASTRA table of vectors in mm, or an RTK geometry in XML"}};
}

OptionList frame_rows(ScanOptions& scan) {
  Framing& framing = scan.framing;
  return {{"transpose", "--transpose", &framing.transpose, kResult, kIfSet, "",
           "Swap rows and columns, so that the axis is upright"},
          {"flip_rows", "--flip-rows", &framing.flip_rows, kResult, kIfSet, "",
           "Make the last row the first, after any transposition"},
          {"flip_columns", "--flip-columns", &framing.flip_columns, kResult, kIfSet, "",
           "Make the last column the first, after any transposition"},
          {"reverse_angles", "--reverse-angles", &scan.reverse_angles, kResult, kIfSet, "",
           "Negate the angles, for a stage that turns the other way"},
          {"crop", "--crop", &framing.crop, kResult, kIfSet, "C0:C1[,R0:R1]",
           "Keep columns C0 up to but not including C1, and such rows"},
          Option{"bin_columns", "--bin", &framing.bin_columns, kCorrection, kIfSet, "N|COLUMNS,ROWS",
                 "Join so many pixels into one, after the crop"}
              .stored_as("bin"),
          Option{"bin_rows", "--bin", &framing.bin_rows, kCorrection, kIfSet}.stored_as("bin"),
          {"views", "--views", SteppedRange{&framing.views, &framing.view_step}, kResult, kIfSet, "A:B[:STEP]",
           "Use views A up to but not including B; ::2 is every second"},
          Option{"dropped_views", "--drop-views", &scan.dropped_views, kResult, kIfSet, "N,N,...",
                 "Leave out these views, counted from 0"}
              .stored_as("drop_views"),
          {"keep_bad_views", "--keep-bad-views", &scan.keep_bad_views, kResult, kIfSet, "",
           "Do not leave out views that look dark, frozen or blank"}};
}

OptionList frame_file_rows(ScanOptions& scan) {
  return {{"sinograms", "--sinograms", &scan.sinograms, kResult, kIfSet, "",
           "The images are stored as [row, view, column]"},
          Option{"sub_scan", "--sub-scan", &scan.sub_scan, kResult, kIfSet, "N",
                 "Which of a file's several scans, counted from 0"}
              .parsed_by([&scan](const std::string& text) { scan.sub_scan = parse_whole(text, 0); }),
          {"image_keys", "--image-keys", &scan.image_keys, kResult, kIfSet, "FILE.h5:/path",
           "For each frame: 0 a view, 1 a flat, 2 a dark, 3 none"},
          {"raw", "--raw", &scan.raw, kResult, kIfSet, "COLUMNS,ROWS,TYPE[,HEADER_BYTES]",
           "The scan is bare samples, such as uint16, uint16be or float32"}};
}

OptionList beam_variation_rows(Corrections& corrections) {
  return {
      {"interpolate_flats", "--interpolate-flats", &corrections.interpolate_flats, kCorrection, kIfSet, "",
       "Half of the flats are from before the scan, and half from after"},
      // The region only sets the level of the open beam, which the devices apply as they normalize.
      {"open_beam_region", "--open-beam-region", &corrections.open_beam_region, kResult, kIfSet, "C0:C1[,R0:R1]",
       "Pixels that the object never covers, to measure the open beam in"},
      {"drift", "--drift", &corrections.drift, kCorrection, kIfSet, "", "Follow the open beam from view to view"}};
}

OptionList correction_rows(Corrections& corrections) {
  const std::vector<std::string_view> auto_or_off{"auto", "off"};
  return {
      {"auto", "--auto", &corrections.automatic, kEstimate, kIfSet, "",
       "Estimate the axis, the roll, the direction, outliers, rings and beam hardening"},
      {"outliers", "--outliers", &corrections.outliers, kCorrection, kIfSet, "DEPTH",
       "Replace pixels whose line integral is this far below their neighbours'; try 0.2"},
      Option{"find_outliers", "--outliers", &corrections.find_outliers, kEstimate, kIfSet}
          .by_words(auto_or_off)
          .stored_as("outliers"),
      Option{"scatter", "--scatter", &corrections.scatter, kCorrection, kIfSet, "AMOUNT,SIGMA|off",
             "Remove scatter of this amount, which is spread by SIGMA mm on the detector"}
          .parsed_by([&scatter = corrections.scatter](const std::string& text) {
            scatter.clear();
            if (text == "off") return;
            for (const std::string& field : split_fields(text, 2, /*one_for_all=*/false))
              scatter.push_back(parse_number(field));
          }),
      {"rings", "--rings", &corrections.rings, kCorrection, kIfSet, "PIXELS",
       "Remove rings up to this wide; auto also finds wide ones, and those that follow the intensity"},
      Option{"find_rings", "--rings", &corrections.find_rings, kEstimate, kIfSet}
          .by_words(auto_or_off)
          .stored_as("rings"),
      {"paganin", "--paganin", &corrections.paganin, kCorrection, kIfSet, "DELTA_OVER_BETA",
       "Remove phase fringes by Paganin's method; needs --energy"},
      {"energy", "--energy", &corrections.energy, kResult, kIfSet, "KEV", "The beam's mean energy, for --paganin"},
      {"propagation", "--propagation", &corrections.propagation, kResult, kIfSet, "MM",
       "From the sample to the detector, for --paganin in a parallel beam"},
      {"beam_hardening", "--beam-hardening", &corrections.beam_hardening, kCorrection, kIfSet, "C1,C2,...",
       "Turn each line integral p into C1 p + C2 p^2 + ...; auto finds that polynomial"},
      Option{"find_beam_hardening", "--beam-hardening", &corrections.find_beam_hardening, kEstimate, kIfSet}
          .by_words(auto_or_off)
          .stored_as("beam_hardening"),
      {"metal", "--metal", &corrections.metal, kEstimate, kIfSet, "MU",
       "Reduce the streaks around voxels that are denser than this, in 1/mm"},
      Option{"find_metal", "--metal", &corrections.find_metal, kEstimate, kIfSet}
          .by_words(auto_or_off)
          .stored_as("metal")};
}

/// FdkOptions and ProjectorOptions both have these fields.
template <class Options>
void add_device_rows(OptionList& table, Options& options) {
  add(table, OptionGroup::devices,
      {{"precision", "--precision", &options.precision, kResult, kAlways, "",
        "As accurate as texture filtering (default), or float32"},
       devices_option(options.devices),
       host_memory_option(options.host_memory)});
}

Option model_row(Model& model, std::string_view help) {
  return Option{"model", "--projector", &model, kResult, kAlways, "", help}.stored_as("projector");
}

/// The flag is checked as it is parsed, so that a wrong value is refused before the scan is opened.
Option hounsfield_row(std::optional<double>& water) {
  return Option{"hounsfield",
                "--hounsfield",
                &water,
                kResult,
                kIfSet,
                "MU_WATER",
                "Write Hounsfield units, given the attenuation of water in 1/mm"}
      .parsed_by([&water](const std::string& text) { hounsfield_rescaling(water = parse_number(text)); });
}

constexpr std::string_view kModelHelp =
    "Bilinear samples along each ray (default), exact lengths in the voxels,\n"
    "or the overlap of each voxel's shadow with each pixel";

/// A model that is typed is never replaced by another.
std::vector<Option> solver_model_rows(IterateOptions& options) {
  Option model = model_row(options.projector.model,
                           "With auto (default), footprint for pwls and for voxels finer than the\n"
                           "rays' spacing, and otherwise interpolated")
                     .parsed_by([&options](const std::string& text) {
                       options.projector.model = static_cast<Model>(parse_choice(text, names_of_all<Model>()));
                       options.auto_model = false;
                     });
  model.value_name = "interpolated|siddon|footprint";
  return {
      model,
      Option{"auto_model", "--projector", &options.auto_model, kEstimate, kResolved}.by_words({"auto"}).parsed_by(
          [&options](const std::string& /*text*/) {
            options.projector.model = Model::interpolated;
            options.auto_model = true;
          })};
}

}  // namespace

OptionList options_of(ScanOptions& options) {
  OptionList table;
  add(table, OptionGroup::geometry, geometry_rows(options));
  add(table, OptionGroup::movement, movement_rows(options));
  add(table, OptionGroup::normalization, open_beam_rows(options));
  add(table, OptionGroup::files, view_file_rows(options));
  add(table, OptionGroup::frames, frame_rows(options));
  add(table, OptionGroup::files, frame_file_rows(options));
  add(table, OptionGroup::normalization, beam_variation_rows(options.corrections));
  add(table, OptionGroup::corrections, correction_rows(options.corrections));
  return table;
}

OptionList options_of(VolumeOptions& options) {
  GridOptions& grid = options.grid;
  OptionList table;
  add(table, OptionGroup::volume,
      {{"shape", "--size", &grid.size, kResult, kResolved, "N|NX,NY,NZ",
        "Voxels, or auto for the box around the object (default: the field of view)"},
       Option{"find_shape", "--size", &options.find_size, kEstimate, kResolved}.by_words({"auto"}),
       {"voxel_size", "--voxel-size", &grid.voxel_size, kResult, kResolved, "D|DX,DY,DZ",
        "In mm (default: pixel size / magnification)"},
       Option{"center", "--volume-center", &grid.center, kResult, kResolved, "X,Y,Z",
              "In mm (default: on the axis)"}
           .parsed_by(
               [&grid](const std::string& text) { grid.center = parse_vector(text, /*one_for_all=*/false); }),
       Option{"rotation", "--volume-rotation", &grid.rotation, kResult, kResolved, "RX,RY,RZ",
              "Turns the volume about its center, by degrees about x, then y, then z"}
           .parsed_by(
               [&grid](const std::string& text) { grid.rotation = parse_vector(text, /*one_for_all=*/false); }),
       {"slices", "--slices", &options.slices, kResult, kResolved, "A:B",
        "Only slices A up to but not including B of that volume"}});
  return table;
}

OptionList options_of(FdkOptions& options) {
  OptionList table;
  add(table, OptionGroup::method,
      {{"filter", "--filter", &options.filter, kResult, kAlways, "",
        "From the sharpest (default) to the smoothest"},
       {"cutoff", "--cutoff", &options.cutoff, kResult, kAlways, "FRACTION",
        "Of the detector's Nyquist frequency (default: 1)"},
       {"mask", "--mask", &options.mask, kResult, kAlways, "",
        "With fov (default), voxels that some views miss are 0; cylinder cuts by radius alone"},
       {"extend_rows", "--no-extension", &options.extend_rows, kResult, kAlways, "",
        "Do not continue rows that the object overfills"},
       hounsfield_row(options.hounsfield),
       {"limited_angle", "--limited-angle", &options.limited_angle, kResult, kIfSet, "",
        "Take any arc, or a tomosynthesis, with a warning"},
       {"filter_gains", "--filter-gains", &options.filter_gains, kResult, kIfSet, "G0,G1,...",
        "A window of your own: gains at even steps from frequency 0 to Nyquist"}});
  add_device_rows(table, options);
  return table;
}

OptionList options_of(ProjectorOptions& options) {
  OptionList table;
  add(table, OptionGroup::method, {model_row(options.model, kModelHelp)});
  add_device_rows(table, options);
  return table;
}

OptionList options_of(BackprojectOptions& options) {
  OptionList table;
  add(table, OptionGroup::method,
      {model_row(options.projector.model,
                 "Whose adjoint to apply (default: interpolated); unmatched is\n"
                 "voxel-driven and faster, but the adjoint of neither"),
       Option{"unmatched", "--projector", &options.unmatched, kResult, kIfSet}
           .by_words({"unmatched"})
           .stored_as("projector")});
  add_device_rows(table, options.projector);
  return table;
}

OptionList options_of(SolverOptions& options) {
  OptionList table;
  add(table, OptionGroup::method,
      {{"method", "--method", &options.method, kResult, kAlways, "",
        "pwls is recommended, and needs no other flag (default: cgls)"},
       {"iterations", "--iterations", &options.iterations, kResult, kAlways, "N",
        "Default: 100 for sirt and fista-tv, 10 for os-sart, 20 for cgls;\npwls stops by itself"},
       {"non_negative", "--non-negative", &options.non_negative, kResult, kAlways, "",
        "Allow no attenuation below 0; not for cgls"}});
  add(table, OptionGroup::method,
      {{"subsets", "--subsets", &options.subsets, kResult, kIfSet, "N",
        "For os-sart (default: one for every 4 views, at most 32) and pwls"},
       {"tv_weight", "--tv-weight", &options.tv_weight, kResult, kIfSet, "FRACTION",
        "For fista-tv, of the mean attenuation; more is smoother (default: 0.002)"},
       {"smoothness", "--smoothness", &options.smoothness, kResult, kIfSet, "S",
        "For pwls, without a unit; more is smoother (default: chosen from the data)"},
       {"lower_bound", "--lower-bound", &options.lower_bound, kResult, kIfSet, "MU",
        "Allow no attenuation below this, in 1/mm; not for cgls (default: 0 for pwls)"},
       {"upper_bound", "--upper-bound", &options.upper_bound, kResult, kIfSet, "MU",
        "Allow no attenuation above this, in 1/mm; not for cgls"}});
  return table;
}

OptionList options_of(IterateOptions& options) {
  OptionList table;
  add(table, OptionGroup::method, solver_model_rows(options));
  add(table, OptionGroup::method,
      {{"start", "--start", &options.start, kResult, kAlways, "",
        "The volume to begin with (default: auto, which is FDK for pwls and otherwise zero)"},
       {"mask", "--mask", &options.mask, kResult, kAlways, "",
        "With fov, the result is 0 outside the field of view; cylinder cuts by radius alone (default: none)"},
       hounsfield_row(options.hounsfield),
       {"surroundings", "--no-surroundings", &options.surroundings, kResult, kIfSet, "",
        "Take the volume to hold the whole object, and solve for nothing outside it"}});
  add(table, OptionGroup::method, options_of(options.solver));
  add_device_rows(table, options.projector);
  add(table, OptionGroup::resuming,
      {{"checkpoint_seconds", "--checkpoint-seconds", &options.checkpoint_seconds, kNoEffect, kIfSet, "SECONDS",
        "From one checkpoint to the next (default: 60, or more if they are slow)"}});
  return table;
}

OptionList options_of(Output& output) {
  VoxelEncoding& voxels = output.voxels;
  OptionList table;
  add(table, OptionGroup::output,
      {{"overwrite", "--overwrite", &output.overwrite, kNoEffect, kIfSet, "", "Replace an output that exists"},
       sync_option(output.sync),
       strict_option(output.strict)});
  add(table, OptionGroup::volume_file,
      {{"type", "--type", &voxels.type, kResult, kIfSet, "", "Of the voxels (default: float32)"},
       {"window", "--window", WindowField{&voxels}, kResult, kIfSet, "LOW,HIGH|auto",
        "What an integer type's lowest and highest level stand for, as values or\n"
        "as percentiles such as 0.1%,99.9% (default: the least and the greatest value)"},
       {"compress", "--compress", &voxels.compress, kResult, kIfSet, "", "Deflate an HDF5 volume, without loss"},
       {"zarr_version", "--zarr-version", &voxels.zarr_version, kResult, kIfSet, "",
        "Of an OME-Zarr volume (default: 0.4, which more programs read)"},
       {"preview", "--preview", &output.preview, kNoEffect, kIfSet, "FILE.png",
        "Also draw the three slices through the middle; without -o, draw only those"},
       Option{"preview_window", "--preview-window", WindowField{&output.preview_window}, kNoEffect, kIfSet,
              "LOW,HIGH|auto", "The picture's black and white, as values or as percentiles such as 5%,95%"}
           .parsed_by([&output](const std::string& text) {
             parse_window(text, output.preview_window);
             check_picture_window(output.preview_window);
           })});
  add(table, OptionGroup::resuming,
      {{"resume", "--resume", &output.resume, kNoEffect, kIfSet, "",
        "Continue an interrupted run of this job, start one, or find it done"},
       Option{"shard", "--shard", &output.shard, kNoEffect, kIfSet, "I/N|auto",
              "Do only this share; the last to finish writes the volume;\n"
              "I counts from 0, and auto asks Slurm or mpirun"}
           .parsed_by([&output](const std::string& text) {
             output.shard = parse_shard(text);
             output.resume = true;  // A single shard resumes as several do.
           })});
  return table;
}

OptionList options_of(ConvertVolumeOptions& options) {
  OptionList table;
  add(table, OptionGroup::volume,
      {{"region", "--region", &options.region, kResult, kIfSet, "X0:X1,Y0:Y1,Z0:Z1",
        "Keep voxels X0 up to but not including X1, and so along y and z"},
       {"bin", "--bin", &options.bin, kResult, kIfSet, "N", "Then take the mean of each N x N x N voxels"}});
  add(table, OptionGroup::devices, {host_memory_option(options.host_memory)});
  return table;
}

OptionList options_of(PlanOptions& options) {
  OptionList table;
  add(table, OptionGroup::plan,
      {{"machine", "--machine", &options.machine, kNoEffect, kIfSet, "FILE.json",
        "Plan for a machine that 'ctrecon devices --json' described"},
       Option{"format", "--json", &options.format, kNoEffect, kIfSet, "", "Print every part, as JSON"}.parsed_by(
           [&options](const std::string& /*text*/) { options.format = Format::json; })});
  return table;
}

OptionList options_of(SimulationOptions& options) {
  OptionList table;
  add(table, OptionGroup::normalization,
      {{"photons", "--photons", &options.photons, kResult, kIfSet, "N",
        "Write uint16 counts, N a pixel in the open beam (up to 60000)"},
       {"noise", "--no-noise", &options.noise, kResult, kIfSet, "", "Leave out the Poisson noise"},
       Option{"seed", "--seed", &options.seed, kResult, kIfSet, "N", "Of the noise (default: 0)"}.parsed_by(
           [&options](const std::string& text) { options.seed = parse_whole(text, 0); })});
  return table;
}

OptionList options_of(SweepOptions& options) {
  return {Option{"center_columns", "--sweep-range", &options.center_columns, kResult, kIfSet,
                 "[FLAG=]FIRST:LAST[:STEP]",
                 "Those centers (default: nine about the one found), or the values of any numeric\n"
                 "flag, such as roll=-1:1:0.25 or beam-hardening=1,0:0.3:0.05"}
              .parsed_by([&options](const std::string& text) {
                if (text.find('=') != std::string::npos) {
                  options.flag = parse_swept_flag(text);
                } else {
                  options.center_columns = parse_sweep(text);
                }
              })};
}

Option devices_option(std::string& devices) {
  return {"devices",
          "--devices",
          &devices,
          kNoEffect,
          kAlways,
          "LIST",
          "Such as 0:memory=8GiB:sms=32,1,cpu\n(default: CTRECON_DEVICES, else every GPU, else the CPU)"};
}

Option host_memory_option(Index& bytes) {
  return {"host_memory",
          "--host-memory",
          ByteCount{&bytes},
          kNoEffect,
          kAlways,
          "SIZE",
          "Cap on host buffers, such as 8GiB (default: half the memory)"};
}

Option sync_option(bool& sync) {
  return {"sync", "--no-sync", &sync, kNoEffect, kIfSet, "", "Do not wait until the output is on the disk"};
}

Option strict_option(bool& strict) {
  return {"strict", "--strict", &strict, kNoEffect, kIfSet, "", "Fail at any warning, and write no output"};
}

const Option* find_option(std::string_view keyword) {
  using AllOptions = std::tuple<ScanOptions, VolumeOptions, FdkOptions, BackprojectOptions, IterateOptions, Output,
                                ConvertVolumeOptions, PlanOptions, SimulationOptions, SweepOptions>;
  // The rows are never freed, because a thread may still word a message while the process exits.
  static const OptionList& all = *new OptionList(std::apply(
      [](auto&... options) {
        OptionList rows;
        (std::ranges::move(options_of(options), std::back_inserter(rows)), ...);
        return rows;
      },
      *new AllOptions));
  const auto found = std::ranges::find(all, keyword, &Option::keyword);
  return found != all.end() ? &*found : nullptr;
}

}  // namespace ctrecon
