#include "scan_flags.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"
#include "flag_values.hpp"

namespace ctrecon::cli {
namespace {

PixelRegion parse_region(const std::string& text) {
  const std::vector<std::string> ranges = split(text, ',');
  if (ranges.size() > 2)
    throw InputError(fmt::format("'{}' must be a range of columns and, after a comma, one of rows", text));
  return {parse_range(ranges[0]), ranges.size() == 2 ? parse_range(ranges[1]) : IndexRange{}};
}

FlagGroup normalization_flags(ScanOptions& options) {
  Corrections& corrections = options.corrections;
  const auto set_open_beam = [&options](const std::string& text) {
    options.corrections.find_open_beam = text == "auto";
    if (text != "auto") options.open_beam = parse_number(text);
  };
  return {
      "Normalization",
      {text_flag("--flats", "FILE", "An image, a folder, a quoted pattern, or FILE.h5[:/path]", options.flats),
       text_flag("--darks", "FILE", "Likewise; both replace the scan's own", options.darks),
       {"--open-beam", "COUNTS|auto", "A pixel's counts with nothing in the beam, in place of flats",
        set_open_beam},
       {"--open-beam-region", "C0:C1[,R0:R1]", "Pixels that the object never covers, to measure it in",
        [&corrections](const std::string& text) { corrections.open_beam_region = parse_region(text); }},
       switch_flag("--drift", "Follow the open beam from view to view", corrections.drift, true),
       switch_flag("--interpolate-flats", "Half of the flats are from before the scan, and half from after",
                   corrections.interpolate_flats, true),
       choice_flag<Values>("--values", "What the frames are (default: counts if there are flats or --open-beam)",
                           options.values,
                           {{"counts", Values::counts},
                            {"transmission", Values::transmission},
                            {"line-integrals", Values::line_integrals}})}};
}

FlagGroup correction_flags(Corrections& corrections) {
  const auto set_polynomial = [&corrections](const std::string& text) {
    for (const std::string& field : split(text, ',')) corrections.beam_hardening.push_back(parse_number(field));
  };
  return {"Corrections (dead pixels, NaN and infinity are always repaired)",
          {number_flag("--outliers", "DEPTH",
                       "Replace pixels whose line integral is this far below their neighbours'; try 0.2",
                       corrections.outliers),
           {"--rings", "PIXELS", "Remove rings up to this wide; try 2",
            [&corrections](const std::string& text) { corrections.rings = parse_whole(text); }},
           {"--beam-hardening", "C1,C2,...", "Turn each line integral p into C1 p + C2 p^2 + ...; try 1,0.1",
            set_polynomial}}};
}

}  // namespace

FlagGroup geometry_flags(std::string title, ScanOptions& options, bool can_calibrate) {
  const auto set_center = [&options, can_calibrate](const std::string& text) {
    if (can_calibrate && (text == "auto" || text == "file")) {
      options.find_axis = text == "auto";
    } else {
      options.center_column = parse_number(text);
    }
  };
  const auto set_pixel_size = [&options](const std::string& text) {
    const std::vector<std::string> fields = split_fields(text, 2, true);
    options.pixel_width = parse_number(fields[0]);
    options.pixel_height = parse_number(fields[1]);
  };
  return {
      std::move(title),
      {choice_flag<Beam>("--beam", "A parallel one has no --sod or --sdd (default: cone)", options.beam,
                         {{"cone", Beam::cone}, {"parallel", Beam::parallel}}),
       number_flag("--sod", "MM", "From the source to the rotation axis", options.source_to_axis),
       number_flag("--sdd", "MM", "From the source to the detector", options.source_to_detector),
       {"--pixel-size", "W[,H]", "The detector's pitch in mm", set_pixel_size},
       {"--center-column", can_calibrate ? "PIXELS|auto|file" : "PIXELS",
        "Where the central ray meets the detector, counted from 0", set_center},
       number_flag("--center-row", "PIXELS", "Likewise; both default to the detector's middle", options.center_row),
       number_flag("--roll", "DEGREES", "Turns the detector's column direction toward +z", options.roll),
       number_flag("--start-angle", "DEGREES", "The angle of the first view", options.start_angle),
       number_flag("--angle-step", "DEGREES", "From one view to the next; signed", options.angle_step),
       number_flag("--arc", "DEGREES", "Views x step, in place of --angle-step; signed", options.arc)}};
}

FlagGroup file_flags(ScanOptions& options) {
  const auto set_lines = [&options](const std::string& text) {
    const std::vector<std::string> ends = split(text, ':');
    if (ends.size() != 2) throw InputError(fmt::format("'{}' must be FIRST:LAST, counted from 1", text));
    options.angle_lines = {ends[0].empty() ? 0 : parse_whole(ends[0]) - 1,
                           ends[1].empty() ? std::nullopt : std::optional(parse_whole(ends[1]))};
  };
  return {"Files",
          {text_flag("--angles", "FILE", "One angle for each view: text, or FILE.h5:/path", options.angles),
           {"--angle-lines", "FIRST:LAST", "Only these lines of that text, counted from 1 and both included",
            set_lines},
           {"--angle-column", "N", "Its column, counted from 1, if that is not plain",
            [&options](const std::string& text) { options.angle_column = parse_whole(text); }},
           choice_flag<std::string>("--angle-units", "Of the angles in any file, whatever it says",
                                    options.angle_units, {{"deg", "deg"}, {"rad", "rad"}}),
           text_flag("--geometry", "FILE", "An ASTRA table of vectors in mm, or an RTK geometry in XML",
                     options.geometry),
           text_flag("--image-keys", "FILE.h5:/path", "For each frame: 0 a view, 1 a flat, 2 a dark, 3 none",
                     options.image_keys),
           switch_flag("--sinograms", "The images are stored as [row, view, column]", options.sinograms, true),
           {"--sub-scan", "N", "Which of a file's several scans, counted from 0",
            [&options](const std::string& text) { options.sub_scan = parse_whole(text, 0); }}}};
}

FlagGroup framing_flags(ScanOptions& options) {
  Framing& framing = options.framing;
  const auto set_bin = [&framing](const std::string& text) {
    const std::vector<std::string> fields = split_fields(text, 2, true);
    framing.bin_columns = parse_whole(fields[0]);
    framing.bin_rows = parse_whole(fields[1]);
  };
  const auto set_views = [&framing](const std::string& text) {
    const std::vector<std::string> fields = split(text, ':');
    framing.views = parse_range(fields.size() == 3 ? text.substr(0, text.rfind(':')) : text);
    if (fields.size() == 3) framing.view_step = parse_whole(fields[2]);
  };
  return {
      "Frames (the geometry describes them after the flips, and before the crop)",
      {switch_flag("--transpose", "Swap rows and columns, so that the axis is upright", framing.transpose, true),
       switch_flag("--flip-rows", "Then make the last row the first", framing.flip_rows, true),
       switch_flag("--flip-columns", "Then make the last column the first", framing.flip_columns, true),
       switch_flag("--reverse-angles", "Negate the angles, for a stage that turns the other way",
                   options.reverse_angles, true),
       {"--crop", "C0:C1[,R0:R1]", "Keep columns C0 up to but not including C1, and such rows",
        [&framing](const std::string& text) { framing.crop = parse_region(text); }},
       {"--bin", "N|COLUMNS,ROWS", "Then join so many pixels into one", set_bin},
       {"--views", "A:B[:STEP]", "Use views A up to but not including B; ::2 is every second", set_views},
       {"--drop-views", "N,N,...", "Leave out these views, counted from 0", [&options](const std::string& text) {
          for (const std::string& field : split(text, ',')) options.dropped_views.push_back(parse_whole(field, 0));
        }}}};
}

std::vector<FlagGroup> scan_flags(ScanOptions& options, bool can_calibrate) {
  return {geometry_flags("Geometry (a flag overrides the file)", options, can_calibrate), file_flags(options),
          framing_flags(options), normalization_flags(options), correction_flags(options.corrections)};
}

Flag scan_argument(std::filesystem::path& path) {
  return text_flag("SCAN", "FILE", "HDF5, FILE.h5:/path, TIFF, a folder of TIFF or PNG, .xtekct, .log or .pca",
                   path,
                   /*required=*/true);
}

}  // namespace ctrecon::cli
