#include "ctrecon/fdk.hpp"

#include "operators/batches.hpp"
#include "operators/planar_runner.hpp"
#include "operators/reconstruction.hpp"
#include "options/messages.hpp"
#include "projectors/planar_fdk.hpp"

namespace ctrecon {

struct Fdk::State {
  State(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
      : scan{geometry.shape(), kProjectionArray},
        volume{grid.shape(), kVoxelArray},
        options(options),
        reconstruction(geometry, grid, options) {}

  bool is_linear() const { return !options.extend_rows && !options.hounsfield; }
  /// A single slice takes the general path, which repairs its bad samples.
  bool takes_planes(ConstArrayView input, ConstArrayView output, Index batch) const {
    return batch > 1 && is_linear() && PlanarFdk::serves(reconstruction.tables()) &&
           input.memory != Memory::spread && output.memory != Memory::spread;
  }

  /// Once the adjoint or a batch of slices is used, each direction has half of the memory, and either its general
  /// or its planar operation holds buffers.
  RunnerOptions shared_options() {
    constexpr Index kSharers = 2;
    if (!std::exchange(shares_memory, true)) reconstruction.share_memory(kSharers);
    return {.devices = options.devices,
            .host_memory = options.host_memory,
            .on_notice = options.on_notice,
            .fault_hook = {},
            .sharers = kSharers};
  }

  RunReport run_planes(bool is_transposed, ConstArrayView input, ArrayView output, Index batch) {
    if (!is_transposed) reconstruction.free_buffers();
    if (is_transposed && adjoint) adjoint->free_buffers();
    Runner& runner = (is_transposed ? planar_adjoint : planar).for_batch(batch, shared_options(), [&] {
      return PlanarFdk(reconstruction.tables(), is_transposed, batch);
    });
    (is_transposed ? output.shape : input.shape) = shape_of(runner.job().operation->scan);
    RunReport report =
        runner.run(*array_source(input, input.shape), *array_sink(output, output.shape), options.on_progress);
    report.weights = reconstruction.tables().weighting;
    return report;
  }

  const BatchItem scan;
  const BatchItem volume;
  const FdkOptions options;
  Reconstruction reconstruction;
  std::optional<Runner> adjoint;
  PlanarRunner<PlanarFdk> planar;
  PlanarRunner<PlanarFdk> planar_adjoint;
  bool shares_memory = false;
};

Fdk::Fdk(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
    : state_(std::make_unique<State>(geometry, grid, options)) {}
Fdk::Fdk(Fdk&& other) noexcept = default;
Fdk& Fdk::operator=(Fdk&& other) noexcept = default;
Fdk::~Fdk() = default;

RunReport Fdk::operator()(ConstArrayView line_integrals, ArrayView volume, Index batch) {
  check_batch(batch, line_integrals, state_->scan, volume, state_->volume);
  if (state_->takes_planes(line_integrals, volume, batch))
    return state_->run_planes(/*is_transposed=*/false, line_integrals, volume, batch);
  state_->planar.free_buffers();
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
  if (!state_->is_linear()) {
    throw InputError(with_option_names(
        "FDK has an adjoint only in its linear form; give `extend_rows`, and leave out `hounsfield`"));
  }
  check_batch(batch, volume, state_->volume, line_integrals, state_->scan);
  if (state_->takes_planes(volume, line_integrals, batch)) {
    state_->run_planes(/*is_transposed=*/true, volume, line_integrals, batch);
    return;
  }
  state_->planar_adjoint.free_buffers();
  if (!state_->adjoint) {
    state_->adjoint.emplace(std::make_shared<const FdkAdjoint>(state_->reconstruction.tables(), state_->scan.shape),
                            state_->shared_options());
  }
  for (Index item = 0; item < batch; ++item) {
    const auto source = array_source(item_of(volume, item, batch), state_->volume.shape, kVoxelArray);
    const auto sink = array_sink(item_of(line_integrals, item, batch), state_->scan.shape, kProjectionArray);
    state_->adjoint->run(*source, *sink, progress_of_item(state_->options.on_progress, item, batch));
  }
}

}  // namespace ctrecon
