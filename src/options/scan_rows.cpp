// The rows of the table of options that say how a scan is read and corrected. No row may move; see
// row_shorthand.hpp.

#include "options/parsers.hpp"
#include "options/row_shorthand.hpp"
#include "options/table.hpp"

namespace ctrecon {
namespace {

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

}  // namespace

OptionList options_of(ScanOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::geometry, geometry_rows(options));
  add_rows(table, OptionGroup::movement, movement_rows(options));
  add_rows(table, OptionGroup::normalization, open_beam_rows(options));
  add_rows(table, OptionGroup::files, view_file_rows(options));
  add_rows(table, OptionGroup::frames, frame_rows(options));
  add_rows(table, OptionGroup::files, frame_file_rows(options));
  add_rows(table, OptionGroup::normalization, beam_variation_rows(options.corrections));
  add_rows(table, OptionGroup::corrections, correction_rows(options.corrections));
  return table;
}

}  // namespace ctrecon
