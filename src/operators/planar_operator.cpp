#include "operators/planar_operator.hpp"

namespace ctrecon {

Runner& PlanarOperator::runner_for(Index batch, std::span<const Index> views) {
  // Buffers for a smaller batch would serve, but would share each weight among fewer slices.
  if (!runner_ || batch > operation_->views_to_allow_for) {
    close();
    operation_ = std::make_shared<PlanarOperation>(geometry_, grid_, options_.model, is_forward_, batch);
    selected_.clear();
    runner_.emplace(operation_, runner_options(options_, kProjectorSharers));
  }
  if (batch != operation_->volume.z.size() || !std::ranges::equal(views, selected_)) {
    selected_.assign(views.begin(), views.end());
    operation_->select(batch, views);
    runner_->operation_changed();
  }
  return *runner_;
}

}  // namespace ctrecon
