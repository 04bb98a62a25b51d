#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <set>

#include "batch/needs.hpp"

namespace ctrecon::batch {

inline constexpr Index kMaxAttempts = 3;
/// A device is retired once so many jobs have failed there since the last that did not.
inline constexpr std::size_t kFailuresToRetire = 3;

struct Attempt {
  std::size_t job = 0;
  Grant grant;
};

enum class Ending {
  done,
  bad_input,      ///< another attempt would end the same
  busy,           ///< it waits, which costs no attempt
  device_failed,  ///< or its worker died
  other_failure,  ///< such as of the disk
};

/// Decides which job runs where and when, and which is tried again. It has no clock and starts nothing; times are
/// seconds from any origin.
class Dispatcher {
 public:
  Dispatcher(std::size_t devices, Index slots) : slots_(slots), devices_(devices) {}

  /// Jobs start in the order in which they are added.
  void add(std::size_t job, Needs needs);
  /// Takes the slots for one more attempt, if any can start.
  std::optional<Attempt> next(double now);
  /// Frees them. `culprit` is a position in the grant, if it is known which device failed. Returns whether the job
  /// will be tried again.
  bool end(const Attempt& attempt, Ending ending, std::optional<std::size_t> culprit, double now);

  bool has_waiting_jobs() const { return !waiting_.empty(); }
  /// Never all of them: with no better one, a job may as well use its attempts.
  bool is_retired(std::size_t device) const;

 private:
  /// Ever longer waits.
  struct Backoff {
    double next() { return seconds = std::min(2 * seconds, 30.0); }
    double seconds = 0.5;
  };
  struct JobState {
    Needs needs;
    Index failures = 0;
    std::set<std::size_t> failed_on{};
    /// After a failure on several devices that none is known for, it tries one half of them, and then the other.
    std::set<std::size_t> suspects{};
    /// A job for several devices rests by itself while they are busy, and lets the others pass.
    Backoff backoff{};
    double retry_time = 0;
  };
  struct DeviceState {
    Index slots_in_use = 0;
    /// Until when each slot rests that found the device busy.
    std::vector<double> retry_times{};
    Backoff backoff{};
    std::set<std::size_t> failed_jobs{};
  };

  Index free_slots(std::size_t device) const;
  std::vector<std::size_t> candidates(const JobState& job) const;
  std::optional<Grant> place(const JobState& job, double waiting_seconds) const;

  const Index slots_;
  std::vector<DeviceState> devices_;
  std::map<std::size_t, JobState> jobs_;
  std::list<std::size_t> waiting_;
};

}  // namespace ctrecon::batch
