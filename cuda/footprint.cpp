#include "computation.hpp"
#include "footprint_kernels.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {
namespace {

/// Enqueues the resampling between the real and the upright pixels of a piece.
template <class Function>
void resample(const FootprintOperation& operation, const Workplace& workplace, const Block<const float>& input,
              const Block<float>& output) {
  operation.for_each_resampling(input, output, [&](const Box& box, const Resampling& resampling) {
    workplace.launch([&](cudaStream_t stream) { run_row_function(box, Function{resampling}, stream); });
  });
}

class FootprintProjection final : public Computation {
 public:
  FootprintProjection(const FootprintForward& operation, const Workplace& workplace)
      : workplace_(workplace),
        operation_(operation),
        peaks_(workplace.allocator.device_memory(FootprintForward::peak_bytes(workplace.setup.buffers))),
        sums_(workplace.allocator.device_memory(workplace.setup.buffers.scratch * Index{sizeof(int)})),
        upright_(workplace.allocator.device_memory(operation.upright_bytes(workplace.setup.buffers))) {}

  void add(const Step& step, const Pace& pace) override {
    const std::vector<DetectorPiece> pieces =
        operation_.pieces_of(step.part.output, step.box, workplace_.setup.buffers);
    if (pieces.empty()) return;
    const auto sides = static_cast<float>(operation_.voxel_size.head<2>().sum());
    workplace_.launch([&](cudaStream_t stream) { find_scale(step.input(), sides, scale(), stream); });
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      add_piece(pieces[i], step);
      if (!pace(static_cast<double>(i + 1) / static_cast<double>(pieces.size()))) return;
    }
  }

 private:
  float* scale() const { return static_cast<float*>(peaks_.get()); }

  void add_piece(const DetectorPiece& piece, const Step& step) const {
    // Every card gives a block this much shared memory.
    constexpr Index kLeastSharedBytes = 48 * kKiB;
    const FootprintBatch batch = operation_.footprints_of(piece);
    auto* const sums = static_cast<int*>(sums_.get());
    auto* const upright = static_cast<float*>(upright_.get());
    const bool resamples = operation_.resamples();
    workplace_.launch([&](cudaStream_t stream) {
      check(cudaMemsetAsync(sums, 0, batch.layout.count() * sizeof(int), stream), "clearing a buffer");
      add_shadows(batch, {static_cast<const float*>(step.samples), step.samples_box, piece.voxels}, scale(), sums,
                  std::max(workplace_.setup.device.shared_bytes, kLeastSharedBytes), stream);
      finish_pixels(operation_.secants_of(piece), sums, scale(),
                    resamples ? Block<float>(upright, piece.upright, piece.upright) : step.output(piece.pixels),
                    /*adds=*/!resamples, stream);
    });
    if (!resamples) return;
    resample<ResampleToDetector>(operation_, workplace_, {upright, piece.upright, piece.upright},
                                 step.output(piece.pixels));
  }

  const Workplace workplace_;
  const FootprintForward& operation_;
  const DeviceMemory peaks_;
  const DeviceMemory sums_;
  const DeviceMemory upright_;
};

class FootprintBackprojection final : public Computation {
 public:
  FootprintBackprojection(const FootprintAdjoint& operation, const Workplace& workplace)
      : workplace_(workplace),
        operation_(operation),
        lines_(workplace.allocator.device_memory(
            FootprintAdjoint::running_sum_bytes(workplace.setup.device, workplace.setup.buffers))),
        upright_(workplace.allocator.device_memory(operation.upright_bytes(workplace.setup.buffers))) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    auto* const lines = static_cast<float2*>(lines_.get());
    auto* const upright = static_cast<float*>(upright_.get());
    for (const DetectorPiece& piece : operation_.pieces_of(step.box, step.part.output, workplace_.setup.buffers)) {
      Block<const float> pixels(static_cast<const float*>(step.samples), step.samples_box, piece.pixels);
      if (operation_.resamples()) {
        resample<SpreadToUpright>(operation_, workplace_, pixels, {upright, piece.upright, piece.upright});
        pixels = {upright, piece.upright, piece.upright};
      }
      workplace_.launch([&](cudaStream_t stream) {
        sum_columns(operation_.secants_of(piece), pixels, lines, stream);
        collect_shadows(operation_.footprints_of(piece), lines, step.output(piece.voxels), stream);
      });
    }
  }

 private:
  const Workplace workplace_;
  const FootprintAdjoint& operation_;
  const DeviceMemory lines_;
  const DeviceMemory upright_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FootprintForward& forward, const Workplace& workplace) {
  return std::make_unique<FootprintProjection>(forward, workplace);
}

std::unique_ptr<Computation> make_computation(const FootprintAdjoint& adjoint, const Workplace& workplace) {
  return std::make_unique<FootprintBackprojection>(adjoint, workplace);
}

}  // namespace ctrecon::cuda
