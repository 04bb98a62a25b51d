#include "shared_flags.hpp"

#include "flag_values.hpp"

namespace ctrecon::cli {
namespace {

Eigen::Vector3d parse_vector(const std::string& text, bool one_for_all) {
  const std::vector<std::string> fields = split_fields(text, 3, one_for_all);
  return {parse_number(fields[0]), parse_number(fields[1]), parse_number(fields[2])};
}

FlagGroup fdk_flags(FdkOptions& options) {
  return {"Reconstruction",
          {choice_flag<Filter>("--filter", "From the sharpest (default) to the smoothest", options.filter,
                               {{"ram-lak", Filter::ram_lak},
                                {"shepp-logan", Filter::shepp_logan},
                                {"cosine", Filter::cosine},
                                {"hamming", Filter::hamming},
                                {"hann", Filter::hann}}),
           number_flag("--cutoff", "FRACTION", "Of the detector's Nyquist frequency (default: 1)", options.cutoff),
           choice_flag<Mask>("--mask", "With fov (default), voxels outside the field of view are 0", options.mask,
                             {{"fov", Mask::fov}, {"none", Mask::none}})}};
}

FlagGroup volume_flags(GridOptions& grid) {
  const auto set_size = [&grid](const std::string& text) {
    const std::vector<std::string> fields = split_fields(text, 3, true);
    grid.size = GridSize(parse_whole(fields[0]), parse_whole(fields[1]), parse_whole(fields[2]));
  };
  return {"Volume",
          {{"--size", "N|NX,NY,NZ", "Voxels (default: enough for the field of view)", set_size},
           {"--voxel-size", "D|DX,DY,DZ", "In mm (default: pixel size / magnification)",
            [&grid](const std::string& text) { grid.voxel_size = parse_vector(text, true); }},
           {"--volume-center", "X,Y,Z", "In mm (default: on the axis)",
            [&grid](const std::string& text) { grid.center = parse_vector(text, false); }}}};
}

}  // namespace

FlagGroup device_flags(Precision& precision, std::string& devices, Index& host_memory) {
  return {"Devices",
          {choice_flag<Precision>("--precision", "Hardware texture filtering (default), or float32", precision,
                                  {{"fast", Precision::fast}, {"exact", Precision::exact}}),
           text_flag("--devices", "LIST",
                     "Such as 0:memory=8GiB:sms=32,1,cpu\n(default: CTRECON_DEVICES, else every GPU, else the CPU)",
                     devices),
           {"--host-memory", "SIZE", "Cap on host buffers, such as 8GiB (default: half the memory)",
            [&host_memory](const std::string& text) { host_memory = parse_size(text); }}}};
}

Flag projector_flag(Model& model) {
  return choice_flag<Model>("--projector",
                            "Bilinear samples along each ray (default), or exact lengths in the voxels", model,
                            {{"interpolated", Model::interpolated}, {"siddon", Model::siddon}});
}

FlagGroup geometry_flags(std::string title, ScanOptions& options) {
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
       number_flag("--center-column", "PIXELS", "Where the central ray meets the detector, counted from 0",
                   options.center_column),
       number_flag("--center-row", "PIXELS", "Likewise; both default to the detector's middle", options.center_row),
       number_flag("--roll", "DEGREES", "Turns the detector's column direction toward +z", options.roll),
       number_flag("--start-angle", "DEGREES", "The angle of the first view", options.start_angle),
       number_flag("--angle-step", "DEGREES", "From one view to the next; signed", options.angle_step),
       number_flag("--arc", "DEGREES", "Views x step, in place of --angle-step; signed", options.arc)}};
}

std::vector<FlagGroup> scan_flags(ScanOptions& options) {
  return {
      geometry_flags("Geometry (a flag overrides the file)", options),
      {"Normalization",
       {number_flag("--open-beam", "COUNTS", "A pixel's counts with nothing in the beam, in place of flats",
                    options.open_beam),
        choice_flag<Values>("--values", "What the frames are (default: counts if there are flats or --open-beam)",
                            options.values,
                            {{"counts", Values::counts},
                             {"transmission", Values::transmission},
                             {"line-integrals", Values::line_integrals}})}}};
}

FlagGroup output_flags(const std::string& value, const std::string& help, Output& output) {
  return {"Output",
          {text_flag("-o,--output", value, help, output.path, /*required=*/true),
           switch_flag("--overwrite", "Replace an output that exists", output.overwrite, true),
           switch_flag("--no-sync", "Do not wait until the output is on the disk", output.sync, false)}};
}

FlagGroup volume_output_flags(const std::string& help, Output& output, std::filesystem::path& preview) {
  FlagGroup group = output_flags("VOLUME", help, output);
  group.flags.push_back(
      text_flag("--preview", "FILE.png", "Also draw the three slices through the middle", preview));
  return group;
}

std::vector<FlagGroup> job_flags(ScanAndGrid& job, FlagGroup first, FlagGroup method, FlagGroup devices) {
  first.flags.push_back(text_flag("SCAN", "FILE", "An HDF5 scan file", job.input, /*required=*/true));
  std::vector<FlagGroup> groups = scan_flags(job.scan);
  groups.insert(groups.begin(), {std::move(first), std::move(method)});
  groups.push_back(volume_flags(job.grid));
  groups.push_back(std::move(devices));
  return groups;
}

std::vector<FlagGroup> job_flags(FdkJob& job, FlagGroup first) {
  return job_flags(job, std::move(first), fdk_flags(job.options), device_flags(job.options));
}

}  // namespace ctrecon::cli
