#include <algorithm>
#include <limits>

#include "base/stopwatch.hpp"
#include "bench.hpp"
#include "caller_memory.hpp"
#include "reference/noise.hpp"

namespace ctrecon::bench {
namespace {

class Floats {
 public:
  Floats(const Shape& shape, Memory memory)
      : values_(memory == Memory::gpu
                    ? cuda::allocate_like_a_caller(0, whole(shape).count())
                    : std::shared_ptr<float>(new float[whole(shape).count()], std::default_delete<float[]>())),
        view_{values_.get(), shape, memory} {}

  ArrayView view() const { return view_; }

  void fill(const std::function<void(const Box&, float*)>& make) {
    const Box all = whole(view_.shape);
    if (view_.memory == Memory::host) return make(all, view_.data);
    const Index count = std::min(all.count(), Index{1} << 26);
    std::vector<float> staged(count);
    for (const Box& piece : contiguous_pieces(all, count)) {
      make(piece, staged.data());
      cuda::copy_like_a_caller(staged.data(), view_.data + all.offset(piece), piece.count());
    }
  }

  float at(const reference::Voxel& voxel) const {
    const float* const address = view_.data + whole(view_.shape).offset(voxel.x, voxel.y, voxel.z);
    if (view_.memory == Memory::host) return *address;
    float value = 0;
    cuda::copy_like_a_caller(address, &value, 1);
    return value;
  }

 private:
  std::shared_ptr<float> values_;
  ArrayView view_;
};

void fill_with_nan(const Box& box, float* values) {
  const Index plane = box.x.size() * box.y.size();
#pragma omp parallel for
  for (Index z = 0; z < box.z.size(); ++z)
    std::fill_n(values + z * plane, plane, std::numeric_limits<float>::quiet_NaN());
}

class ArrayBench final : public Bench {
 public:
  ArrayBench(const Workload& workload, Memory memory)
      : workload_(workload), scan_(workload.geometry.shape(), memory), volume_(workload.grid.shape(), memory) {
    scan_.fill(reference::fill_with_noise);
  }

  Scan scan() const override { return {workload_.geometry, scan_.view()}; }
  reference::LineIntegrals line_integrals() const override { return reference::noise; }
  float value_at(const reference::Voxel& voxel) const override { return volume_.at(voxel); }

  std::vector<Timing> run(const FdkOptions& options, int repeats) override {
    Fdk fdk(workload_.geometry, workload_.grid, options);
    fdk(scan_.view(), volume_.view());
    volume_.fill(fill_with_nan);
    std::vector<Timing> timings(repeats);
    for (Timing& timing : timings) {
      const Stopwatch stopwatch;
      fdk(scan_.view(), volume_.view());
      timing.seconds = stopwatch.seconds();
    }
    return timings;
  }

 private:
  const Workload& workload_;
  Floats scan_;
  Floats volume_;
};

}  // namespace

std::unique_ptr<Bench> array_bench(const Workload& workload, Memory memory) {
  return std::make_unique<ArrayBench>(workload, memory);
}

}  // namespace ctrecon::bench
