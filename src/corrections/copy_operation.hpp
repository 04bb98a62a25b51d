#pragma once

#include "plan/job.hpp"

namespace ctrecon {

/// Writes a box of its input as it is. With a source that has stages, it corrects a scan on the devices, as a
/// solver needs it. A step has Buffers::layers views and Buffers::scratch rows.
struct CopyOperation final : Operation {
  explicit CopyOperation(const Shape& shape) : CopyOperation(shape, whole(shape)) {}
  /// The output has the shape of `copied`, which is a box of the input.
  CopyOperation(const Shape& shape, const Box& copied) : copied(copied) {
    scan = whole(shape);
    volume = whole(shape_of(copied));
  }

  Part part_of(const Box& output) const override { return {output, shifted(output, copied)}; }
  std::vector<StepInput> steps_of(const Buffers& buffers, const Part& part) const override;
  Index count_steps(const Buffers& buffers, const Box& input) const override;
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  Rates rates(const Device& /*device*/) const override {
    return {.updates_per_sample = 4, .seconds_per_step = 2e-5};
  }
  /// A value is written once, where a backprojection would update it for every view.
  double load(const Box& /*output*/, int /*kernel*/) const override { return 1 / static_cast<double>(views()); }

  Box copied;
};

}  // namespace ctrecon
