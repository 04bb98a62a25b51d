#pragma once

#include "devices/runner.hpp"

namespace ctrecon {

/// Keeps a PlanarOperation and its runner from call to call, for batches of any size.
template <class ConcreteOperation>
class PlanarRunner {
 public:
  /// Returns the runner for a batch of this many slices. `make` returns the operation for that batch. It is called
  /// at first, and for each batch that is larger than any before.
  Runner& for_batch(Index batch, const RunnerOptions& options, const auto& make) {
    // Buffers for a smaller batch would serve, but would share each weight among fewer slices.
    if (!runner_ || batch > operation_->views_to_allow_for) {
      runner_.reset();
      operation_ = std::make_shared<ConcreteOperation>(make());
      runner_.emplace(std::shared_ptr<const PlanarOperation>(operation_), options);
    } else if (batch != operation_->volume.z.size()) {
      operation_->set_batch(batch);
      runner_->operation_changed();
    }
    return *runner_;
  }
  /// Call it only after for_batch().
  ConcreteOperation& operation() { return *operation_; }
  void free_buffers() {
    if (runner_) runner_->free_buffers();
  }

 private:
  std::shared_ptr<ConcreteOperation> operation_;
  std::optional<Runner> runner_;
};

}  // namespace ctrecon
