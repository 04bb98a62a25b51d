// The rows of the grid, the output and the smaller commands. scan_rows.cpp and method_rows.cpp have the others.

#include "options/table.hpp"

#include <algorithm>

#include "options/parsers.hpp"
#include "options/row_shorthand.hpp"

namespace ctrecon {

OptionList options_of(VolumeOptions& options) {
  GridOptions& grid = options.grid;
  OptionList table;
  add_rows(table, OptionGroup::volume,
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
                .parsed_by([&grid](const std::string& text) {
                  grid.rotation = parse_vector(text, /*one_for_all=*/false);
                }),
            {"slices", "--slices", &options.slices, kResult, kResolved, "A:B",
             "Only slices A up to but not including B of that volume"}});
  return table;
}

OptionList options_of(Output& output) {
  VoxelEncoding& voxels = output.voxels;
  OptionList table;
  add_rows(table, OptionGroup::output,
           {{"overwrite", "--overwrite", &output.overwrite, kNoEffect, kIfSet, "", "Replace an output that exists"},
            sync_option(output.sync),
            strict_option(output.strict)});
  add_rows(
      table, OptionGroup::volume_file,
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
  add_rows(table, OptionGroup::resuming,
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
  add_rows(table, OptionGroup::volume,
           {{"region", "--region", &options.region, kResult, kIfSet, "X0:X1,Y0:Y1,Z0:Z1",
             "Keep voxels X0 up to but not including X1, and so along y and z"},
            {"bin", "--bin", &options.bin, kResult, kIfSet, "N", "Then take the mean of each N x N x N voxels"}});
  add_rows(table, OptionGroup::devices, {host_memory_option(options.host_memory)});
  return table;
}

OptionList options_of(PlanOptions& options) {
  OptionList table;
  add_rows(
      table, OptionGroup::plan,
      {{"machine", "--machine", &options.machine, kNoEffect, kIfSet, "FILE.json",
        "Plan for a machine that 'ctrecon devices --json' described"},
       Option{"format", "--json", &options.format, kNoEffect, kIfSet, "", "Print every part, as JSON"}.parsed_by(
           [&options](const std::string& /*text*/) { options.format = Format::json; })});
  return table;
}

OptionList options_of(SimulationOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::normalization,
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
