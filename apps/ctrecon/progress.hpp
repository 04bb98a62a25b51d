#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/run.hpp"

namespace ctrecon::cli {

/// Returns a text such as "0.42 s", "3 min 05 s" or "2 h 10 min".
std::string format_duration(double seconds);

/// Returns the warnings that were printed by each Progress that has ended since the last call, without their
/// prefix.
std::vector<std::string> take_printed_warnings();

/// Shows a job's progress on standard error. A terminal gets one line that is redrawn, and a log gets occasional
/// plain lines. A short job shows nothing. While this object exists, SIGINT and SIGTERM ask the job to stop, and a
/// second SIGINT kills the process.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Returns whether a signal has asked the process to stop. Any thread may call it.
  static bool stop_is_requested();

  ProgressCallback on_progress();
  NoticeCallback on_notice();
  /// Prints a message on a line of its own, after erasing the progress line.
  void print(std::string_view message);
  /// Throws InputError if `is_strict` and a warning has been printed. A job with an Output checks that itself.
  void check_strict(bool is_strict) const;
  double seconds() const;

 private:
  struct Mark {
    double seconds;
    double fraction;
  };

  void update(double fraction);
  void erase_line();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool on_terminal_;
  double next_update_;
  std::optional<Mark> first_work_;
  bool line_shown_ = false;
  bool has_noticed_no_gpu_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace ctrecon::cli
