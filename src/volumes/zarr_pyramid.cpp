#include "volumes/zarr_pyramid.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/host_limits.hpp"
#include "volumes/zarr_means.hpp"

namespace ctrecon {
namespace {

/// Each device fills one layer at a time, and leaves one unfinished where its share meets the next. More memory
/// than for this many layers would go unused.
constexpr Index kMostZarrLayersInMemory = 24;

/// Returns the bytes of one layer of chunks on every level.
Index bytes_of_one_layer(const std::vector<ZarrArray>& levels) {
  Index bytes = 0;
  for (const ZarrArray& array : levels) bytes += array.chunks_per_layer() * array.chunk_bytes();
  return bytes;
}

/// Returns the number of threads that compress chunks. Their buffers get a quarter of the memory, or as little as
/// an eighth if a layer of chunks then fits beside them and needs no scratch file.
Index zarr_threads(const std::vector<ZarrArray>& levels, Index memory_limit) {
  const ZarrArray& volume = levels.front();
  const Index spare_bytes = memory_limit - bytes_of_one_layer(levels);
  const Index bytes = spare_bytes >= memory_limit / 8 ? std::min(spare_bytes, memory_limit / 4) : memory_limit / 4;
  return std::clamp<Index>(bytes / zarr_thread_bytes(volume), 1,
                           std::min(host_threads(), volume.chunks_per_layer() * std::ssize(volume.layers())));
}

}  // namespace

std::filesystem::path zarr_samples_name(Index slice) { return fmt::format("{}samples.{}", kZarrWorkPrefix, slice); }

ZarrPyramid::ZarrPyramid(const PendingFolder& folder, const std::vector<ZarrArray>& levels, Range own_slices,
                         Index memory_limit)
    : folder_(folder),
      arrays_(levels),
      layers_(levels.front().layers().size()),
      pool_(zarr_threads(levels, memory_limit)) {
  host_bytes_ = pool_.size() * zarr_thread_bytes(levels.front());
  // Every level gets memory for the same number of layers, which may be a fraction.
  const Index layer_bytes = bytes_of_one_layer(levels);
  const double layers =
      std::clamp<double>(static_cast<double>(memory_limit - host_bytes_) / static_cast<double>(layer_bytes), 0,
                         kMostZarrLayersInMemory);
  for (const ZarrArray& array : levels) {
    const Index per_layer = array.chunks_per_layer();
    const Index chunks = std::min(static_cast<Index>(layers * static_cast<double>(per_layer)),
                                  per_layer * std::ssize(array.layers()));
    host_bytes_ += chunks * array.chunk_bytes();
    const std::string scratch_name = fmt::format("{}scratch.{}.{}", kZarrWorkPrefix, own_slices.begin, array.level);
    // A backlog of more than a layer lets the next layer fill while the pool compresses this one.
    levels_.emplace_back(folder, array, chunks, per_layer + 2 * pool_.size(), [&folder, scratch_name] {
      PosixFile file = folder.open(scratch_name);
      folder.remove(scratch_name);
      return file;
    });
  }
}

void ZarrPyramid::write(const Box& box, const void* voxels) {
  if (has_failed_) flush({0, arrays_.front().shape[0]});
  levels_.front().assembler.add(box, voxels, [this](ChunkAssembler::WholeChunk chunk) {
    Layer& layer = layer_at(chunk->box.z.begin);
    submit(layer, [this, &layer, chunk = std::move(chunk)]() mutable { store(0, std::move(chunk), layer); });
  });
}

void ZarrPyramid::take_over(const std::vector<Range>& runs, const StopToken& stop) {
  const auto slices_under = [this](Index level, Index z) {
    return arrays_[level].volume_slices(z, arrays_.front().shape[0]);
  };
  for (const Range run : runs) {
    const auto is_written = [&](Index level, Index z) { return hull(run, slices_under(level, z)) == run; };
    for (Index level = 0; level + 1 < std::ssize(arrays_); ++level) {
      const ZarrArray& array = arrays_[level];
      for (const Range z : array.layers()) {
        if (!is_written(level, z.begin) || is_written(level + 1, z.begin / 2)) continue;
        stop.throw_if_requested("stopped before the output was complete");
        const Range slices = slices_under(level, z.begin);
        Layer& layer = layer_at(slices.begin);
        array.for_each_chunk(array.box_of(z), [&](const Box& chunk) {
          submit(layer, [this, &array, &layer, chunk] {
            std::vector<std::byte> voxels(chunk.count() * array.element_bytes());
            read_zarr_box(folder_.path(), array, chunk, voxels.data());
            voxels = next_level_means(arrays_.front().shape, array, chunk, voxels.data());
            add_means(array.level + 1, halved(chunk), voxels, layer);
          });
        });
        flush(slices);
      }
    }
  }
}

void ZarrPyramid::submit(Layer& layer, std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    ++layer.tasks;
  }
  pool_.submit([this, &layer, task = std::move(task)]() mutable {
    std::exception_ptr failure;
    try {
      if (!is_stopping_) task();
    } catch (...) {
      failure = std::current_exception();
    }
    task = nullptr;  // A task that was dropped still holds its chunk.
    const std::lock_guard lock(mutex_);
    if (failure && !failure_) failure_ = failure;
    // The other tasks go on, because the layers that they complete can be kept for a resumed run.
    if (failure) has_failed_ = layer.has_failed = true;
    if (--layer.tasks == 0) task_ended_.notify_all();
  });
}

void ZarrPyramid::store(Index level, ChunkAssembler::WholeChunk chunk, Layer& layer) {
  const Box box = chunk->box;
  std::vector<std::byte> means;
  {
    std::vector<std::byte> buffer;
    const std::byte* const voxels = levels_[level].assembler.voxels_of(*chunk, buffer);
    if (std::optional<std::filesystem::path> name = levels_[level].writer.write(box, voxels)) {
      const std::lock_guard lock(mutex_);
      layer.written.push_back(*std::move(name));
    }
    if (level == 0) add_samples(box, voxels, layer);
    if (level + 1 == std::ssize(levels_)) return;
    means = next_level_means(arrays_.front().shape, arrays_[level], box, voxels);
  }
  chunk.reset();
  add_means(level + 1, halved(box), means, layer);
}

void ZarrPyramid::add_means(Index level, const Box& box, const std::vector<std::byte>& means, Layer& layer) {
  levels_[level].assembler.add(box, means.data(),
                               [&](ChunkAssembler::WholeChunk chunk) { store(level, std::move(chunk), layer); });
}

void ZarrPyramid::add_samples(const Box& chunk, const void* voxels, Layer& layer) {
  DisplaySamples samples(arrays_.front(), chunk, voxels);
  const std::filesystem::path name = zarr_samples_name(chunk.z.begin);
  {
    const std::lock_guard lock(mutex_);
    layer.samples.add(samples);
    if (++layer.chunks_sampled < arrays_.front().chunks_per_layer()) return;
    samples = std::exchange(layer.samples, {});
    layer.written.push_back(name);
  }
  samples.write(folder_.open(name));
}

void ZarrPyramid::flush(Range slices) {
  std::unique_lock lock(mutex_);
  for (const Range z : chunks_of(slices, arrays_.front().chunk[0])) {
    const Layer& layer = layer_at(z.begin);
    task_ended_.wait(lock, [&] { return layer.tasks == 0; });
    if (layer.has_failed) std::rethrow_exception(failure_);
  }
}

Paths ZarrPyramid::take_written(Range slices) {
  flush(slices);
  const std::lock_guard lock(mutex_);
  Paths names;
  for (const Range z : chunks_of(slices, arrays_.front().chunk[0]))
    std::ranges::copy(std::exchange(layer_at(z.begin).written, {}), std::back_inserter(names));
  return names;
}

}  // namespace ctrecon
