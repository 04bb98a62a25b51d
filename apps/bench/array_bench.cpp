#include <cmath>

#include "base/stopwatch.hpp"
#include "bench.hpp"
#include "ctrecon/vector.hpp"
#include "reference/noise.hpp"

namespace ctrecon::bench {
namespace {

class ArrayBench final : public Bench {
 public:
  ArrayBench(const Workload& workload, Place place)
      : workload_(workload), scan_(workload.geometry.shape(), place), volume_(workload.grid.shape(), place) {
    reference::fill_with_noise(scan_);
  }

  Scan scan() const override { return {workload_.geometry, scan_}; }
  reference::LineIntegrals line_integrals() const override { return reference::noise; }
  float value_at(const reference::Voxel& voxel) const override {
    return reference::spots_of(volume_, {voxel}).values[0];
  }

  std::vector<Timing> run(const FdkOptions& options, int repeats) override {
    Fdk fdk(workload_.geometry, workload_.grid, options);
    fdk(scan_, volume_);
    fill(volume_, NAN);
    std::vector<Timing> timings(repeats);
    for (Timing& timing : timings) {
      const Stopwatch stopwatch;
      fdk(scan_, volume_);
      timing.seconds = stopwatch.seconds();
    }
    return timings;
  }

 private:
  const Workload& workload_;
  Vector scan_;
  Vector volume_;
};

}  // namespace

std::unique_ptr<Bench> array_bench(const Workload& workload, Memory memory) {
  return std::make_unique<ArrayBench>(workload, memory == Memory::gpu ? Place{0} : Place{});
}

}  // namespace ctrecon::bench
