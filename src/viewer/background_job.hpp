#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/stopwatch.hpp"
#include "viewer/settings.hpp"

namespace ctrecon::viewer {

/// Runs the whole `fdk` command on a thread of its own, from the files, while the page goes on showing planes. Any
/// thread may call it.
class BackgroundJob {
 public:
  BackgroundJob() = default;
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;
  /// Cancels the job, and waits for it.
  ~BackgroundJob();

  /// With `replaces_own_output`, the job replaces the output if an earlier job of this object wrote it. Any other
  /// file is replaced only under --overwrite. Throws InputError if there is no output, or if a job is running.
  void start(const Settings& settings, bool replaces_own_output);
  void cancel() { is_cancelled_ = true; }
  /// Returns the state, the progress and the messages of the last job.
  Json status() const;

 private:
  enum class State { idle, running, done, failed, cancelled };

  void run(const std::filesystem::path& scan_path, FdkArguments arguments);

  mutable std::mutex mutex_;
  State state_ = State::idle;
  double fraction_ = 0;
  Stopwatch stopwatch_;
  double seconds_ = 0;
  std::string error_;
  std::vector<std::string> notices_;
  /// The time of the last change that a job of this object made to the output.
  std::optional<std::filesystem::file_time_type> written_;
  std::atomic<bool> is_cancelled_ = false;
  std::thread thread_;
};

}  // namespace ctrecon::viewer
