#pragma once

#include "fdk/operation.hpp"
#include "fdk/view_batch.hpp"

namespace ctrecon {

/// The first half of FDK: it weights and filters line integrals, and writes the filtered views as [view, row,
/// column]. Column 0 of the output is the first of FdkTables::filtered_columns. A step has Buffers::layers views.
struct FilterOperation final : Operation {
  explicit FilterOperation(FdkOperation whole_method);

  Part part_of(const Box& output) const override;
  std::vector<StepInput> steps_of(const Buffers& buffers, const Part& part) const override;
  Index count_steps(const Buffers& buffers, const Box& input) const override {
    return fdk.count_steps(buffers, input);
  }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override {
    fdk.size_steps(job, budget, buffers);
  }
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  Index host_bytes() const override { return fdk.host_bytes(); }
  Rates rates(const Device& device) const override { return fdk.rates(device); }
  /// A value is written once, where a backprojection would update it for every view.
  double load(const Box& /*output*/, int /*kernel*/) const override { return 1 / static_cast<double>(views()); }

  /// Returns where the filter must put a step's views, so that each begins with the first pixel of the part.
  Batch batch_of(const Step& step) const;

  /// The filter takes its tables from this operation, and works in the buffers of its plain kernel.
  FdkOperation fdk;
};

}  // namespace ctrecon
