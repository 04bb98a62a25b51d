#include "output/shared_folder.hpp"

#include "base/digest.hpp"
#include "base/if_readable.hpp"
#include "output/slabs.hpp"
#include "output/trailer.hpp"
#include "volumes/folder_volume_writer.hpp"

namespace ctrecon {
namespace {

/// The folder lies beside the output's real place, because it must be renamed to that.
std::filesystem::path shared_folder_prefix(const Output& output) {
  return work_path(real_folder_path(output.path), "shards-");
}

std::filesystem::path shared_folder_path(const Output& output, const Json& facts, Index shards) {
  return shared_folder_prefix(output).concat(Digest().add(facts.dump()).add(std::to_string(shards)).text());
}

}  // namespace

bool shares_a_folder(const VolumeTarget& output) {
  return output.shard.count > 1 && output.format->sharing != nullptr && !has_automatic_window(output.voxels);
}

std::unique_ptr<VolumeWriter> make_share_writer(const Grid& grid, const VolumeTarget& output, const Paths& inputs,
                                                const JobIdentity& job, Range slices) {
  return output.format->sharing->make_writer(grid, output, inputs,
                                             {shared_folder_path(output, job.facts(), output.shard.count), slices});
}

void remove_unused_shared_folders(const VolumeTarget& output) {
  if (output.format->sharing == nullptr) return;
  const std::filesystem::path prefix = shared_folder_prefix(output);
  Paths unused;
  for (const std::filesystem::directory_entry& entry : entries_of(folder_of(prefix))) {
    if (entry.path().filename().string().starts_with(prefix.filename().string())) unused.push_back(entry.path());
  }
  for (const Shard shard : shards_with_files(output.path)) {
    if (unused.empty()) return;
    const std::filesystem::path slab = slab_path(output.path, shard);
    if (is_locked(slab)) return;
    const auto trailer = if_readable([&] { return read_trailer(open_input(slab)).value_or(Json()); });
    if (!trailer) return;
    if (trailer->is_null()) continue;
    const std::filesystem::path used = shared_folder_path(output, trailer->at("job"), shard.count).filename();
    std::erase_if(unused, [&](const std::filesystem::path& folder) { return folder.filename() == used; });
  }
  for (const std::filesystem::path& folder : unused) remove_shared_folder(*output.format->sharing->layout, folder);
}

SharedSlices::SharedSlices(const Grid& grid, const VolumeTarget& output, const Paths& inputs,
                           const JobIdentity& job)
    : output_(output),
      list_(std::make_unique<SlabFile>(output, grid.shape(), inputs)),
      writer_(
          make_share_writer(grid, output, inputs, job, slices_of(output, output.shard.index, grid.size().z()))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): the JSON parser is called with its exceptions turned off.
SharedSlices::~SharedSlices() {
  writer_.reset();
  list_.reset();
  remove_unused_shared_folders(output_);
}

void SharedSlices::clear() {
  list_->clear();
  writer_->clear();
}

void SharedSlices::sync_layout() const {
  writer_->sync_layout();
  list_->sync_layout();
}

void SharedSlices::sync(Range slices) const {
  writer_->sync(slices);
  check_has_its_name(progress_file());
}

}  // namespace ctrecon
