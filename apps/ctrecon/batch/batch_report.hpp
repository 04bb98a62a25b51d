#pragma once

#include "batch/supervisor.hpp"

namespace ctrecon::cli {

/// Returns a table of each job's outcome, or of its plan in a dry run. `logs` is the folder of the logs, and is
/// empty in a dry run.
std::string batch_table(const std::vector<BatchJob>& jobs, const Supervisor& supervisor,
                        const std::filesystem::path& logs);

/// Returns the content of batch_table() as JSON. `logs` holds each job's log file, and is absent in a dry run.
std::string batch_json(const std::vector<BatchJob>& jobs, const Supervisor& supervisor,
                       const std::optional<std::vector<std::filesystem::path>>& logs);

/// Returns one line with the numbers of jobs to run, skipped and failed, and the expected time.
std::string batch_forecast(const std::vector<JobReport>& reports);

}  // namespace ctrecon::cli
