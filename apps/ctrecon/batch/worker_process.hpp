#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/json.hpp"

namespace ctrecon::cli {

/// A copy of this process that answers requests, one at a time, and dies with it. Only a process that has started
/// neither threads nor CUDA can be copied, so the batch's own leaves all such work to these.
class WorkerProcess {
 public:
  /// `serve` runs in the copy, where standard error goes nowhere at first. Throws Error.
  explicit WorkerProcess(const std::function<Json(const Json&)>& serve);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  pid_t id() const { return id_; }
  /// It can be read once there is an answer, or the worker is dead.
  int descriptor() const { return socket_; }
  bool has_news(int milliseconds = 0) const;
  void send(const Json& request) const;
  /// Waits for it. Nothing if the worker died.
  std::optional<Json> receive() const;
  void signal(int number) const;
  /// Kills it, unless it is dead, and waits until it has let go of its files and devices. Returns how it died.
  std::string end();

 private:
  pid_t id_ = -1;
  int socket_ = -1;
};

}  // namespace ctrecon::cli
