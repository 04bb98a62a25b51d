#include "volumes/chunk_assembler.hpp"

#include <utility>

namespace ctrecon {

ChunkAssembler::ChunkAssembler(const ZarrArray& array, Index chunks_in_memory, Index backlog,
                               std::function<PosixFile()> make_scratch_file)
    : array_(array),
      backlog_(backlog),
      make_scratch_file_(std::move(make_scratch_file)),
      allocations_left_(chunks_in_memory) {}

void ChunkAssembler::add(const Box& box, const void* voxels, const std::function<void(WholeChunk)>& take) {
  array_.for_each_chunk(box, [&](const Box& chunk_box) {
    Chunk& chunk = find_or_start(chunk_box);
    const Box region = intersection(box, chunk_box);
    copy_into(chunk, region, box, voxels);
    if (WholeChunk complete = count_added(chunk, region.count())) take(std::move(complete));
  });
}

const std::byte* ChunkAssembler::voxels_of(const Chunk& chunk, std::vector<std::byte>& buffer) const {
  if (chunk.memory) return chunk.memory.get();
  buffer.resize(chunk.box.count() * array_.element_bytes());
  scratch_file_.value().read(chunk.scratch_offset, std::ssize(buffer), buffer.data());
  return buffer.data();
}

ChunkAssembler::Chunk& ChunkAssembler::find_or_start(const Box& box) {
  const Index key = key_of(box);
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] {
    return started_.contains(key) || !free_memory_.empty() ||
           whole_in_use_ < (allocations_left_ > 0 ? backlog_ : 1);
  });
  if (const auto found = started_.find(key); found != started_.end()) return *found->second;

  auto chunk = std::make_unique<Chunk>(Chunk{box, box.count()});
  if (!free_memory_.empty()) {
    chunk->memory = std::move(free_memory_.back());
    free_memory_.pop_back();
  } else if (allocations_left_ > 0) {
    chunk->memory = std::make_unique_for_overwrite<std::byte[]>(array_.chunk_bytes());
    --allocations_left_;
  } else if (!free_scratch_offsets_.empty()) {
    chunk->scratch_offset = free_scratch_offsets_.back();
    free_scratch_offsets_.pop_back();
  } else {
    if (!scratch_file_) scratch_file_.emplace(make_scratch_file_());
    chunk->scratch_offset = std::exchange(scratch_bytes_, scratch_bytes_ + array_.chunk_bytes());
  }
  return *(started_[key] = std::move(chunk));
}

void ChunkAssembler::copy_into(const Chunk& chunk, const Box& region, const Box& box, const void* voxels) const {
  const Index bytes = array_.element_bytes();
  if (chunk.memory) return copy_region(region, bytes, voxels, box, chunk.memory.get(), chunk.box);
  // The rows of a slice are gathered first, so that they take one write if they span the chunk.
  const Index rows_per_write = region.x == chunk.box.x ? region.y.size() : 1;
  std::vector<std::byte> rows(rows_per_write * region.x.size() * bytes);
  for (const Range z : cut(region.z, 1)) {
    for (const Range y : cut(region.y, rows_per_write)) {
      const Box piece{region.x, y, z};
      copy_region(piece, bytes, voxels, box, rows.data(), piece);
      scratch_file_.value().write(chunk.scratch_offset + chunk.box.offset(piece) * bytes, std::ssize(rows),
                                  rows.data());
    }
  }
}

ChunkAssembler::WholeChunk ChunkAssembler::count_added(Chunk& chunk, Index voxels) {
  std::unique_lock lock(mutex_);
  chunk.voxels_missing -= voxels;
  if (chunk.voxels_missing > 0) return nullptr;
  std::unique_ptr<Chunk> complete = std::move(started_.extract(key_of(chunk.box)).mapped());
  ++whole_in_use_;
  lock.unlock();
  return {complete.release(), [this](Chunk* used) { release(*std::unique_ptr<Chunk>(used)); }};
}

void ChunkAssembler::release(Chunk& chunk) {
  const std::lock_guard lock(mutex_);
  if (chunk.memory) {
    free_memory_.push_back(std::move(chunk.memory));
  } else {
    free_scratch_offsets_.push_back(chunk.scratch_offset);
  }
  --whole_in_use_;
  released_.notify_all();
}

}  // namespace ctrecon
