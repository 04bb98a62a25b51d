#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "plan/plan.hpp"

namespace ctrecon {

struct Task {
  Part part;
  /// What to allocate if the device's present buffers do not hold the part.
  Buffers buffers;
};

/// Who does which part during one run. Each device starts with its share of the plan. Any thread may call it.
class Scheduler {
 public:
  Scheduler(const Job& job, const Plan& plan);

  /// Ends the device's last task and gives it another: its own next one, or work taken from a device that lags.
  /// Blocks while others may still give work up. Returns nothing once the run is over or has failed.
  std::optional<Task> next(std::size_t device);
  /// Counts work on the present task. False if the run has failed, and the device should stop.
  bool advance(std::size_t device, double updates);
  /// Takes the device's task back, and cuts its work smaller or moves it to others. Throws DevicesBusy if
  /// nothing can take it.
  void ran_out_of_memory(std::size_t device, const Buffers& failed);
  /// The first failure ends the run.
  void fail(std::exception_ptr error);
  bool failed();

  /// Waits until no task is left or the run has failed. False on a timeout.
  bool wait_until_over(std::chrono::milliseconds timeout);
  void rethrow_failure();
  double fraction_done();
  std::vector<std::string> take_notices();

 private:
  struct Lane {
    Budget budget;
    bool usable = false;
    std::deque<Task> queue{};
    std::optional<Task> running{};
    double running_done = 0;  ///< voxel updates
    double done = 0;          ///< the same, of all tasks
    double busy_seconds = 0;  ///< on finished tasks
    Stopwatch since_task_began{};
    int memory_failures = 0;
  };

  bool over() const;
  static double speed(const Lane& lane);
  double seconds_left(const Lane& lane) const;
  bool enqueue(Lane& lane, const Box& output);
  void take_over_work(Lane& idle);
  void hand_over(const Lane& retired, const Box& output);

  const Job& job_;
  const bool may_take_over_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Lane> lanes_;
  std::vector<std::string> notices_;
  std::exception_ptr failure_;
};

}  // namespace ctrecon
