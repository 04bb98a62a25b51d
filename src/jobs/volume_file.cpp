#include "ctrecon/volume_file.hpp"

#include "base/stepped_box.hpp"
#include "devices/host.hpp"
#include "files/input_states.hpp"
#include "jobs/stream_region.hpp"
#include "output/warning_log.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {

struct VolumeFile::State {
  explicit State(const std::filesystem::path& path)
      : voxels(open_volume(path), {}, 1), warnings(warnings_in(describe_volume(path).settings)) {
    // A folder may have a million files. A job that replaces it replaces all of them, so a few stand for the rest.
    constexpr std::ptrdiff_t kMostWatchedFiles = 8;
    const Paths& all = voxels.stored().files;
    files.add({all.begin(), all.begin() + std::min(std::ssize(all), kMostWatchedFiles)});
  }

  BinnedRegion voxels;
  Warnings warnings;
  InputStates files;
};

VolumeFile::VolumeFile(const std::filesystem::path& path) : state_(std::make_shared<State>(path)) {}

const Grid& VolumeFile::grid() const { return state_->voxels.stored().grid; }
const std::string& VolumeFile::units() const { return state_->voxels.stored().units; }
const std::vector<std::string>& VolumeFile::warnings() const { return state_->warnings; }

Array VolumeFile::read(const VoxelRegion& region, Index step, const ProgressCallback& on_progress) const {
  const auto wanted = SteppedBox::within({region.x, region.y, region.z}, step, grid().shape(), {"x", "y", "z"});
  check_host_holds(whole(wanted.shape()).count(), "the region");
  Array samples(wanted.shape());
  // Reading single slices would decode a chunk of several slices again for each of them.
  const bool has_deep_chunks =
      state_->voxels.stored().source->storage().decoded_chunk.value_or(Shape{1, 1, 1})[0] > 1;
  stream_region(state_->voxels, has_deep_chunks ? std::vector{wanted.box} : wanted.boxes_to_read(),
                {[&](const Box& block, const float* values) { wanted.pick(block, values, samples); }}, 0,
                on_progress);
  state_->files.check_files();
  return samples;
}

}  // namespace ctrecon
