// Explains the plans of `fdk` and of `iterate`.

#include "base/notice.hpp"
#include "ctrecon/scan_jobs.hpp"
#include "devices/host.hpp"
#include "devices/machine_file.hpp"
#include "devices/speed_trials.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "operators/operator.hpp"
#include "options/choices.hpp"
#include "plan/explain.hpp"
#include "plan/explain_solver.hpp"
#include "solvers/domain.hpp"
#include "solvers/problem.hpp"
#include "solvers/solver_options.hpp"

namespace ctrecon {
namespace {

/// The host and the listed devices, of this machine or of a description, with their speeds for one operation.
struct PlannedMachine {
  PlannedMachine(const AnyOperation& operation, const std::string& list, const PlanOptions& options,
                 const NoticeCallback& on_notice) {
    if (options.machine.empty()) {
      DeviceSet opened(list, on_notice);
      opened.measure_speeds();
      devices = opened.describe();
      const std::vector<double> speeds = speeds_for(operation, opened, devices, /*times_kernels=*/true);
      for (std::size_t i = 0; i < devices.size(); ++i) devices[i].speed = speeds[i];
    } else {
      const Machine machine = read_machine(options.machine);
      devices = as_separate_devices(list.empty() ? default_choices(machine) : choose_devices(list, machine));
      for (Device& device : devices) device.speed *= base_of(operation)->rates(device).relative_speed;
      for (const Device& device : machine.devices) {
        if (!device.gpu) host = device;
      }
    }
    for (Device& device : devices) {
      if (options.format == Format::text) device.name = printable(device.name);
    }
  }

  Device host = host_device();
  std::vector<Device> devices;
};

}  // namespace

std::string plan(const Scan& scan, const Grid& grid, const FdkOptions& options, const PlanOptions& plan_options) {
  Job job = ScanReconstruction::job_for(scan, grid, options);
  const PlannedMachine machine(std::static_pointer_cast<const FdkOperation>(job.operation), options.devices,
                               plan_options, options.on_notice);
  job.source.bytes_per_second = machine.host.read_bytes_per_second;
  job.sink.bytes_per_second = machine.host.write_bytes_per_second;
  const Plan split = make_plan(job, machine.devices, host_budget(options.host_memory, machine.host));
  for (const std::string& notice : split.notices) notify(options.on_notice, notice);
  return explain(job, split, plan_options.format);
}

std::string plan_iterate(const Scan& scan, const Grid& grid, const IterateOptions& options,
                         const PlanOptions& plan_options) {
  ProjectorOptions projector = options.projector;
  projector.model = solvers::model_for(options, scan.geometry(), grid);
  const SolverOptions resolved = solvers::resolved(options.solver, scan.geometry().shape()[0]);
  const solvers::Solver& solver = solvers::solver_for(resolved.method);
  const AnyOperation forward = operation_for(OperatorKind::forward, grid, scan.geometry(), projector);
  const AnyOperation adjoint = operation_for(OperatorKind::adjoint, grid, scan.geometry(), projector);
  const PlannedMachine machine(adjoint, projector.devices, plan_options, projector.on_notice);

  const Job projection{.operation = base_of(forward), .sharers = kProjectorSharers};
  const Job backprojection{.operation = base_of(adjoint), .sharers = kProjectorSharers};
  SolverJob job{.forward = projection,
                .adjoint = backprojection,
                .method = std::string(name_of(resolved.method)),
                .vectors = solvers::vectors_needed(resolved),
                .iterations = solvers::most_iterations(resolved),
                .passes_to_start = solver.passes_to_start,
                .passes_per_iteration = solver.passes_per_iteration,
                .scan_file = PreparedScan::storage_for(scan, PreparedScan::For::solver)};
  job.scan_file.bytes_per_second = machine.host.read_bytes_per_second;
  job.volume_file.bytes_per_second = machine.host.write_bytes_per_second;
  const SolverPlan split(job, machine.devices, host_budget(projector.host_memory, machine.host));
  for (const std::string& notice : split.notices()) notify(projector.on_notice, notice);
  return split.explain(plan_options.format);
}

}  // namespace ctrecon
