#include "cpu/cpu_backend.hpp"

#include <new>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "cpu/aligned_floats.hpp"
#include "cpu/backproject.hpp"
#include "cpu/computation.hpp"
#include "cpu/cpu_stages.hpp"
#include "cpu/sum_views.hpp"

namespace ctrecon::cpu {
namespace {

/// Reads a step on the calling thread, while a thread of its own leads the OpenMP team through the previous step.
class CpuExecutor final : public Executor {
 public:
  explicit CpuExecutor(const ExecutorSetup& setup)
      : setup_(setup),
        threads_(static_cast<int>(setup.device.processors)),
        computation_(std::visit([this](const auto& operation) { return make_computation(*operation, setup_); },
                                setup_.operation)) {
    const Allocations sizes(setup.job, setup.device, setup.buffers);
    for (auto& samples : raw_input_) {
      setup.before(DeviceStep::allocation);
      samples = std::make_unique_for_overwrite<std::byte[]>(sizes.input.step);
    }
    if (setup.job.source.stages) {
      setup.before(DeviceStep::allocation);
      stages_.emplace(StageList::of(setup.job.source), sizes.input.staged, threads_);
    }
    for (Index i = 0; i < setup.buffers.tiles; ++i) {
      setup.before(DeviceStep::allocation);
      tiles_[i] = aligned_floats(setup.buffers.tile_values);
    }
  }

  void begin(const Part& part, Index tile, Sink& /*sink*/) override {
    part_ = part;
    tile_ = tiles_[tile].get();
    cleared_ = leader_.submit([this] { clear_tile(); });
  }

  void add(const StepInput& input, double updates, const Source& source, const Meter& meter) override {
    const double updates_per_box = updates / static_cast<double>(input.boxes);
    for (Index i = 0; i < input.boxes; ++i) {
      slot_ = 1 - slot_;
      wait_and_rethrow(computed_[slot_]);
      void* const samples = raw_input_[slot_].get();
      const Box box = input.box(i);
      const Box stored = setup_.job.stored(box);
      source.read(stored, samples);
      setup_.before(DeviceStep::launch);
      const Step step{part_, box, samples, stored, tile_, part_.output, i, input.boxes};
      computed_[slot_] =
          leader_.submit([this, step, updates_per_box, &meter] { compute(step, updates_per_box, meter); });
    }
  }

  void finish() override {
    wait_for_steps();
    if (const std::optional<Rescaling> rescaling = setup_.job.operation->rescaling)
      leader_.submit([&] { rescale_tile(*rescaling); }).get();
  }

  void drain(const Part& part, Index tile, Sink& sink) override {
    sink.put(part.output, tiles_[tile].get(), adds_to(sink, part));
  }

  Findings take_findings() override {
    wait_for_steps();
    return {std::exchange(compute_seconds_, 0),
            stages_ ? stages_->take_bad_samples() : computation_->take_bad_samples()};
  }

 private:
  void wait_for_steps() {
    wait_and_rethrow(cleared_);
    for (std::future<void>& computed : computed_) wait_and_rethrow(computed);
  }

  void rescale_tile(Rescaling rescaling) {
    float* const values = tile_;
    const Index count = part_.output.count();
#pragma omp parallel for simd num_threads(threads_)
    for (Index i = 0; i < count; ++i) values[i] = rescaling.of(values[i]);
  }

  void clear_tile() {
    const Index line = part_.output.x.size();
    const Index lines = part_.output.count() / line;
#pragma omp parallel for num_threads(threads_)
    for (Index i = 0; i < lines; ++i) std::fill_n(tile_ + i * line, line, 0.0F);
  }

  void compute(Step step, double updates, const Meter& meter) {
    if (!meter(0)) return;
    const Stopwatch stopwatch;
    if (stages_) {
      step.samples = stages_->compute({step.samples, step.samples_box}, step.box);
      step.samples_box = step.box;
    }
    double counted = 0;
    computation_->add(step, [&](double fraction) {
      const double before = std::exchange(counted, fraction * updates);
      return meter(counted - before);
    });
    meter(updates - counted);
    compute_seconds_ += stopwatch.seconds();
  }

  const ExecutorSetup setup_;
  const int threads_;
  const std::unique_ptr<Computation> computation_;
  std::array<std::unique_ptr<std::byte[]>, 2> raw_input_;
  std::optional<CpuStages> stages_;
  std::array<AlignedFloats, 2> tiles_;
  Part part_;
  float* tile_ = nullptr;
  int slot_ = 0;
  double compute_seconds_ = 0;
  std::future<void> cleared_;
  std::array<std::future<void>, 2> computed_;
  // This member comes last, so that its thread finishes before the buffers are freed.
  ThreadPool leader_{1};
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Device& device)
      : free_bytes_(device.free_bytes), threads_(static_cast<int>(device.processors)) {}

  Index free_bytes() const override { return free_bytes_; }

  double measure_speed() const override {
    constexpr int kSide = 64;
    const FilteredViews filtered({.width = kSide, .height = kSide, .layers = kMaxLayers});
    const KernelViews views = trial_views(kSide, 1);
    const int lines = static_cast<int>(kBlockLines) * threads_;
    std::vector<float> values(Index{kSide} * lines * kSide);
    const KernelVoxels voxels{values.data(),         kSide,
                              Index{kSide} * lines,  {-kSide / 2, -lines / 2, -kSide / 2},
                              {kSide, lines, kSide}, {}};
    double fastest = 0;
    for (int trial = 0; trial < 3; ++trial) {
      const Stopwatch stopwatch;
      backproject(filtered, views, voxels, LaneLayout::patch, threads_);
      fastest = std::max(fastest, static_cast<double>(values.size()) * views.count / stopwatch.seconds() / 1e9);
    }
    return fastest;
  }

  std::unique_ptr<Executor> make_executor(const ExecutorSetup& setup) const override {
    try {
      setup.before(DeviceStep::allocation);
      return std::make_unique<CpuExecutor>(setup);
    } catch (const std::bad_alloc&) {
      throw OutOfMemory("the host has no memory left");
    }
  }

  void sum_views(const ViewSums& sums, std::span<const SummedView> views, float* values) const override {
    cpu::sum_views(sums, views, values, threads_);
  }

 private:
  Index free_bytes_;
  int threads_;
};

}  // namespace

std::unique_ptr<Backend> open(const Device& device) { return std::make_unique<CpuBackend>(device); }

}  // namespace ctrecon::cpu
