#include <fmt/core.h>

#include <memory>

#include "formats/location.hpp"
#include "jobs/convert_job.hpp"
#include "jobs/convert_volume_job.hpp"
#include "jobs/input_kind.hpp"
#include "preview_flags.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

bool has_row_for(const OptionList& rows, const std::string& flag) {
  return std::ranges::count(rows, flag, &Option::flag) > 0;
}

/// The input is a scan or a volume, and some flags are only for one of the two.
struct ConvertArguments {
  bool has_own(const std::string& flag) const { return std::ranges::count(own_flags, flag) > 0; }
  /// Returns whether the input is a volume. Throws InputError if a flag is for the other kind of input.
  bool input_is_volume() const;
  /// Returns the output without the options of a volume, which a shared settings file may have set.
  Output scan_output() const;
  ConvertVolumeJob volume_job(const NoticeCallback& on_notice = {}, const ProgressCallback& on_progress = {}) const;

  /// Its path is that of the input, whichever kind it is.
  ScanArguments scan;
  ConvertVolumeOptions volume{.keep_type = true};
  Output output;
  bool window_is_automatic = false;
  std::vector<std::string> own_flags;
};

bool ConvertArguments::input_is_volume() const {
  const Location input(scan.path);
  const bool is_volume = volume_format_at(input, scan.options) != nullptr;
  ConvertArguments blank;
  for (const std::string& flag : own_flags) {
    const bool is_for_scans = flag != "--bin" && has_row_for(options_of(blank.scan.options), flag);
    const bool is_for_volumes = flag == "--region" || flag == "--shard" ||
                                has_row_for(in_group(options_of(blank.output), OptionGroup::volume_file), flag);
    if (is_volume && is_for_scans)
      throw InputError(fmt::format("{} is for a scan, but {} is a volume; leave it out", flag, scan.path.string()));
    if (is_volume || !is_for_volumes) continue;
    // A missing or damaged input is neither kind, and opening it says so.
    if (std::error_code ignored; !std::filesystem::exists(input.file, ignored))
      describe_file(scan.path, scan.options);
    throw InputError(fmt::format(
        "{} is for a volume, but {} is taken for a scan, as ctrecon did not write it as a volume; leave the flag "
        "out, or reconstruct the scan with 'ctrecon fdk'",
        flag, scan.path.string()));
  }
  return is_volume;
}

Output ConvertArguments::scan_output() const {
  if (output.path.empty()) throw InputError("--output is required; see 'ctrecon convert --help'");
  return {.path = output.path,
          .overwrite = output.overwrite,
          .sync = output.sync,
          .resume = output.resume,
          .strict = output.strict};
}

ConvertVolumeJob ConvertArguments::volume_job(const NoticeCallback& on_notice,
                                              const ProgressCallback& on_progress) const {
  const Framing& framing = scan.options.framing;
  if (!has_own("--bin") && std::max(framing.bin_columns, framing.bin_rows) > 1) {
    throw InputError(fmt::format(
        "{} is a volume, and the bin in the shared settings may be meant for a scan's pixels; give this "
        "conversion its own --bin, which is 1 to keep the voxels",
        scan.path.string()));
  }
  if (framing.bin_columns != framing.bin_rows)
    throw InputError("--bin takes one number for a volume, which it bins alike along x, y and z");
  ConvertVolumeOptions options = volume;
  options.bin = framing.bin_columns;
  options.on_notice = on_notice;
  options.on_progress = on_progress;
  std::vector<std::string> checked_flags = own_flags;
  std::erase(checked_flags, "--resume");  // A conversion takes that flag with a preview alone too, and ignores it.
  Output target = with_preview_flags(output, checked_flags);
  // Without a window of its own, the output would keep that of an integer volume.
  if (window_is_automatic && (volume.keep_type || needs_window(output.voxels.type)))
    parse_window("0%,100%", target.voxels);
  return {scan.path, target, std::move(options)};
}

const char* in_words(Values values) {
  switch (values) {
    case Values::counts: return "counts";
    case Values::transmission: return "transmission";
    case Values::line_integrals: return "line integrals";
  }
  return "";
}

JobRequest request_of(const ConvertArguments& arguments, const ScanOptions& options) {
  return {"convert", arguments.scan.path, options, {}, scan_target(arguments.scan_output())};
}

void run_for_scan(const ConvertArguments& arguments, Progress& progress) {
  const Index host_memory = arguments.volume.host_memory;
  const std::optional<Scan> scan =
      request_of(arguments, arguments.scan.reporting_to(progress, host_memory)).scan_unless_done("cpu");
  if (!scan) return;
  const Values values =
      convert_scan(*scan, arguments.scan_output(), {progress.on_notice(), progress.on_progress(), host_memory});
  progress.print(fmt::format("{} in {}",
                             wrote_scan(arguments.output, scan->geometry(), in_words(values),
                                        scan_target(arguments.scan_output()).format->name),
                             format_duration(progress.seconds())));
}

void run_for_volume(const ConvertArguments& arguments, Progress& progress) {
  const ConvertVolumeJob job = arguments.volume_job(progress.on_notice(), progress.on_progress());
  if (const std::filesystem::path& input = arguments.scan.path; holds_hdf5_frames(input)) {
    progress.on_notice()(fmt::format(
        "{0} holds a scan too; its volume is converted, and {0}:/exchange/data names the scan", input.string()));
  }
  const VolumeTarget& output = job.output();
  const GridSize& size = job.grid().size();
  const Outcome outcome = job.run();
  const std::string time = format_duration(progress.seconds());
  if (output.path.empty()) {
    progress.print(fmt::format("wrote {} in {}", output.preview.string(), time));
  } else if (outcome == Outcome::done) {
    progress.print(fmt::format("wrote {}: {} x {} x {} voxels of {}, as {} in {}", output.path.string(), size.x(),
                               size.y(), size.z(), name_of(output.voxels.type), output.format->name, time));
  } else if (outcome == Outcome::shard_done) {
    progress.print(fmt::format("shard {}/{} is done", output.shard.index, output.shard.count));
  }
}

std::string run(const ConvertArguments& arguments) {
  Progress progress;
  (arguments.input_is_volume() ? run_for_volume : run_for_scan)(arguments, progress);
  return {};
}

JobOutline outline_of(const ConvertArguments& arguments) {
  if (arguments.input_is_volume()) return arguments.volume_job().outline();
  return request_of(arguments, arguments.scan.options).outline([&](const Scan& scan) {
    return ConvertJob(scan, arguments.scan_output()).outline();
  });
}

std::vector<FlagGroup> convert_flags(ConvertArguments& arguments) {
  const OptionList output_rows = options_of(arguments.output);
  const OptionList volume_rows = options_of(arguments.volume);
  FlagGroup output = output_flags("OUTPUT",
                                  "For a scan: NAME.h5, or NAME.tif or NAME/ for its line integrals as TIFF\n"
                                  "For a volume: " +
                                      format_choices(),
                                  arguments.output);
  output.flags.front().unless = "--preview";
  output.add(flags_of(in_group(volume_rows, OptionGroup::devices)));
  output.flags.push_back(path_flag("INPUT", "FILE", "Any scan, or a volume that ctrecon wrote", arguments.scan.path,
                                   /*required=*/true));

  FlagGroup volume{"For a volume (a scan takes only --bin and --resume of these)", {}};
  volume.add(flags_of(in_group(volume_rows, OptionGroup::volume)));
  volume.add(flags_of(in_group(output_rows, OptionGroup::volume_file)));
  volume.add(flags_of(in_group(output_rows, OptionGroup::resuming)));
  std::vector<FlagGroup> groups = scan_flags(options_of(arguments.scan.options));
  // The two kinds share --bin. It sets the scan's option, which takes a number for each of two axes.
  Flag& bin = *std::ranges::find(volume.flags, "--bin", &Flag::names);
  for (FlagGroup& group : groups) {
    const auto found = std::ranges::find(group.flags, "--bin", &Flag::names);
    if (found == group.flags.end()) continue;
    bin.set = found->set;
    bin.help += fmt::format(";\nof a scan, join {} pixels after the crop", found->value);
    group.flags.erase(found);
  }
  for (Flag& flag : volume.flags) {
    if (flag.names == "--type") {
      flag.help = "Of the voxels (default: the volume's own, with its window)";
      flag.listen([&](const std::string& /*text*/) { arguments.volume.keep_type = false; });
    }
    if (flag.names == "--window")
      flag.listen([&](const std::string& text) { arguments.window_is_automatic = text == "auto"; });
  }
  groups.insert(groups.begin(), {std::move(output), std::move(volume)});
  return groups;
}

}  // namespace

Command convert_command() {
  const auto arguments = std::make_shared<ConvertArguments>();
  return {"convert",
          "Write a scan as HDF5 or TIFF, or a volume in another format, type or size",
          {"part.xtekct -o scan.h5", "tiffs/ -o scan.h5 --sod 300 --sdd 450 --pixel-size 0.2 --angles angles.txt",
           "scan.nxs -o small.h5 --bin 4 --views ::2", "scan.h5 -o frames/ --rings 2",
           "volume.h5 -o volume.tif --type uint8 --window 0.1%,99.9%",
           "volume.h5 -o detail.nrrd --region 8:40,8:40,: --bin 2", "volume.h5 --preview volume.png"},
          convert_flags(*arguments),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) { outline = outline_of(*arguments); },
          [arguments](const std::vector<std::string>& flags) { arguments->own_flags = flags; }};
}

}  // namespace ctrecon::cli
