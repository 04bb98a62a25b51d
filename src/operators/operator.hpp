#pragma once

#include <functional>
#include <optional>
#include <span>

#include "ctrecon/projector.hpp"
#include "devices/runner.hpp"
#include "operators/operator_kind.hpp"

namespace ctrecon {

/// A Projector's projection and one backprojection hold their buffers at the same time, so each gets half of the
/// memory.
inline constexpr Index kProjectorSharers = 2;

/// For `sharers`, see Job::sharers.
RunnerOptions runner_options(const ProjectorOptions& options, Index sharers, FaultHook fault_hook = {});

/// Throws InputError if the list names a view that the scan does not have, or is too long for an array.
void check_views(std::span<const Index> views, const Box& scan);

/// Returns the operation of all views that an Operator would run, for a plan that opens no device.
AnyOperation operation_for(OperatorKind kind, const Grid& grid, const Geometry& geometry,
                           const ProjectorOptions& options);

/// A projection or a backprojection from any source of float32 to any sink. The public Projector, and the commands
/// that project or backproject files, all run through this class.
class Operator {
 public:
  /// Checks the request and opens the devices. For `sharers`, see Job::sharers.
  Operator(OperatorKind kind, const Grid& grid, const Geometry& geometry, const ProjectorOptions& options,
           Index sharers = 1, FaultHook fault_hook = {});

  OperatorKind kind() const { return kind_; }
  const Job& job() const { return runner_->job(); }
  Runner& runner() { return *runner_; }
  /// Makes later runs use these views, or all views if the list is empty. Throws InputError for a view that the
  /// scan does not have.
  void select(std::span<const Index> views);

 private:
  template <class ConcreteOperation>
  void open(ConcreteOperation of_all_views, RunnerOptions options);

  OperatorKind kind_;
  Box whole_scan_;
  std::vector<Index> selected_;
  /// Changes the operation in place, because the executors refer to it and are kept from run to run.
  std::function<void(std::span<const Index>)> use_views_;
  std::optional<Runner> runner_;
};

}  // namespace ctrecon
