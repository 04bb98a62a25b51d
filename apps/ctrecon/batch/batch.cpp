#include <fmt/core.h>

#include <memory>

#include "batch/batch_report.hpp"
#include "batch/job_logs.hpp"
#include "failure.hpp"
#include "options/parsers.hpp"
#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct BatchArguments {
  std::filesystem::path file;
  std::filesystem::path logs;
  BatchOptions options;
  Shard shard;
  bool dry_run = false;
  Format format = Format::text;
};

std::string run(const BatchArguments& arguments) {
  const BatchFile file = read_batch_file(arguments.file);
  BatchOptions options = arguments.options;
  if (options.devices.empty()) options.devices = file.devices;
  if (options.host_memory == 0) options.host_memory = file.host_memory;
  const std::filesystem::path log_folder =
      arguments.logs.empty() ? std::filesystem::path(arguments.file).replace_extension(".logs") : arguments.logs;
  const std::vector<std::filesystem::path> all_logs = log_paths(file.jobs, log_folder);
  std::vector<BatchJob> jobs;
  std::vector<std::filesystem::path> logs;
  for (std::size_t i = 0; i < file.jobs.size(); ++i) {
    if (static_cast<Index>(file.jobs[i].shard_key % arguments.shard.count) != arguments.shard.index) continue;
    jobs.push_back(file.jobs[i]);
    logs.push_back(all_logs[i]);
  }

  Progress progress;
  Supervisor supervisor(jobs, logs, options, progress);
  supervisor.check_all();
  if (!arguments.dry_run) {
    make_log_folder(log_folder);
    progress.print(batch_forecast(supervisor.reports()));
    supervisor.run_all();
  }
  std::string result;
  switch (arguments.format) {
    case Format::text: result = batch_table(jobs, supervisor, arguments.dry_run ? "" : log_folder); break;
    case Format::json:
      result = batch_json(jobs, supervisor, arguments.dry_run ? std::nullopt : std::optional(logs));
      break;
  }
  const auto failed = std::ranges::count(supervisor.reports(), JobState::failed, &JobReport::state);
  if (failed == 0) return result;
  throw FailedWithResult(
      fmt::format("{} of {} jobs {}", failed, jobs.size(), arguments.dry_run ? "would fail" : "failed"), result);
}

}  // namespace

Command batch_command() {
  const auto arguments = std::make_shared<BatchArguments>();
  BatchOptions& options = arguments->options;
  const auto set_jobs_per_device = [&options](const std::string& text) {
    constexpr Index kMaxJobsPerDevice = 16;
    options.jobs_per_device = parse_whole(text);
    if (options.jobs_per_device > kMaxJobsPerDevice)
      throw InputError(fmt::format("{} is too many; choose 1 to {}", text, kMaxJobsPerDevice));
  };
  const auto set_timeout = [&options](const std::string& text) {
    options.timeout = parse_number(text);
    if (*options.timeout <= 0) throw InputError(fmt::format("'{}' must be more than 0", text));
  };
  FlagGroup own{
      "Batch",
      {path_flag("JOBS", "FILE.toml",
                 "A [[job]] has input or glob, output, and any long flags as keys;\n[defaults] has those of all. "
                 "Paths may hold {stem}, {name}, {dir} and {parent}",
                 arguments->file, /*required=*/true),
       switch_flag("--dry-run", "Check the jobs, and show the plan and the expected time", arguments->dry_run,
                   true),
       switch_flag("--json", "Print the jobs' states as JSON", arguments->format, Format::json),
       switch_flag("--overwrite", "Replace what was made from other input or settings", options.overwrite, true),
       flag_of(sync_option(options.sync)),
       flag_of(strict_option(options.strict)),
       path_flag("--logs", "FOLDER", "For each job's log (default: JOBS.logs)", arguments->logs),
       {"--timeout", "SECONDS", "Kill an attempt that takes longer (default: never)", set_timeout},
       {"--shard", "I/N|auto", "Do only this share of the jobs;\nI counts from 0, and auto asks Slurm or mpirun",
        [&shard = arguments->shard](const std::string& text) { shard = parse_shard(text); }}}};
  FlagGroup devices{"Devices",
                    {flag_of(devices_option(options.devices)),
                     flag_of(host_memory_option(options.host_memory)),
                     {"--jobs-per-device", "N", "With 2 (default), one computes while another reads or writes",
                      set_jobs_per_device}}};
  return {"batch",
          "Run many jobs; retry what fails, and skip what is done",
          {"jobs.toml --dry-run", "jobs.toml --devices 0,1,2 --host-memory 64GiB", "jobs.toml --shard auto --json"},
          {std::move(own), std::move(devices)},
          [arguments] { return run(*arguments); },
          /*takes_settings=*/false};
}

}  // namespace ctrecon::cli
