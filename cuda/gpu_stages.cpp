#include "gpu_stages.hpp"

#include "engine/arrays.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {

GpuStages::GpuStages(const Workplace& workplace, const Shape& step, Ring& uploads)
    : workplace_(workplace),
      stages_(StageList::of(workplace.setup.job.source)),
      uploads_(uploads),
      piece_(stages_.piece_on_gpu(step)),
      sizes_(stages_.sizes(piece_)),
      planes_(workplace.allocator.device_memory(2 * sizes_.plane * kFloatBytes)),
      scratch_(workplace.allocator.device_memory(sizes_.scratch * kFloatBytes)),
      counts_(workplace.allocator.device_memory(sizes_.counts * Index{sizeof(Index)})),
      computed_(workplace.allocator.event()) {
  tables_.reserve(sizes_.tables.size());
  for (const Index values : sizes_.tables)
    tables_.push_back({workplace.allocator.device_memory(values * kFloatBytes)});
  clear_counts();
}

void GpuStages::compute(const StoredSamples& samples, float* to, const Box& to_array, const Box& box) {
  for (const Range views : cut(box.z, piece_[0])) {
    stages_.run(samples, to, to_array, {box.x, box.y, views}, *this);
    record(computed_, workplace_.stream);
  }
}

Block<const float> GpuStages::table(std::size_t number, const TableUse& use) {
  HeldTable& held = tables_[number];
  if (intersection(held.box, use.box) != use.box) {
    if (use.box.count() > sizes_.tables[number]) throw std::logic_error("a stage needs more than it declared");
    wait_for(computed_);
    held.box = use.box;
    uploads_.upload(HostArraySource(use.table.values().data(), use.table.shape()), held.box, held.values.get(),
                    held.box, workplace_.stream);
  }
  return {static_cast<const float*>(held.values.get()), held.box, use.box};
}

void GpuStages::run(const Box& box, const RowFunction& function) {
  workplace_.launch([&](cudaStream_t stream) { run_row_function(box, function, stream); });
}

void GpuStages::clear_counts() {
  check(cudaMemsetAsync(counts(), 0, sizes_.counts * sizeof(Index), workplace_.stream.get()),
        "clearing the counts");
}

RowCounts GpuStages::take_bad_samples() {
  constexpr const char* kDoing = "reading the counts";
  std::vector<Index> values(sizes_.counts);
  check(cudaMemcpyAsync(values.data(), counts(), values.size() * sizeof(Index), cudaMemcpyDeviceToHost,
                        workplace_.stream.get()),
        kDoing);
  clear_counts();
  check(cudaStreamSynchronize(workplace_.stream.get()), kDoing);
  return stages_.row_counts(values);
}

}  // namespace ctrecon::cuda
