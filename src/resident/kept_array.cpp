#include "resident/kept_array.hpp"

#include <numeric>

#include "base/bulk_copy.hpp"
#include "base/tasks.hpp"
#include "devices/gpu_memory.hpp"
#include "engine/read_blocks.hpp"

namespace ctrecon {
namespace {

Index frame_bytes_of(const Box& box, SampleType type) { return box.x.size() * box.y.size() * size_of(type); }

/// Returns the number of views that are read at once. They fill whole floats, because copies to a GPU count in
/// floats. They are also as deep as the chunks of a compressed source.
Index views_per_read(const Storage& source, const Box& box) {
  const Index filling_floats = kFloatBytes / std::gcd(frame_bytes_of(box, source.type), kFloatBytes);
  return round_up(source.decoded_chunk.value_or(Shape{1, 1, 1})[0], filling_floats);
}

}  // namespace

void KeptArray::clear() {
  box_ = {};
  memory_.reset();
  allocated_floats_ = 0;
}

void KeptArray::resize(const Box& box, SampleType type) {
  const Index floats = ceil_div(box.count() * size_of(type), kFloatBytes);
  // The width of filtered views changes a little with the center column, which should not allocate each time.
  const Index spare = floats / 32;
  if (floats > allocated_floats_ || floats + 4 * spare < allocated_floats_) {
    clear();
    memory_ = gpu_ ? std::shared_ptr<float[]>(cuda::allocate_floats(*gpu_, floats + spare), cuda::free_floats)
                   : std::make_unique_for_overwrite<float[]>(floats + spare);
    allocated_floats_ = floats + spare;
  }
  box_ = box;
  type_ = type;
}

Index KeptArray::bytes_to_load(const Storage& source, const Box& box) {
  return source.thread_bytes +
         std::min(views_per_read(source, box), box.z.size()) * frame_bytes_of(box, source.type);
}

void KeptArray::load(const Source& source, const Box& box, Index host_bytes, const StopToken& stop) {
  const Storage stored = source.storage();
  resize(box, stored.type);
  const std::vector<Range> groups = cut(box.z, views_per_read(stored, box));
  const Index threads = stored.parallel ? threads_within(host_bytes, bytes_to_load(stored, box)) : 1;
  run_tasks(std::ssize(groups), threads, stop.as_progress_callback(), [&](Index group) {
    const Box views{box.x, box.y, groups[group]};
    const Index first = box.offset(views) * size_of(type_) / kFloatBytes;
    if (!gpu_) return source.read(views, memory_.get() + first);
    const Box floats{{0, ceil_div(views.count() * size_of(type_), kFloatBytes)}, {0, 1}, {0, 1}};
    const auto buffer = std::make_unique_for_overwrite<float[]>(floats.count());
    buffer[floats.count() - 1] = 0;  // The last views may not fill it.
    source.read(views, buffer.get());
    cuda::copy_to_card(floats, buffer.get(), floats, {memory_.get() + first, floats, *gpu_}, /*adds=*/false);
  });
}

Storage KeptArray::storage() const { return {.type = type_, .gpu = gpu_, .parallel = !gpu_, .in_memory = !gpu_}; }

std::optional<GpuBlock> KeptArray::on_gpu(const Box& /*box*/) const {
  return gpu_ ? std::optional(GpuBlock{memory_.get(), box_, *gpu_}) : std::nullopt;
}

void KeptArray::read(const Box& box, void* samples) const {
  if (!gpu_) return copy_region_in_bulk(box, size_of(type_), memory_.get(), box_, samples, box);
  if (type_ != SampleType::float32) throw std::logic_error("stored samples on a GPU can be used only in place");
  cuda::copy_from_card(box, {memory_.get(), box_, *gpu_}, static_cast<float*>(samples), box);
}

void KeptArray::write(const Box& box, const float* values) {
  if (!gpu_) return copy_region_in_bulk(box, kFloatBytes, values, box, memory_.get(), box_);
  cuda::copy_to_card(box, values, box, {memory_.get(), box_, *gpu_}, /*adds=*/false);
}

}  // namespace ctrecon
