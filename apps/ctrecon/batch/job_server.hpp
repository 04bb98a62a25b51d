#pragma once

// What a worker process does, and the messages that ask for it. Workers are copies of the batch's process, so a job
// travels as its number.

#include "base/json.hpp"
#include "batch/batch_file.hpp"
#include "batch/dispatcher.hpp"

namespace ctrecon::cli {

struct BatchOptions {
  std::string devices;
  Index host_memory = 0;
  Index jobs_per_device = 2;
  std::optional<double> timeout;
  bool overwrite = false;
  bool sync = true;
};

struct Answer {
  batch::Ending ending = batch::Ending::done;
  std::string reason{};
  /// A position in the job's device list.
  std::optional<std::size_t> culprit{};

  // Of a probe.
  std::vector<Device> devices{};
  std::vector<std::string> notices{};

  // Of a check.
  bool is_done = false;
  batch::Needs needs{};
  Index disk_bytes = 0;
};

/// Finds the devices.
Json probe_request();
/// Opens the job's input, looks at its output and plans it.
Json check_request(std::size_t job);
Json run_request(std::size_t job, const std::string& devices, Index host_memory);
Answer answer_in(const Json& message);

class JobServer {
 public:
  /// All must outlive it, and `fleet` must have its devices before any check. Each job has a log.
  JobServer(const std::vector<BatchJob>& jobs, const std::vector<std::filesystem::path>& logs,
            const BatchOptions& options, const batch::Fleet& fleet)
      : jobs_(jobs), logs_(logs), options_(options), fleet_(fleet) {}

  Json operator()(const Json& request) const;

 private:
  Command command_for(const BatchJob& job) const;
  Answer probe() const;
  Answer check(const BatchJob& job) const;
  void run(std::size_t index, const std::string& devices, Index host_memory) const;

  const std::vector<BatchJob>& jobs_;
  const std::vector<std::filesystem::path>& logs_;
  const BatchOptions& options_;
  const batch::Fleet& fleet_;
};

}  // namespace ctrecon::cli
