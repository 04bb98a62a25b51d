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
      {{"--open-beam", "COUNTS|auto", "A pixel's counts with nothing in the beam, in place of flats",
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

FlagGroup geometry_flags(std::string title, ScanOptions& options, bool* finds_center) {
  const auto set_center = [&options, finds_center](const std::string& text) {
    if (finds_center != nullptr && text == "auto") {
      *finds_center = true;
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
       {"--center-column", finds_center != nullptr ? "PIXELS|auto" : "PIXELS",
        "Where the central ray meets the detector, counted from 0", set_center},
       number_flag("--center-row", "PIXELS", "Likewise; both default to the detector's middle", options.center_row),
       number_flag("--roll", "DEGREES", "Turns the detector's column direction toward +z", options.roll),
       number_flag("--start-angle", "DEGREES", "The angle of the first view", options.start_angle),
       number_flag("--angle-step", "DEGREES", "From one view to the next; signed", options.angle_step),
       number_flag("--arc", "DEGREES", "Views x step, in place of --angle-step; signed", options.arc)}};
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
       {"--views", "A:B[:STEP]", "Use views A up to but not including B; ::2 is every second", set_views}}};
}

std::vector<FlagGroup> scan_flags(ScanOptions& options, bool* finds_center) {
  return {geometry_flags("Geometry (a flag overrides the file)", options, finds_center), framing_flags(options),
          normalization_flags(options), correction_flags(options.corrections)};
}

}  // namespace ctrecon::cli
