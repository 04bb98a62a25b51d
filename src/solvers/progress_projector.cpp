#include "solvers/progress_projector.hpp"

#include <algorithm>

#include "ctrecon/errors.hpp"

namespace ctrecon::solvers {

ProgressProjector::ProgressProjector(Projector& projector, Places places, ProgressCallback on_progress,
                                     double passes)
    : projector_(projector),
      places_(std::move(places)),
      on_progress_(std::move(on_progress)),
      all_views_(passes * static_cast<double>(projector.geometry().shape()[0])) {}

ProgressCallback ProgressProjector::standstill() const {
  if (!on_progress_) return {};
  return [on_progress = on_progress_, done = fraction_done()](double /*fraction*/) { return on_progress(done); };
}

ProgressProjector ProgressProjector::uncounted(Projector& projector) const {
  return {projector, places_, standstill(), 1};
}

CallOptions ProgressProjector::count_call(const std::vector<Index>& views) {
  CallOptions options{.views = views};
  if (!on_progress_) return options;
  const auto count = static_cast<double>(views.empty() ? geometry().shape()[0] : std::ssize(views));
  const auto report = [this, before = views_done_, count](double fraction) {
    return on_progress_(std::min((before + fraction * count) / all_views_, 1.0));
  };
  views_done_ += count;
  // If all vectors are on one GPU, a call need not wait for its result, unless it has a progress callback. Only a
  // long call can afford to wait, so a short call reports once, before it starts.
  constexpr double kLongCallUpdates = 2e10;
  const Index samples_per_view = geometry().rows() * geometry().columns() * grid().size().maxCoeff();
  if (!places_.volumes.gpu ||
      count * static_cast<double>(std::max(grid().size().prod(), samples_per_view)) > kLongCallUpdates) {
    options.on_progress = report;
  } else if (!report(0)) {
    throw Cancelled("stopped before the last iteration");
  }
  return options;
}

void ProgressProjector::forward(ConstArrayView volume, ArrayView projections, const std::vector<Index>& views) {
  projector_.forward(volume, projections, count_call(views));
}

void ProgressProjector::adjoint(ConstArrayView projections, ArrayView volume, const std::vector<Index>& views,
                                bool accumulate) {
  CallOptions options = count_call(views);
  options.accumulate = accumulate;
  projector_.adjoint(projections, volume, options);
}

}  // namespace ctrecon::solvers
