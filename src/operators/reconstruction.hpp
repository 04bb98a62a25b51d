#pragma once

#include "ctrecon/fdk.hpp"
#include "devices/runner.hpp"
#include "fdk/tables.hpp"

namespace ctrecon {

/// FDK from any source to any sink. Every public form of FDK is a client of this one.
class Reconstruction {
 public:
  /// Checks the job and opens the devices. Throws InputError or DevicesBusy.
  Reconstruction(const Geometry& geometry, const Grid& grid, const FdkOptions& options,
                 Normalization normalization = {}, FaultHook fault_hook = {}, bool opens_in_background = false)
      : on_progress_(options.on_progress),
        tables_(geometry, grid, options),
        runner_(
            tables_.job, &tables_,
            {options.devices, options.host_memory, options.on_notice, std::move(fault_hook), opens_in_background}) {
    normalize_by(std::move(normalization));
  }

  /// See Runner::check_opening.
  void check_opening() { runner_.check_opening(); }
  /// Throws if they cannot be opened, or cannot hold the job into a file.
  void check_devices(const Source& source) { runner_.prepare(source.storage(), {}); }
  /// The detector rows that it reads for those slices.
  Range rows(Range slices) const {
    const Box& volume = tables_.job.volume;
    return part_of(tables_.job, {volume.x, volume.y, slices}).input.y;
  }
  /// These only before the first run.
  void limit_kernel_to(Kernel kernel) { tables_.job.kernel_limit = kernel; }
  void normalize_by(Normalization normalization) {
    tables_.job.has_flat_images = !normalization.gain_image.empty();
    tables_.normalization = std::move(normalization);
  }

  /// Writes every voxel.
  RunReport run(const Source& source, Sink& sink) { return run(source, sink, {tables_.job.volume.z}); }
  /// Writes only those slices, with the values that they have in the whole volume. No range may be empty.
  RunReport run(const Source& source, Sink& sink, const std::vector<Range>& slices);

 private:
  ProgressCallback on_progress_;
  FdkTables tables_;
  Runner runner_;
};

}  // namespace ctrecon
