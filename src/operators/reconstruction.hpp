#pragma once

#include "corrections/stages/line_integrals.hpp"
#include "ctrecon/fdk.hpp"
#include "devices/runner.hpp"

namespace ctrecon {

/// Adds one run's report to `sum`. `weight` is that run's share of all the work.
void add_run(RunReport& sum, const RunReport& run, double weight);

/// FDK from any source to any sink. Every public form of FDK runs through this class.
class Reconstruction {
 public:
  /// Checks the request and opens the devices. Throws InputError or DevicesBusy.
  Reconstruction(const Geometry& geometry, const Grid& grid, const FdkOptions& options,
                 Normalization normalization = {}, FaultHook fault_hook = {}, bool opens_in_background = false)
      : on_progress_(options.on_progress),
        scan_shape_(geometry.shape()),
        operation_(std::make_shared<FdkOperation>(geometry, grid, options)),
        runner_(operation_, {options.devices, options.host_memory, options.on_notice, std::move(fault_hook),
                             opens_in_background}) {
    normalize_by(std::move(normalization));
  }

  /// See Runner::check_opening.
  void check_opening() { runner_.check_opening(); }
  /// Throws if the devices cannot be opened, or cannot hold a reconstruction from this source into a file.
  void check_devices(const Source& source) { runner_.prepare(storage_of(source), {}); }
  /// Returns the detector rows that are read for these slices.
  Range rows(Range slices) const;
  /// Returns the box of stored samples that is read for these slices from a source with this storage.
  Box stored_window(Range slices, const Storage& source) const;
  const SeenVoxels& mask() const { return operation_->tables.mask; }
  const FdkTables& tables() const { return operation_->tables; }
  /// free_buffers() and share_memory() work as they do in Runner.
  void free_buffers() { runner_.free_buffers(); }
  void share_memory(Index sharers) { runner_.share_memory(sharers); }
  /// Replaces FdkOptions::on_progress for later runs.
  void report_to(ProgressCallback on_progress) { on_progress_ = std::move(on_progress); }
  /// Call it only before the first run; see FdkOperation::kernel_limit.
  void limit_kernel_to(Kernel kernel) { operation_->kernel_limit = kernel; }
  /// Call it only before the first run.
  void normalize_by(Normalization normalization);

  /// Writes every voxel.
  RunReport run(const Source& source, Sink& sink) { return run(source, sink, {operation_->volume.z}); }
  /// Writes only these slices, with the values that they have in the whole volume. No range may be empty. A head
  /// start serves the first range; see Engine::run.
  RunReport run(const Source& source, Sink& sink, const std::vector<Range>& slices,
                HeadStart* head_start = nullptr);

 private:
  /// Returns the box of the filter's input that these slices need.
  Box input_for(Range slices) const;
  /// Returns the source's storage with the stages that resample it. Equal storages give the same stages, so that
  /// the devices keep their buffers from run to run.
  const Storage& storage_of(const Source& source);

  ProgressCallback on_progress_;
  Shape scan_shape_;
  /// A scan that is resampled is normalized by a stage before that, and not by the filter.
  Illumination illumination_;
  /// The storage of the last source, as it was given and as the devices take it.
  std::optional<Storage> given_storage_;
  Storage storage_;
  std::shared_ptr<FdkOperation> operation_;
  Runner runner_;
};

}  // namespace ctrecon
