#pragma once

#include "operators/operator.hpp"

namespace ctrecon {

/// The projection or the matched backprojection of batches of 2D slices. The scan must satisfy is_planar().
class PlanarOperator {
 public:
  /// The three values must outlive the operator. It opens the devices at its first call.
  PlanarOperator(bool is_forward, const Grid& grid, const Geometry& geometry, const ProjectorOptions& options)
      : is_forward_(is_forward), grid_(grid), geometry_(geometry), options_(options) {}

  /// Returns the runner for this many slices and these views, or all views if the list is empty. The views must
  /// exist. The job takes the sinograms as [slice, view, column].
  Runner& runner_for(Index batch, std::span<const Index> views);
  /// Frees the buffers.
  void close() { runner_.reset(); }

 private:
  bool is_forward_;
  const Grid& grid_;
  const Geometry& geometry_;
  const ProjectorOptions& options_;
  std::shared_ptr<PlanarOperation> operation_;
  std::vector<Index> selected_;
  std::optional<Runner> runner_;
};

}  // namespace ctrecon
