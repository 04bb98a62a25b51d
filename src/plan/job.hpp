#pragma once

#include <memory>
#include <optional>

#include "plan/operation.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

/// All that the planner knows about a run: the operation, and where its input and its output are stored.
struct Job {
  std::shared_ptr<const Operation> operation;
  Storage source{};
  Storage sink{};
  /// If set, only this range of the output's slowest axis is computed.
  std::optional<Range> slices{};
  /// This many jobs, this one included, hold equal shares of each memory limit.
  Index sharers = 1;

  const Box& input() const { return operation->input(); }
  const Box& output() const { return operation->output(); }
  Box wanted() const { return {output().x, output().y, slices.value_or(output().z)}; }
  /// Returns the work for a box of the output, in voxel updates. The whole output takes voxels x views updates.
  double updates(const Box& box) const {
    return static_cast<double>(box.count()) / static_cast<double>(output().count()) *
           static_cast<double>(operation->volume.count()) * static_cast<double>(operation->views());
  }
  double updates(const Part& part) const { return part.weight * updates(part.output); }
  /// Returns whether the device needs no buffers for the input of its steps.
  bool reads_in_place(const Device& device, const Buffers& buffers) const {
    return buffers.reads_in_place || in_place(source, device);
  }

  /// Returns the type of the samples that the operation gets.
  SampleType input_type() const { return source.stages ? SampleType::float32 : source.type; }
  /// Returns the box of the source that a box of the operation's input needs.
  Box stored(const Box& box) const { return source.stages ? source.stages->stored(box) : box; }
  /// Returns whether a few rows of a frame take about as long to read and to prepare as all of it.
  bool takes_whole_frames() const {
    return source.decoded_chunk || (source.stages && source.stages->takes_whole_frames());
  }
  /// Returns the memory in which a device brings steps of this shape to the operation.
  InputBytes bytes_for_steps(const Device& device, const Buffers& buffers, const Shape& step) const {
    const Index bytes_per_sample = reads_in_place(device, buffers) ? 0 : size_of(source.type);
    if (!source.stages) return {.step = whole(step).count() * bytes_per_sample};
    // A step that fills the resident box may bring any of its rows.
    const Shape staged{step[0], std::max(step[1], buffers.resident.y.size()), step[2]};
    return {.step = whole(source.stages->stored_shape(staged)).count() * bytes_per_sample,
            .working = whole(step).count() * kFloatBytes + source.stages->device_bytes(staged, device),
            .staged = staged,
            .staged_step = whole(step).count() * kFloatBytes};
  }
};

/// The bytes that a device allocates for a job's buffers. The planner adds up the same numbers that the back ends
/// allocate, so the two cannot drift apart.
struct Allocations {
  Allocations(const Job& job, const Device& device, const Buffers& buffers)
      : input(job.operation->input_bytes(job, device, buffers)),
        tiles(buffers.tiles * buffers.tile_values * kFloatBytes),
        resident(buffers.resident.count() * size_of(job.input_type())) {}

  Index total() const { return input.total() + tiles + resident; }

  InputBytes input;
  Index tiles;
  Index resident;
};

}  // namespace ctrecon
