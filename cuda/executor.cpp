#include "executor.hpp"

#include "computation.hpp"
#include "engine/resident_rows.hpp"
#include "gpu_stages.hpp"
#include "launch.hpp"
#include "plan/cuts.hpp"
#include "transfers.hpp"
#include "vector_kernels.hpp"

namespace ctrecon::cuda {
namespace {

/// Progress is counted when work is enqueued, so within a step the host may run only about this many voxel updates
/// ahead of the GPU. Waiting more often would leave the GPU idle.
constexpr double kUpdatesAhead = 2e10;

/// The buffer and the timers of one step. Two of them take turns, so that one step is uploaded while the other is
/// computed.
struct Turn {
  DeviceMemory raw_input;
  Event started;
  Event finished;
  bool timed = true;  ///< true once its time has been added to the total
};

struct Tile {
  DeviceMemory values;
  /// The slabs in which the tile's part is finished, and an event for each.
  std::vector<Box> slabs{};
  std::vector<Event> finished{};
};

std::unique_ptr<Computation> computation_in(const Workplace& workplace) {
  return std::visit([&](const auto& operation) { return make_computation(*operation, workplace); },
                    workplace.setup.operation);
}

class GpuExecutor final : public Executor {
 public:
  GpuExecutor(const Context& context, ExecutorSetup setup)
      : context_(context),
        setup_(std::move(setup)),
        job_(setup_.job),
        allocator_(context, [this] { setup_.before(DeviceStep::allocation); }),
        stream_(allocator_.stream()),
        computation_(computation_in({allocator_, setup_, stream_})),
        paced_(allocator_.event()),
        joined_(allocator_.event()),
        resident_input_(allocator_.device_memory(Allocations(job_, setup_.device, setup_.buffers).resident)),
        transfers_(allocator_, setup_) {
    const Buffers& buffers = setup_.buffers;
    const Allocations sizes(job_, setup_.device, buffers);
    for (Turn& turn : turns_) {
      turn = {allocator_.device_memory(sizes.input.step), allocator_.event(cudaEventDefault),
              allocator_.event(cudaEventDefault)};
    }
    if (job_.source.stages) {
      stages_.emplace(Workplace{allocator_, setup_, stream_}, sizes.input.staged, *transfers_.uploads());
      staged_input_ = allocator_.device_memory(sizes.input.staged_step);
    }
    for (Index i = 0; i < std::ssize(tiles_); ++i) {
      tiles_[i].values = allocator_.device_memory(i < buffers.tiles ? buffers.tile_values * kFloatBytes : 0);
      while (std::ssize(tiles_[i].finished) < (buffers.held_steps > 0 ? kMostEndingSlabs : 1))
        tiles_[i].finished.push_back(allocator_.event());
    }
  }

  ~GpuExecutor() override {
    context_.while_current([this] { cudaStreamSynchronize(stream_.get()); });
  }

  void keep_input(const Box& box) override { resident_ = {box, job_.takes_whole_frames()}; }

  void join(GpuStream stream) override {
    const Context::Scope scope(context_);
    callers_stream_ = static_cast<cudaStream_t>(stream);
    check(cudaEventRecord(joined_.get(), *callers_stream_),
          "following the caller's stream, which must be on the arrays' GPU");
    wait_for(joined_, stream_);
  }

  void begin(const Part& part, Index tile, Sink& sink) override {
    const Context::Scope scope(context_);
    tile_ = &tiles_[tile];
    step_.part = part;
    step_.values = static_cast<float*>(tile_->values.get());
    step_.values_box = part.output;
    if (part.in_place) {
      const GpuBlock block = sink.on_gpu(part.output).value();
      step_.values = block.values;
      step_.values_box = block.box;
    }
    if (!part.in_place || !sink.adds()) {
      launch(context_, setup_, [&] {
        check(cudaMemset3DAsync(pitched(step_.values, step_.values_box, part.output), 0,
                                extent_in_bytes(part.output), stream_.get()),
              "clearing the output");
      });
    }
    if (Ring* const uploads = transfers_.uploads()) computation_->upload_tables(part, *uploads);

    tile_->slabs = {part.output};
    held_ = 0;
    steps_before_holding_ = kUnlimited;
    if (setup_.buffers.held_steps > 0 && !part.input.empty()) {
      steps_before_holding_ =
          std::ssize(job_.operation->steps_of(setup_.buffers, part)) - setup_.buffers.held_steps;
      tile_->slabs.clear();
      const Index slices_at_once = job_.operation->kernel_traits(setup_.buffers.kernel).slices_at_once;
      for (const Range z : ending_slabs(part.output.z, slices_at_once))
        tile_->slabs.push_back({part.output.x, part.output.y, z});
    }
  }

  void add(const StepInput& input, double updates, const Source& source, const Meter& meter) override {
    const Context::Scope scope(context_);
    if (callers_stream_)
      return compute(input, bring(input, source, nullptr), [](double /*fraction*/) { return true; });

    Turn& turn = turns_[++steps_ % turns_.size()];
    wait_and_time(turn);
    std::vector<Samples> samples = bring(input, source, static_cast<std::byte*>(turn.raw_input.get()));
    record(turn.started, stream_);
    for (Index i = 0; stages_ && i < input.boxes; ++i) samples[i] = run_stages(samples[i], input.box(i), i);
    double counted = 0;
    compute(input, samples, [&](double fraction) {
      if (fraction * updates - counted < kUpdatesAhead || fraction >= 1) return true;
      wait_for(paced_);
      record(paced_, stream_);
      const double before = std::exchange(counted, fraction * updates);
      return meter(counted - before);
    });
    record(turn.finished, stream_);
    turn.timed = false;
    meter(updates - counted);
  }

  void finish() override {
    const Context::Scope scope(context_);
    if (resident_.serves(step_.part)) resident_.complete(step_.part);
    // The first slab has taken each held step at once, which kept the GPU busy while the next step was uploaded.
    finish_slab(0);
    for (std::size_t slab = 1; slab < tile_->slabs.size(); ++slab) {
      for (Index slot = 0; slot < held_; ++slot) computation_->add_held(slot, tile_->slabs[slab]);
      finish_slab(slab);
    }
    if (held_ > 0) record(turns_[steps_ % turns_.size()].finished, stream_);
    if (const auto stream = std::exchange(callers_stream_, std::nullopt)) {
      check(cudaStreamWaitEvent(*stream, tile_->finished[0].get()), "ordering two streams");
    }
  }

  void drain(const Part& part, Index number, Sink& sink) override {
    const Context::Scope scope(context_.whole_card());
    const Tile& tile = tiles_[number];
    const GpuBlock values{static_cast<float*>(tile.values.get()), part.output, setup_.device.gpu.value()};
    for (std::size_t slab = 0; slab < tile.slabs.size(); ++slab) {
      wait_for(tile.finished[slab]);
      if (!part.in_place) transfers_.deliver(values, tile.slabs[slab], sink, adds_to(sink, part));
    }
  }

  Findings take_findings() override {
    const Context::Scope scope(context_);
    for (Turn& turn : turns_) wait_and_time(turn);
    return {std::exchange(compute_seconds_, 0),
            stages_ ? stages_->take_bad_samples() : computation_->take_bad_samples()};
  }

 private:
  /// A dense array on this GPU that holds one box of a step.
  using Samples = StoredSamples;

  /// Returns an array for each box of the step. A box that is not on this GPU yet is brought into the resident
  /// input, or else into `turn_buffer`. Samples that the stages have yet to correct always go into that buffer.
  std::vector<Samples> bring(const StepInput& input, const Source& source, std::byte* turn_buffer) {
    std::vector<Samples> arrays;
    for (Index i = 0; i < input.boxes; ++i) {
      const Box box = input.box(i);
      if (const std::optional<GpuBlock> block = transfers_.find_here(source, job_.stored(box))) {
        arrays.push_back({block->values, block->box});
      } else if (resident_.serves(step_.part) && !stages_) {
        for (const Box& missing : resident_.missing(step_.part, box))
          transfers_.fetch(source, missing, resident_input_.get(), resident_.box(), stream_);
        arrays.push_back({resident_input_.get(), resident_.box()});
      } else {
        const Box stored = job_.stored(box_to_bring(box));
        if (!stored.empty()) transfers_.fetch(source, stored, turn_buffer, stored, stream_);
        arrays.push_back({turn_buffer, stored});
        turn_buffer += stored.count() * size_of(job_.source.type);
      }
    }
    return arrays;
  }

  /// Returns the box of the input that must be brought for one box of a step. It is empty if all is resident.
  Box box_to_bring(const Box& box) const {
    if (!resident_.serves(step_.part)) return box;
    Box all;
    for (const Box& missing : resident_.missing(step_.part, box)) all = hull(all, missing);
    return all;
  }

  /// Corrects the stored samples for box number `index` of a step, and returns the array that then holds the box.
  Samples run_stages(const Samples& stored, const Box& box, Index index) {
    const bool is_resident = resident_.serves(step_.part);
    float* const values = is_resident ? static_cast<float*>(resident_input_.get())
                                      : static_cast<float*>(staged_input_.get()) + index * box.count();
    const Box& array = is_resident ? resident_.box() : box;
    if (!stored.box.empty()) stages_->compute(stored, values, array, box_to_bring(box));
    return {values, array};
  }

  void compute(const StepInput& input, const std::vector<Samples>& samples, const Pace& pace) {
    const bool holds = steps_before_holding_-- <= 0;
    step_.boxes = input.boxes;
    for (step_.box_index = 0; step_.box_index < step_.boxes; ++step_.box_index) {
      step_.box = input.box(step_.box_index);
      step_.samples = samples[step_.box_index].values;
      step_.samples_box = samples[step_.box_index].box;
      holds ? computation_->hold(step_, held_) : computation_->add(step_, pace);
    }
    if (holds) computation_->add_held(held_++, tile_->slabs.front());
  }

  /// Call it once all steps have been added to a slab of the part.
  void finish_slab(std::size_t slab) {
    if (const std::optional<Rescaling> rescaling = job_.operation->rescaling) {
      launch(context_, setup_, [&] {
        enqueue_rescaling(tile_->slabs[slab], *rescaling, step_.values, step_.values_box, stream_.get());
      });
    }
    record(tile_->finished[slab], stream_);
  }

  void wait_and_time(Turn& turn) {
    if (!std::exchange(turn.timed, true)) compute_seconds_ += seconds_between(turn.started, turn.finished);
  }

  const Context& context_;
  const ExecutorSetup setup_;
  const Job& job_;
  const Allocator allocator_;
  const Stream stream_;
  const std::unique_ptr<Computation> computation_;
  const Event paced_;
  const Event joined_;
  std::array<Turn, 2> turns_;
  std::array<Tile, 2> tiles_;
  const DeviceMemory resident_input_;
  std::optional<GpuStages> stages_;
  DeviceMemory staged_input_;
  /// This member follows all memory, so that its copies end before any is freed.
  Transfers transfers_;

  Step step_{};
  Tile* tile_ = nullptr;
  std::optional<cudaStream_t> callers_stream_;
  ResidentRows resident_;
  /// The number of the part's steps that are held, and of those that come before the first held one.
  Index held_ = 0;
  Index steps_before_holding_ = 0;
  std::size_t steps_ = 0;
  double compute_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const Context& context, const ExecutorSetup& setup) {
  return std::make_unique<GpuExecutor>(context, setup);
}

}  // namespace ctrecon::cuda
