#pragma once

#include <memory>

#include "batch/job_server.hpp"
#include "batch/worker_process.hpp"
#include "progress.hpp"

namespace ctrecon::cli {

/// In bytes a second, for forecasts.
inline constexpr double kAssumedDiskSpeed = 1e9;

enum class JobState { unchecked, planned, done, skipped, failed };

struct JobReport {
  JobState state = JobState::unchecked;
  std::string reason{};
  batch::Needs needs{};
  Index disk_bytes = 0;
  /// Those that found the devices busy do not count.
  Index attempts = 0;
  /// Of the last one.
  std::string devices{};
  double seconds = 0;
};

/// Takes the jobs through their checks and attempts, all in worker processes.
class Supervisor {
 public:
  /// All must outlive it. Each job has a log.
  Supervisor(const std::vector<BatchJob>& jobs, const std::vector<std::filesystem::path>& logs,
             const BatchOptions& options, Progress& progress);

  /// Throws InputError if there is no usable device, and Cancelled.
  void check_all();
  /// After that. A signal ends it early, and the jobs that are not done then count as failed.
  void run_all();

  const std::vector<JobReport>& reports() const { return reports_; }
  const batch::Fleet& fleet() const { return fleet_; }
  const std::vector<std::string>& retired() const { return retired_; }

 private:
  using Worker = std::unique_ptr<WorkerProcess>;

  struct Running {
    batch::Attempt attempt;
    Worker worker;
    double started = 0;
    bool timed_out = false;
  };
  /// A worker keeps the contexts of all devices that it has used, so it serves only one set of them.
  struct Idle {
    std::vector<std::size_t> devices;
    Worker worker;
  };

  bool is_overdue(double started) const;
  /// The worker is gone afterwards if it died.
  Answer collect(Worker& worker, bool timed_out) const;
  Answer ask(Worker& worker, const Json& request);
  void start(const batch::Attempt& attempt);
  void finish(Running running, batch::Dispatcher& dispatcher);
  void wait_for_answers(batch::Dispatcher& dispatcher);
  void note_retirements(const batch::Dispatcher& dispatcher);
  void tell(std::size_t job, const std::string& news);
  double fraction_done() const;

  const std::vector<BatchJob>& jobs_;
  const std::vector<std::filesystem::path>& logs_;
  const BatchOptions& options_;
  Progress& progress_;
  batch::Fleet fleet_;
  const JobServer server_;
  std::vector<JobReport> reports_;
  std::vector<Running> running_;
  std::vector<Idle> idle_;
  std::vector<std::string> retired_;
  bool stopping_ = false;
};

}  // namespace ctrecon::cli
