#include "cpu/cpu_backend.hpp"

#include <new>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "cpu/backproject.hpp"
#include "cpu/filter.hpp"

namespace ctrecon::cpu {
namespace {

template <class T>
std::unique_ptr<T[]> allocate(const ExecutorSetup& setup, Index count) {
  setup.before(DeviceStep::allocation);
  return std::make_unique_for_overwrite<T[]>(count);
}

/// Reads one batch on the calling thread while its own thread leads the OpenMP team through the one before.
class CpuExecutor final : public Executor {
 public:
  explicit CpuExecutor(const ExecutorSetup& setup)
      : setup_(setup),
        job_(setup.tables.job),
        threads_(static_cast<int>(setup.device.processors)),
        filter_(setup.tables, setup.buffers.transforms),
        filtered_(setup.buffers) {
    const Allocations sizes(job_, setup.device, setup.buffers);
    for (auto& samples : raw_views_) samples = allocate<std::byte>(setup, sizes.raw_views);
    for (Index i = 0; i < setup.buffers.tiles; ++i) tiles_[i] = allocate<float>(setup, setup.buffers.tile_voxels);
  }

  void begin(const Part& part, Index tile, Sink& /*sink*/) override {
    part_ = part;
    tile_ = tiles_[tile].get();
    cleared_ = leader_.submit([this] { clear_tile(); });
  }

  void add(Range views, const Source& source, const Meter& meter) override {
    slot_ = 1 - slot_;
    settle(computed_[slot_]);
    void* const samples = raw_views_[slot_].get();
    source.read({job_.rays.scan.x, part_.rows, views}, samples);
    setup_.before(DeviceStep::launch);
    computed_[slot_] = leader_.submit([this, views, samples, &meter] { compute(views, samples, meter); });
  }

  void finish() override {
    settle(cleared_);
    for (std::future<void>& computed : computed_) settle(computed);
  }

  void drain(const Part& part, Index tile, Sink& sink) override { sink.write(part.voxels, tiles_[tile].get()); }

  Findings take_findings() override {
    finish();
    return std::exchange(findings_, {});
  }

 private:
  void clear_tile() {
    const Index line = part_.voxels.x.size();
    const Index lines = part_.voxels.count() / line;
#pragma omp parallel for num_threads(threads_)
    for (Index i = 0; i < lines; ++i) std::fill_n(tile_ + i * line, line, 0.0F);
  }

  void compute(Range views, const void* samples, const Meter& meter) {
    if (!meter(0)) return;
    const Stopwatch stopwatch;
    const Batch batch(job_, setup_.buffers, part_, views);
    findings_.non_finite_input |= filter_.apply(samples, part_.rows, batch, filtered_);
    const KernelViews batch_views = kernel_views(job_, batch);
    // A large part takes many seconds a batch. Bands of a fraction of a second keep progress and stopping prompt.
    const Index band_voxels = (Index{1} << 22) * threads_;
    Box band = part_.voxels;
    const Index band_lines = round_up(ceil_div(band_voxels, band.x.size() * band.z.size()), kBlockLines);
    for (const Range lines : cut(part_.voxels.y, band_lines)) {
      band.y = lines;
      backproject(filtered_, batch_views, kernel_voxels(job_, band, tile_, part_.voxels), threads_);
      if (!meter(static_cast<double>(band.count() * views.size()))) break;
    }
    findings_.compute_seconds += stopwatch.seconds();
  }

  const ExecutorSetup setup_;
  const Job& job_;
  const int threads_;
  RowFilter filter_;
  FilteredViews filtered_;
  std::array<std::unique_ptr<std::byte[]>, 2> raw_views_;
  std::array<std::unique_ptr<float[]>, 2> tiles_;
  Part part_;
  float* tile_ = nullptr;
  int slot_ = 0;
  Findings findings_;
  std::future<void> cleared_;
  std::array<std::future<void>, 2> computed_;
  ThreadPool leader_{1};  // last, so that it finishes before the buffers go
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
      backproject(filtered, views, voxels, threads_);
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

 private:
  Index free_bytes_;
  int threads_;
};

}  // namespace

std::unique_ptr<Backend> open(const Device& device) { return std::make_unique<CpuBackend>(device); }

}  // namespace ctrecon::cpu
