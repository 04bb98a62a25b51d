#include "corrections/ring_search.hpp"

#include <Eigen/Geometry>

#include "base/tasks.hpp"
#include "corrections/rings.hpp"
#include "corrections/stripes.hpp"

namespace ctrecon {
namespace {

/// With fewer views, the noise of the means would draw new rings near the axis.
constexpr Index kMostRingViews = 1024;

/// The image of the rotation axis on the detector, as a mean over the views.
class AxisImage {
 public:
  explicit AxisImage(const Geometry& geometry) : middle_row_(middle_of(geometry.rows())) {
    for (const View& view : geometry.views()) {
      // The rays that meet the axis lie in the plane with this normal.
      const Eigen::Vector3d normal = view.source.cross(Eigen::Vector3d::UnitZ());
      const double per_column = normal.dot(view.column_step) * static_cast<double>(geometry.views().size());
      column_ -= normal.dot(view.detector_middle) / per_column;
      slope_ -= normal.dot(view.row_step) / per_column;
    }
    column_ += middle_of(geometry.columns());
  }

  std::optional<double> column_at(Index row) const {
    const double column = column_ + slope_ * (static_cast<double>(row) - middle_row_);
    return std::abs(column) < kMaxSide ? std::optional(column) : std::nullopt;
  }

 private:
  double middle_row_;
  double column_ = 0;
  double slope_ = 0;
};

/// Tells whether the search needs only kRingArcs arcs.
bool is_thin(std::optional<Index> width) { return width && *width <= kThinRing; }

/// Returns the number of arcs that the scan is reduced to. One task sums each arc of a band, so a source that
/// yields only whole frames needs many arcs to keep all threads busy.
Index arcs_to_read(const CorrectedSource& scan, Index views, bool thin) {
  const bool needs_many = !thin || (scan.block()[1] == scan.shape()[1] && views >= kStripeArcs);
  return std::min(needs_many ? kStripeArcs : kRingArcs, views);
}

}  // namespace

RingSearch::RingSearch(const CorrectedSource& scan, Range rows, std::optional<Index> width, Index bytes)
    : scan_(scan),
      rows_(rows),
      width_(width),
      views_(spread_views(scan.shape()[0], kMostRingViews)),
      arcs_(arcs_to_read(scan, std::ssize(views_), is_thin(width))),
      band_rows_(std::max<Index>(bytes / (arcs_ * scan.shape()[2] * kFloatBytes), 1)) {}

Reduction RingSearch::band_from(Index row) const {
  return {.views = views_, .rows = {row, row + std::min(band_rows_, rows_.end - row)}, .arcs = arcs_};
}

void RingSearch::read_first_band(std::vector<float>& means, const StopToken& stop) const {
  const Reduction band = first_band();
  if (std::ssize(means) != whole(band.shape(scan_.shape()[2])).count())
    means = std::move(sampled_pass(scan_, {&band, 1}, stop).front());
}

std::vector<float> RingSearch::arcs_of_row(const std::vector<float>& means, const Reduction& band,
                                           Index row) const {
  const Index columns = scan_.shape()[2];
  const Box held{{0, columns}, band.rows, {0, arcs_}};
  const Index joined = is_thin(width_) ? std::max<Index>(arcs_ / kRingArcs, 1) : 1;
  const auto views_before = [&](Index arc) { return arc * std::ssize(views_) / arcs_; };
  std::vector<float> arcs(arcs_ / joined * columns);
  for (Index arc = 0; arc < arcs_; ++arc) {
    const Index first = arc / joined * joined;
    const float share = static_cast<float>(views_before(arc + 1) - views_before(arc)) /
                        static_cast<float>(views_before(first + joined) - views_before(first));
    Eigen::ArrayXf::Map(&arcs[arc / joined * columns], columns) +=
        share * Eigen::ArrayXf::Map(&means[held.offset(0, row, arc)], columns);
  }
  return arcs;
}

RingTables RingSearch::find(const Geometry& geometry, std::vector<float> first_means, const StopToken& stop) const {
  const Shape shape{1, scan_.shape()[1], scan_.shape()[2]};
  const Index columns = shape[2];
  const AxisImage axis(geometry);
  std::vector<float> offsets(shape[1] * columns);
  std::vector<float> slopes(width_ ? 0 : offsets.size());
  for (const Range rows : cut(rows_, std::min(band_rows_, shape[1]))) {
    const Reduction band = band_from(rows.begin);
    const std::vector<float> means = first_means.empty() ? std::move(sampled_pass(scan_, {&band, 1}, stop).front())
                                                         : std::exchange(first_means, {});
    run_tasks(rows.size(), host_threads(), stop.as_progress_callback(), [&](Index i) {
      const Index row = rows.begin + i;
      const auto own = [&](std::vector<float>& image) { return std::span(image).subspan(row * columns, columns); };
      if (width_) {
        find_rings(arcs_of_row(means, band, row), columns, *width_, axis.column_at(row), own(offsets));
      } else {
        find_stripes(arcs_of_row(means, band, row), columns, axis.column_at(row), own(offsets), own(slopes));
      }
    });
  }
  return {{shape, std::move(offsets)}, width_ ? Table() : Table(shape, std::move(slopes))};
}

}  // namespace ctrecon
