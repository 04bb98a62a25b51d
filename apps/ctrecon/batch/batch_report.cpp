#include "batch/batch_report.hpp"

#include <fmt/format.h>

#include "base/notice.hpp"
#include "base/units.hpp"

namespace ctrecon::cli {
namespace {

const char* name_of(JobState state) {
  switch (state) {
    case JobState::unchecked:
    case JobState::planned: return "planned";
    case JobState::done: return "done";
    case JobState::skipped: return "skipped";
    case JobState::failed: return "failed";
  }
  return "";
}

const char* name_of(batch::Width width) {
  switch (width) {
    case batch::Width::one_device: return "one";
    case batch::Width::all_devices: return "all";
    case batch::Width::alone: return "all, alone";
  }
  return "";
}

Index count_in(const std::vector<JobReport>& reports, JobState state) {
  return std::ranges::count(reports, state, &JobReport::state);
}

struct Forecast {
  explicit Forecast(const std::vector<JobReport>& reports) {
    double longest = 0;
    for (const JobReport& report : reports) {
      if (report.state != JobState::planned) continue;
      compute_seconds += fleet_seconds(report.needs);
      longest = std::max(longest, report.needs.seconds);
      disk_bytes += report.disk_bytes;
    }
    compute_seconds = std::max(compute_seconds, longest);
  }

  /// Computing overlaps with reading and writing, so the longer of the two sets the time.
  double seconds() const { return std::max(compute_seconds, static_cast<double>(disk_bytes) / kAssumedDiskSpeed); }

  double compute_seconds = 0;
  Index disk_bytes = 0;
};

using Row = std::array<std::string, 6>;

Row row_of(const BatchJob& job, const JobReport& report) {
  Row row{name_of(report.state), "", "", "", printable(job.input.string()), printable(job.output.string())};
  if (report.state == JobState::planned) {
    row[1] = format_duration(report.needs.seconds);
    row[3] = job.devices.empty() ? name_of(report.needs.width) : printable(job.devices);
  } else if (report.attempts > 0) {
    row[1] = format_duration(report.seconds);
    row[2] = std::to_string(report.attempts);
    row[3] = printable(report.devices);
  }
  return row;
}

}  // namespace

std::string batch_forecast(const std::vector<JobReport>& reports) {
  const Forecast forecast(reports);
  const Index planned = count_in(reports, JobState::planned);
  std::string counts = fmt::format("{} to run, {} skipped, {} failed", planned,
                                   count_in(reports, JobState::skipped), count_in(reports, JobState::failed));
  if (planned == 0) return counts;
  return fmt::format(
      "{}; expected time {}: {} of computing, beside {} of reading and writing at an assumed {:g} GB/s", counts,
      format_duration(forecast.seconds()), format_duration(forecast.compute_seconds),
      format_bytes(forecast.disk_bytes), kAssumedDiskSpeed / 1e9);
}

std::string batch_table(const std::vector<BatchJob>& jobs, const Supervisor& supervisor,
                        const std::filesystem::path& logs) {
  const std::vector<JobReport>& reports = supervisor.reports();
  std::vector<Row> rows{
      {"State", logs.empty() ? "Computing" : "Time", logs.empty() ? "" : "Attempts", "Devices", "Input", "Output"}};
  for (std::size_t job = 0; job < jobs.size(); ++job) rows.push_back(row_of(jobs[job], reports[job]));
  std::array<std::size_t, 5> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }

  std::string text;
  for (std::size_t line = 0; line < rows.size(); ++line) {
    const Row& row = rows[line];
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > 0) text.append(row[i]).append(widths[i] + 2 - row[i].size(), ' ');
    }
    text += row.back() + "\n";
    if (line == 0) continue;
    const JobReport& report = reports[line - 1];
    if (!report.reason.empty()) text += fmt::format("  {}\n", printable(report.reason));
    for (const std::string& warning : report.warnings)
      text += fmt::format("  {}{}\n", kWarningPrefix, printable(warning));
  }
  text += "\n";
  if (logs.empty()) {
    for (const Device& device : supervisor.fleet().devices)
      text += fmt::format("Device: {}, {:.4g} GUPS\n", printable(device.label()), device.speed);
    return text + batch_forecast(reports) + "\n";
  }
  for (const std::string& device : supervisor.retired()) text += fmt::format("Retired: {}\n", printable(device));
  const auto warned =
      std::ranges::count_if(reports, [](const JobReport& report) { return !report.warnings.empty(); });
  return text + fmt::format("{} done, {} skipped, {} failed{}; the logs are in {}\n",
                            count_in(reports, JobState::done), count_in(reports, JobState::skipped),
                            count_in(reports, JobState::failed),
                            warned > 0 ? fmt::format("; {} with warnings", warned) : "", printable(logs.string()));
}

std::string batch_json(const std::vector<BatchJob>& jobs, const Supervisor& supervisor,
                       const std::optional<std::vector<std::filesystem::path>>& logs) {
  Json all = {{"jobs", Json::array()}};
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const JobReport& report = supervisor.reports()[job];
    Json& entry = all["jobs"].emplace_back(Json{{"state", name_of(report.state)},
                                                {"command", jobs[job].command},
                                                {"input", jobs[job].input.string()},
                                                {"output", jobs[job].output.string()},
                                                {"attempts", report.attempts},
                                                {"warnings", report.warnings}});
    if (report.attempts > 0) entry.update({{"devices", report.devices}, {"seconds", report.seconds}});
    if (report.state == JobState::planned)
      entry.update({{"devices", name_of(report.needs.width)}, {"expected_seconds", report.needs.seconds}});
    if (!report.reason.empty()) entry["reason"] = report.reason;
    if (logs) entry["log"] = (*logs)[job].string();
  }
  if (!logs) {
    all["expected_seconds"] = Forecast(supervisor.reports()).seconds();
  } else {
    all["retired"] = supervisor.retired();
  }
  return json_text(all);
}

}  // namespace ctrecon::cli
