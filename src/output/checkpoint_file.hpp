#pragma once

#include "base/stopwatch.hpp"
#include "files/posix_file.hpp"
#include "output/job_identity.hpp"
#include "solvers/checkpoints.hpp"

namespace ctrecon {

/// Stores a solver's state in OUTPUT.partial.checkpoint: the arrays as raw float32, and then a trailer with their
/// CRC-32. Each save replaces the whole file atomically. The caller must hold the output's lock for as long as this
/// object lives. An output that is only a preview gets no checkpoints.
class CheckpointFile final : public solvers::Checkpoints {
 public:
  /// Continues from an existing checkpoint if the output has `resume` set, and otherwise removes it. A damaged one
  /// is removed too. Throws InputError if the checkpoint to continue from belongs to another job and `overwrite` is
  /// not set.
  CheckpointFile(const Output& output, JobIdentity job, std::vector<std::filesystem::path> inputs,
                 const IterateOptions& options);

  std::vector<double> residuals() const override { return residuals_; }
  void load(const solvers::State& state) override;
  void offer(const solvers::State& state, const std::vector<double>& residuals) override;
  /// Deletes the checkpoint and any half-written one, but never a file that is an input of the job.
  void remove();

 private:
  void save(const solvers::State& state, const std::vector<double>& residuals);

  const std::filesystem::path output_;
  const std::filesystem::path path_;
  const JobIdentity job_;
  const std::vector<std::filesystem::path> inputs_;
  const IterateOptions& options_;
  /// The checkpoint to continue from stays open until load(), because its name may pass to another job's.
  std::optional<PosixFile> found_;
  std::vector<double> residuals_;
  std::vector<double> numbers_;
  Stopwatch since_last_;
  double seconds_to_wait_;
};

}  // namespace ctrecon
