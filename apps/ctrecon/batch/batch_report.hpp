#pragma once

#include "batch/supervisor.hpp"

namespace ctrecon::cli {

/// What became of each job, or in a dry run what will. `logs` is the folder of them all, and empty in a dry run.
std::string batch_table(const std::vector<BatchJob>& jobs, const Supervisor& supervisor,
                        const std::filesystem::path& logs);

/// The same. A dry run has no `logs`.
std::string batch_json(const std::vector<BatchJob>& jobs, const Supervisor& supervisor,
                       const std::optional<std::vector<std::filesystem::path>>& logs);

/// One line on what the checks found, with the expected time.
std::string batch_forecast(const std::vector<JobReport>& reports);

}  // namespace ctrecon::cli
