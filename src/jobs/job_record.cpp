#include "jobs/job_record.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "base/notice.hpp"
#include "geometry/grid_json.hpp"
#include "output/stored_work.hpp"

namespace ctrecon {

void add_identity_options(const std::vector<OptionValue>& options, Json& facts) {
  for (const OptionValue& option : options) {
    if (option.is_recorded() && option.effect != Effect::none) facts[option.name] = option.value;
  }
}

namespace {

/// The default grid follows the shifts that `find_motion` gives, whose last digits differ between processors. So
/// such a job's identity holds six digits of the voxel size, and the center to a hundredth of a voxel.
Grid rounded_for_identity(const Grid& grid) {
  const Eigen::Array3d voxel_size = grid.voxel_size().unaryExpr(
      [](double size) { return Json::parse(fmt::format("{:.5e}", size)).get<double>(); });
  const Eigen::Array3d step = voxel_size / 100;
  return {grid.size(), voxel_size, (grid.center().array() / step).round() * step + 0.0, grid.rotation()};
}

/// Returns all that decides the result. The order of these facts is part of the file format.
Json facts_of(const JobSettings& settings) {
  Json facts = {{"method", settings.method}};
  add_identity_options(settings.options, facts);
  const bool has_motion = ScanContents::of(settings.scan).facts.contains("motion");
  if (settings.grid) facts.update(json_value(has_motion ? rounded_for_identity(*settings.grid) : *settings.grid));
  facts.update(ScanContents::of(settings.scan).facts);
  add_identity_options(settings.output_options, facts);
  return facts;
}

}  // namespace

JobRecord::JobRecord(JobSettings settings)
    : settings_(std::move(settings)),
      inputs_(ScanContents::of(settings_.scan).files),
      states_(ScanContents::of(settings_.scan).file_states) {
  const bool scan_is_in_files = !inputs_.empty();
  inputs_.insert(inputs_.end(), settings_.volume_files.begin(), settings_.volume_files.end());
  states_.add(settings_.volume_files);
  if (scan_is_in_files) identity_ = JobIdentity(facts_of(settings_), inputs_, states_);
  check_inputs();
}

Json JobRecord::json(const Json& results) const {
  Json record = identity_.with_job_id(json_without_id(results));
  if (const std::string& id = ScanContents::of(settings_.scan).request_id; !id.empty()) record["request_id"] = id;
  return record;
}

WarningLog JobRecord::log(const NoticeCallback& on_notice, const Output& output) const {
  return WarningLog(on_notice, output.strict, ScanContents::of(settings_.scan).warnings);
}

JobOutline JobRecord::outline_of(const VolumeTarget& output) const {
  const bool is_done = identity_.has_finished(output);
  const WarningLog known = log(drop_notice, output);
  if (is_done) known.repeat(warnings_in(stored_record(output)));
  return {
      .is_done = is_done, .overwrites = output.overwrite, .warnings = known.warnings(), .is_strict = output.strict};
}

Json JobRecord::json_without_id(const Json& results) const {
  Json record = {{"method", settings_.method}, {"scan", ScanContents::of(settings_.scan).record}};
  if (settings_.grid) record["volume"] = json_value(*settings_.grid);
  if (std::error_code ignored; !settings_.volume_file.empty())
    record["volume_file"] = std::filesystem::absolute(settings_.volume_file, ignored).string();
  Json devices = Json::object();
  for (const OptionValue& option : settings_.options) {
    if (option.is_recorded()) (option.group == OptionGroup::devices ? devices : record)[option.name] = option.value;
  }
  // An empty device list stands for the list in the environment, if there is one.
  if (const char* const list = std::getenv("CTRECON_DEVICES");
      list != nullptr && !devices.empty() && devices["devices"].is_null())
    devices["devices"] = list;
  record.update(results);
  record.update(devices);
  return record;
}

}  // namespace ctrecon
