#include "ctrecon/fdk.hpp"

#include "operators/batches.hpp"
#include "operators/reconstruction.hpp"
#include "options/messages.hpp"

namespace ctrecon {

struct Fdk::State {
  State(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
      : scan{geometry.shape(), kProjectionArray},
        volume{grid.shape(), kVoxelArray},
        options(options),
        reconstruction(geometry, grid, options) {}

  Runner& adjoint_runner() {
    if (options.extend_rows || options.hounsfield) {
      throw InputError(with_option_names(
          "FDK has an adjoint only in its linear form; give `extend_rows`, and leave out `hounsfield`"));
    }
    if (!adjoint) {
      // From now on both directions hold their buffers at the same time, so each gets half of the memory.
      constexpr Index kSharers = 2;
      reconstruction.share_memory(kSharers);
      adjoint.emplace(std::make_shared<const FdkAdjoint>(reconstruction.tables(), scan.shape),
                      RunnerOptions{.devices = options.devices,
                                    .host_memory = options.host_memory,
                                    .on_notice = options.on_notice,
                                    .fault_hook = {},
                                    .sharers = kSharers});
    }
    return *adjoint;
  }

  const BatchItem scan;
  const BatchItem volume;
  const FdkOptions options;
  Reconstruction reconstruction;
  std::optional<Runner> adjoint;
};

Fdk::Fdk(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
    : state_(std::make_unique<State>(geometry, grid, options)) {}
Fdk::Fdk(Fdk&& other) noexcept = default;
Fdk& Fdk::operator=(Fdk&& other) noexcept = default;
Fdk::~Fdk() = default;

RunReport Fdk::operator()(ConstArrayView line_integrals, ArrayView volume, Index batch) {
  check_batch(batch, line_integrals, state_->scan, volume, state_->volume);
  RunReport all;
  for (Index item = 0; item < batch; ++item) {
    const auto source = array_source(item_of(line_integrals, item, batch), state_->scan.shape);
    const auto sink = array_sink(item_of(volume, item, batch), state_->volume.shape);
    state_->reconstruction.report_to(progress_of_item(state_->options.on_progress, item, batch));
    const RunReport own = state_->reconstruction.run(*source, *sink);
    all.weights = own.weights;
    add_run(all, own, 1 / static_cast<double>(batch));
  }
  return all;
}

void Fdk::adjoint(ConstArrayView volume, ArrayView line_integrals, Index batch) {
  Runner& runner = state_->adjoint_runner();
  check_batch(batch, volume, state_->volume, line_integrals, state_->scan);
  for (Index item = 0; item < batch; ++item) {
    const auto source = array_source(item_of(volume, item, batch), state_->volume.shape, kVoxelArray);
    const auto sink = array_sink(item_of(line_integrals, item, batch), state_->scan.shape, kProjectionArray);
    runner.run(*source, *sink, progress_of_item(state_->options.on_progress, item, batch));
  }
}

}  // namespace ctrecon
