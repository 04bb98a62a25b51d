#pragma once

#include "ctrecon/projector.hpp"

namespace ctrecon::solvers {

/// A projector whose calls count toward a solver's progress.
class ProgressProjector {
 public:
  /// `passes` is the work of the whole run. A pass is one projection or backprojection of all views.
  ProgressProjector(Projector& projector, Places places, ProgressCallback on_progress, double passes);

  /// Returns a projector for work that was not foreseen. Its calls can be stopped, but make no progress.
  ProgressProjector uncounted(Projector& projector) const;
  ProgressProjector uncounted() const { return uncounted(projector_); }
  /// Returns a callback through which other such work can be stopped.
  ProgressCallback standstill() const;

  double fraction_done() const { return std::min(views_done_ / all_views_, 1.0); }
  const Grid& grid() const { return projector_.grid(); }
  const Geometry& geometry() const { return projector_.geometry(); }
  const ProjectorOptions& options() const { return projector_.options(); }
  void forward(ConstArrayView volume, ArrayView projections, const std::vector<Index>& views = {});
  void adjoint(ConstArrayView projections, ArrayView volume, const std::vector<Index>& views = {},
               bool accumulate = false);

 private:
  CallOptions count_call(const std::vector<Index>& views);

  Projector& projector_;
  Places places_;
  ProgressCallback on_progress_;
  double all_views_;
  double views_done_ = 0;
};

}  // namespace ctrecon::solvers
