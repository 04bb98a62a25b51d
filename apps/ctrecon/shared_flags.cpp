#include "shared_flags.hpp"

#include "flag_values.hpp"

namespace ctrecon::cli {
namespace {

Eigen::Vector3d parse_vector(const std::string& text, bool one_for_all) {
  const std::vector<std::string> fields = split_fields(text, 3, one_for_all);
  return {parse_number(fields[0]), parse_number(fields[1]), parse_number(fields[2])};
}

FlagGroup fdk_flags(FdkOptions& options) {
  return {
      "Reconstruction",
      {choice_flag<Filter>("--filter", "From the sharpest (default) to the smoothest", options.filter,
                           {{"ram-lak", Filter::ram_lak},
                            {"shepp-logan", Filter::shepp_logan},
                            {"cosine", Filter::cosine},
                            {"hamming", Filter::hamming},
                            {"hann", Filter::hann}}),
       number_flag("--cutoff", "FRACTION", "Of the detector's Nyquist frequency (default: 1)", options.cutoff),
       switch_flag("--no-extension", "Do not continue rows that the object overfills", options.extend_rows, false),
       choice_flag<Mask>("--mask", "With fov (default), voxels outside the field of view are 0", options.mask,
                         {{"fov", Mask::fov}, {"none", Mask::none}})}};
}

FlagGroup volume_flags(ScanAndGrid& job) {
  GridOptions& grid = job.grid;
  const auto set_size = [&grid](const std::string& text) {
    const std::vector<std::string> fields = split_fields(text, 3, true);
    grid.size = GridSize(parse_whole(fields[0]), parse_whole(fields[1]), parse_whole(fields[2]));
  };
  return {"Volume",
          {{"--size", "N|NX,NY,NZ", "Voxels (default: enough for the field of view)", set_size},
           {"--voxel-size", "D|DX,DY,DZ", "In mm (default: pixel size / magnification)",
            [&grid](const std::string& text) { grid.voxel_size = parse_vector(text, true); }},
           {"--volume-center", "X,Y,Z", "In mm (default: on the axis)",
            [&grid](const std::string& text) { grid.center = parse_vector(text, false); }},
           {"--slices", "A:B", "Only slices A up to but not including B of that volume",
            [&job](const std::string& text) { job.slices = parse_range(text); }}}};
}

}  // namespace

Flag devices_flag(std::string& devices) {
  return text_flag("--devices", "LIST",
                   "Such as 0:memory=8GiB:sms=32,1,cpu\n(default: CTRECON_DEVICES, else every GPU, else the CPU)",
                   devices);
}

Flag host_memory_flag(Index& host_memory) {
  return {"--host-memory", "SIZE", "Cap on host buffers, such as 8GiB (default: half the memory)",
          [&host_memory](const std::string& text) { host_memory = parse_size(text); }};
}

FlagGroup device_flags(Precision& precision, std::string& devices, Index& host_memory) {
  return {"Devices",
          {choice_flag<Precision>("--precision", "As accurate as texture filtering (default), or float32",
                                  precision, {{"fast", Precision::fast}, {"exact", Precision::exact}}),
           devices_flag(devices), host_memory_flag(host_memory)}};
}

Flag projector_flag(Model& model) {
  return choice_flag<Model>("--projector",
                            "Bilinear samples along each ray (default), or exact lengths in the voxels", model,
                            {{"interpolated", Model::interpolated}, {"siddon", Model::siddon}});
}

Flag no_sync_flag(bool& sync) {
  return switch_flag("--no-sync", "Do not wait until the output is on the disk", sync, false);
}

Flag resume_flag(Output& output) {
  return switch_flag("--resume", "Continue an interrupted run of this job, start one, or find it done",
                     output.resume, true);
}

FlagGroup output_flags(const std::string& value, const std::string& help, Output& output) {
  return {"Output",
          {text_flag("-o,--output", value, help, output.path, /*required=*/true),
           switch_flag("--overwrite", "Replace an output that exists", output.overwrite, true),
           no_sync_flag(output.sync)}};
}

FlagGroup volume_output_flags(const std::string& help, Output& output) {
  FlagGroup group =
      output_flags("VOLUME", help + ": NAME.h5, NAME.tif, NAME.nrrd, or NAME/ for TIFF slices", output);
  VoxelEncoding& voxels = output.voxels;
  const auto set_window = [&voxels](const std::string& text) {
    if (text == "auto") return;
    const std::vector<std::string> ends = split_fields(text, 2, false);
    voxels.window = {parse_number(ends[0]), parse_number(ends[1])};
  };
  group.flags.insert(group.flags.end(),
                     {choice_flag<VoxelType>("--type", "Of the voxels (default: float32)", voxels.type,
                                             {{"float32", VoxelType::float32}, {"uint16", VoxelType::uint16}}),
                      {"--window", "LOW,HIGH|auto",
                       "What 0 and 65535 stand for (default: the least and the greatest value)", set_window},
                      switch_flag("--compress", "Deflate an HDF5 volume, without loss", voxels.compress, true)});
  group.flags.push_back(
      text_flag("--preview", "FILE.png", "Also draw the three slices through the middle", output.preview));
  return group;
}

std::vector<FlagGroup> job_flags(ScanAndGrid& job, FlagGroup first, FlagGroup method, FlagGroup devices) {
  first.flags.push_back(scan_argument(job.scan.path));
  std::vector<FlagGroup> groups = scan_flags(job.scan.options, /*can_calibrate=*/true);
  groups.insert(groups.begin(), {std::move(first), std::move(method)});
  groups.push_back(volume_flags(job));
  groups.push_back(std::move(devices));
  return groups;
}

std::vector<FlagGroup> job_flags(FdkJob& job, FlagGroup first) {
  return job_flags(job, std::move(first), fdk_flags(job.options), device_flags(job.options));
}

}  // namespace ctrecon::cli
