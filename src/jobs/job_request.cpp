#include "jobs/job_request.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "devices/early_start.hpp"
#include "jobs/volume_job.hpp"
#include "output/volume_output.hpp"

namespace ctrecon {
namespace {

std::string id_of_request(std::string_view command, const ScanContents& scan, const ScanOptions& scan_options,
                          const std::vector<std::vector<OptionValue>>& options) {
  // The scan's facts hold the values in force. How they were given decides what a calibration may change.
  Json given = {{"command", command},
                {"scan", scan.facts},
                {"find_axis", scan_options.find_axis ? Json(*scan_options.find_axis) : Json()},
                {"roll_is_given", scan_options.roll.has_value()},
                {"unconfirmed", {scan.axis_is_unconfirmed, scan.direction_is_unconfirmed}},
                {"input", digest_of_files(scan.files)}};
  for (const std::vector<OptionValue>& group : options) {
    for (const OptionValue& option : group) {
      if (option.is_set && option.effect != Effect::none) given["options"][option.name] = option.value;
    }
  }
  return Digest().add(given.dump()).text();
}

}  // namespace

JobRequest::JobRequest(std::string_view command, const std::filesystem::path& scan, const ScanOptions& scan_options,
                       const std::vector<std::vector<OptionValue>>& options, VolumeTarget output,
                       bool is_linear_map)
    : opening_(scan, scan_options),
      output_(std::move(output)),
      warnings_(scan_options.on_notice, output_.strict, ScanContents::of(opening_.as_given()).warnings),
      id_(id_of_request(command, ScanContents::of(opening_.as_given()), scan_options, options)),
      is_linear_map_(is_linear_map) {}

Scan JobRequest::measured() const {
  // The first release stored no request_id, so its outputs are known only by the axis that it found.
  const Json earlier = output_.overwrite ? Json() : stored_record(output_);
  const bool is_of_first_release = earlier.is_object() && !earlier.contains("request_id");
  return opening_.measured({id_, is_linear_map_, is_of_first_release ? earlier.value("scan", Json()) : Json()});
}

std::optional<Scan> JobRequest::scan_unless_done(const std::string& devices) const {
  warnings_.check_strict();
  if (output_.resume || output_.shard.count > 1) {
    check_volume_output(output_);
    const std::optional<FinishedWork> work = find_finished_work(output_, id_);
    // Files left beside a complete output need the job itself, which knows whether they are its own to remove.
    if (work && (!work->missing_shards.empty() || !has_work_files(output_))) {
      warnings_.repeat(work->warnings);
      warnings_.check_strict();
      if (work->missing_shards.empty()) {
        notify_of_done_output(output_, warnings_);
      } else {
        warnings_(fmt::format("shard {}/{} is done already", output_.shard.index, output_.shard.count));
        notify_of_missing_shards(output_, work->missing_shards, warnings_);
      }
      return std::nullopt;
    }
  }
  const std::future<void> starting = opening_.has_estimates() ? start_devices_early(devices) : std::future<void>();
  return measured();
}

JobOutline JobRequest::outline(const std::function<JobOutline(const Scan&)>& outline_of) const {
  if (const std::optional<FinishedWork> work = find_finished_work(output_, id_)) {
    warnings_.repeat(work->warnings);
    return {.is_done = true, .warnings = warnings_.warnings(), .is_strict = output_.strict};
  }
  std::error_code ignored;
  const bool has_run = std::filesystem::exists(output_.path, ignored) || has_work_files(output_);
  return outline_of(has_run ? measured() : opening_.as_given());
}

}  // namespace ctrecon
