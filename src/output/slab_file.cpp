#include "output/slab_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "files/output_places.hpp"
#include "output/slice_progress.hpp"
#include "plan/shares.hpp"
#include "volumes/folder_volume_writer.hpp"

namespace ctrecon {
namespace {

PosixFile lock_slab(const Output& output, const Paths& inputs) {
  const std::filesystem::path path = slab_path(output.path, output.shard);
  for (const std::filesystem::path& input : inputs) {
    if (same_file(path, input)) throw_would_destroy(output.path, input);
  }
  std::optional<PosixFile> file = open_locked(path, output.path, Leftover::keep, output.path);
  if (!file) throw_is_being_written(path);
  return *std::move(file);
}

}  // namespace

Range slices_of(const VolumeTarget& output, Index shard_index, Index slices) {
  const Shard shard{shard_index, output.shard.count};
  // Shards end at multiples of kSlabGrain, which suits the kernels, unless that would make them too unequal.
  Index grain = slices >= 8 * kSlabGrain * shard.count ? kSlabGrain : 1;
  if (const FolderSharing* const sharing = output.format->sharing; sharing != nullptr && sharing->grain != nullptr)
    grain = sharing->grain(slices, shard.count);
  const auto start = [&](Index index) {
    return std::min(ceil_div(slices, grain) * index / shard.count * grain, slices);
  };
  return {start(shard.index), start(shard.index + 1)};
}

std::filesystem::path slab_path(const std::filesystem::path& output, Shard shard) {
  return work_path(output, fmt::format("{}-of-{}", shard.index, shard.count));
}

RawArray slab_array(const Shape& volume, Range slices) {
  // The file starts with the slab's first slice, so the offset of the volume's slice 0 is negative.
  return {-slices.begin * volume[1] * volume[2] * kFloatBytes, volume, kFloatBytes};
}

SlabFile::SlabFile(const VolumeTarget& output, const Shape& volume, const Paths& inputs)
    : output_(output.path),
      slices_(slices_of(output, output.shard.index, volume[0])),
      voxels_(slab_array(volume, slices_)),
      file_(lock_slab(output, inputs)) {}

SlabFile::~SlabFile() {
  if (!keep_ && has_its_name(file_)) ::unlink(file_.name().c_str());
}

void SlabFile::check_space(Index bytes) const { check_free_space(file_, bytes, output_); }

bool SlabFile::is_intact(Range /*slices*/) const {
  const std::optional<SliceProgress> progress = SliceProgress::read(file_);
  return progress && progress->follows_voxels();
}

void SlabFile::lay_out(const VolumeHeader& header) {
  const Index bytes = slices_.size() * header.slice_bytes();
  check_file_size_limit(bytes, output_);
  claim_space(file_, bytes, output_);
}

void SlabFile::write(const Box& box, const void* voxels) {
  writer_.write(voxels_, box, voxels);
  check_has_its_name(file_);
}

void SlabFile::sync(Range slices) const {
  voxels_.sync(file_, slices);
  check_has_its_name(file_);
}

void SlabFile::clear() {
  if (keep_.exchange(false)) file_.resize(0);
}

void SlabFile::sync_layout() const {
  file_.sync();
  sync_folder(folder_of(file_.name()));
}

}  // namespace ctrecon
