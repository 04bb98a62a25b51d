#pragma once

#include "base/stopwatch.hpp"
#include "output/job_identity.hpp"
#include "solvers/checkpoints.hpp"

namespace ctrecon {

/// A solver's state in OUTPUT.partial.checkpoint, which is replaced whole. Hold the output's lock while it lives.
class CheckpointFile final : public solvers::Checkpoints {
 public:
  /// Takes up an earlier one if the output asks for that, and else removes it. Throws InputError if it is that of
  /// another job, and may not be replaced.
  CheckpointFile(const Output& output, JobIdentity job, std::vector<std::filesystem::path> inputs,
                 const IterateOptions& options);

  std::vector<double> residuals() const override { return residuals_; }
  void load(const solvers::State& state) override;
  void offer(const solvers::State& state, const std::vector<double>& residuals) override;
  void remove();

 private:
  void save(const solvers::State& state, const std::vector<double>& residuals);

  const std::filesystem::path path_;
  const JobIdentity job_;
  const std::vector<std::filesystem::path> inputs_;
  const IterateOptions& options_;
  std::vector<double> residuals_;
  std::vector<double> numbers_;
  Stopwatch since_last_;
  double seconds_to_wait_;
};

}  // namespace ctrecon
