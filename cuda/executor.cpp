#include "executor.hpp"

#include "backproject.hpp"
#include "engine/arrays.hpp"
#include "filter.hpp"
#include "launch.hpp"
#include "ring.hpp"

namespace ctrecon::cuda {
namespace {

/// Two batches take turns: one is uploaded while the other is filtered and backprojected.
struct Turn {
  DeviceMemory raw_views;
  Event started;
  Event finished;
  bool timed = true;  ///< its time is counted already
};

struct Tile {
  DeviceMemory values;
  Event finished;
};

class GpuExecutor final : public Executor {
 public:
  GpuExecutor(const Context& context, ExecutorSetup setup)
      : context_(context),
        setup_(std::move(setup)),
        job_(setup_.tables.job),
        allocator_(context, [this] { setup_.before(DeviceStep::allocation); }),
        stream_(allocator_.stream()),
        texture_(allocator_, setup_.buffers, setup_.precision),
        filter_(allocator_, setup_, stream_),
        filtered_(allocator_.event()) {
    const Buffers& buffers = setup_.buffers;
    const Allocations sizes(job_, setup_.device, buffers);
    for (Turn& turn : turns_) {
      turn = {allocator_.device_memory(sizes.raw_views), allocator_.event(cudaEventDefault),
              allocator_.event(cudaEventDefault)};
    }
    for (Index i = 0; i < std::ssize(tiles_); ++i) {
      tiles_[i] = {allocator_.device_memory(i < buffers.tiles ? buffers.tile_voxels * kFloatBytes : 0),
                   allocator_.event()};
    }
    if (sizes.raw_views + sizes.flats > 0) uploads_.emplace(allocator_, kUploadSlots, buffers.slot_bytes);
    if (buffers.tiles > 0) downloads_.emplace(allocator_, kDownloadSlots, buffers.slot_bytes);
  }

  ~GpuExecutor() override {
    context_.while_current([this] {
      if (uploads_) cudaStreamSynchronize(uploads_->stream().get());
      if (downloads_) cudaStreamSynchronize(downloads_->stream().get());
      cudaStreamSynchronize(stream_.get());
    });
  }

  void begin(const Part& part, Index tile, Sink& sink) override {
    const Context::Scope scope(context_);
    part_ = part;
    tile_ = &tiles_[tile];
    float* const array = downloads_ ? static_cast<float*>(tile_->values.get()) : sink.gpu_array();
    const Box& array_box = downloads_ ? part.voxels : job_.rays.volume;
    voxels_ = kernel_voxels(job_, part.voxels, array, array_box);
    launch(context_, setup_, [&] {
      check(
          cudaMemset3DAsync(pitched(array, array_box, part.voxels), 0, extent_in_bytes(part.voxels), stream_.get()),
          "clearing the voxels");
    });
    if (job_.has_flat_images && !part.rows.empty()) upload_flats();
  }

  void add(Range views, const Source& source, const Meter& meter) override {
    const Context::Scope scope(context_);
    Turn& turn = turns_[++batches_ % turns_.size()];
    wait_and_time(turn);
    const Box window{job_.rays.scan.x, part_.rows, views};
    const bool uploaded = turn.raw_views.get() != nullptr;
    if (uploaded) uploads_->upload(source, window, turn.raw_views.get(), stream_);

    const Batch batch(job_, setup_.buffers, part_, views);
    record(turn.started, stream_);
    filter_.apply(uploaded ? turn.raw_views.get() : source.gpu_array(), uploaded ? window : job_.rays.scan,
                  part_.rows, batch, texture_);
    record(filtered_, stream_);
    launch(context_, setup_, [&] {
      backproject(texture_.texture(), setup_.precision, kernel_views(job_, batch), voxels_, stream_.get());
    });
    record(turn.finished, stream_);
    turn.timed = false;
    meter(static_cast<double>(part_.voxels.count() * views.size()));
  }

  void finish() override {
    const Context::Scope scope(context_);
    record(tile_->finished, stream_);
  }

  void drain(const Part& part, Index tile, Sink& sink) override {
    const Context::Scope scope(context_);
    wait_for(tiles_[tile].finished);
    if (downloads_) downloads_->download(static_cast<const float*>(tiles_[tile].values.get()), part.voxels, sink);
  }

  Findings take_findings() override {
    const Context::Scope scope(context_);
    for (Turn& turn : turns_) wait_and_time(turn);
    return {std::exchange(compute_seconds_, 0), filter_.take_non_finite()};
  }

 private:
  void wait_and_time(Turn& turn) {
    if (!std::exchange(turn.timed, true)) compute_seconds_ += seconds_between(turn.started, turn.finished);
  }

  void upload_flats() {
    wait_for(filtered_);  // the part before still needs its own rows until then
    const Normalization& normalization = setup_.tables.normalization;
    const Shape shape{1, job_.rays.scan.y.size(), job_.columns()};
    const Box band{job_.rays.scan.x, part_.rows, {0, 1}};
    uploads_->upload(HostArraySource(normalization.dark_image.data(), shape), band, filter_.dark_image(), stream_);
    uploads_->upload(HostArraySource(normalization.gain_image.data(), shape), band, filter_.gain_image(), stream_);
  }

  const Context& context_;
  const ExecutorSetup setup_;
  const Job& job_;
  const Allocator allocator_;
  const Stream stream_;
  const ViewTexture texture_;
  RowFilter filter_;
  const Event filtered_;
  std::array<Turn, 2> turns_;
  std::array<Tile, 2> tiles_;
  std::optional<Ring> uploads_;
  std::optional<Ring> downloads_;

  Part part_;
  Tile* tile_ = nullptr;
  KernelVoxels voxels_{};
  std::size_t batches_ = 0;
  double compute_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const Context& context, const ExecutorSetup& setup) {
  return std::make_unique<GpuExecutor>(context, setup);
}

}  // namespace ctrecon::cuda
