#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "ctrecon/run.hpp"

namespace ctrecon::cli {

/// Such as "0.42 s", "3 min 05 s" or "2 h 10 min".
std::string format_duration(double seconds);

/// Shows a job's progress on standard error: one line that updates on a terminal, occasional plain lines in a
/// log, and nothing for a short job. While it lives, SIGINT and SIGTERM ask the job to stop; a second SIGINT kills.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  ProgressCallback on_progress();
  NoticeCallback on_notice();
  /// Prints a whole line, in place of the updating one.
  void print(std::string_view message);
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
};

}  // namespace ctrecon::cli
