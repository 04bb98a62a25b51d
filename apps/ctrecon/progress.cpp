#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"
#include "output/warning_log.hpp"

namespace ctrecon::cli {
namespace {

// These times are in seconds.
constexpr double kTerminalDelay = 1;
constexpr double kTerminalInterval = 0.2;
constexpr double kShortestLogInterval = 5;
constexpr double kLongestLogInterval = 60;

std::atomic<bool> stop_requested = false;
Warnings printed_warnings;

void handle_stop_signals(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  // A second SIGINT kills the process, but a second SIGTERM must not: timeout(1) sends one SIGTERM to the process
  // and another to its group.
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGTERM, &action, nullptr);
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  ::sigaction(SIGINT, &action, nullptr);
}

bool can_redraw_lines() {
  const char* const kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  const long whole = std::lround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::vector<std::string> take_printed_warnings() { return std::exchange(printed_warnings, {}); }

Progress::Progress()
    : on_terminal_(can_redraw_lines()), next_update_(on_terminal_ ? kTerminalDelay : kShortestLogInterval) {
  handle_stop_signals([](int) { stop_requested = true; });
  // The job must survive if the process that reads its log goes away.
  std::signal(SIGPIPE, SIG_IGN);
}

Progress::~Progress() {
  std::ranges::move(warnings_, std::back_inserter(printed_warnings));
  erase_line();
  handle_stop_signals(SIG_DFL);
}

bool Progress::stop_is_requested() { return stop_requested; }

ProgressCallback Progress::on_progress() {
  return [this](double fraction) {
    update(fraction);
    return !stop_requested;
  };
}

NoticeCallback Progress::on_notice() {
  return [this](std::string_view message) { print(message); };
}

void Progress::print(std::string_view message) {
  // Each operator of a job opens the devices, and the first one has already said that there is no GPU.
  if (message.starts_with(kUsingTheCpu) && std::exchange(has_noticed_no_gpu_, true)) return;
  if (message.starts_with(kWarningPrefix)) warnings_.emplace_back(message.substr(kWarningPrefix.size()));
  erase_line();
  std::fputs(fmt::format("ctrecon: {}\n", printable(message)).c_str(), stderr);
}

void Progress::check_strict(bool is_strict) const {
  if (is_strict && !warnings_.empty()) throw InputError(refusal_of(warnings_));
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::update(double fraction) {
  const double now = seconds();
  // The rate is measured from the first finished work, because the setup before it does not recur.
  if (!first_work_ && fraction > 0) first_work_ = {now, fraction};
  if (now < next_update_) return;

  std::string line = fmt::format("{:3.0f}% after {}", std::floor(100 * fraction), format_duration(now));
  if (first_work_ && fraction > first_work_->fraction && fraction < 1) {
    const double left =
        std::ceil((1 - fraction) * (now - first_work_->seconds) / (fraction - first_work_->fraction));
    line += fmt::format(", about {} left", left < 60 ? fmt::format("{} s", left) : format_duration(left));
  }
  if (on_terminal_) {
    std::fputs(fmt::format("\rctrecon: {}\033[K", line).c_str(), stderr);
    line_shown_ = true;
    next_update_ = now + kTerminalInterval;
  } else {
    print(line);
    next_update_ = now + std::clamp(now / 4, kShortestLogInterval, kLongestLogInterval);
  }
}

void Progress::erase_line() {
  if (line_shown_) std::fputs("\r\033[K", stderr);
  line_shown_ = false;
}

}  // namespace ctrecon::cli
