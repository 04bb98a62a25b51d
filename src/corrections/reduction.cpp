#include "corrections/reduction.hpp"

namespace ctrecon {

Geometry Reduction::geometry(const Geometry& scan) const {
  const Shape reduced = shape(scan.columns());
  const Range kept_rows{rows.begin, rows.begin + reduced[1] * bin_rows};
  std::vector<View> binned;
  binned.reserve(views.size());
  for (const Index view : views) {
    binned.push_back(binned_view(scan.views()[view], {{0, reduced[2] * bin_columns}, kept_rows, {}}, scan.shape(),
                                 bin_columns, bin_rows));
  }
  return scan.with_views(reduced[1], reduced[2], std::move(binned));
}

View binned_view(const View& view, const Box& kept, const Shape& scan, Index bin_columns, Index bin_rows) {
  const auto shift = [](Range range, Index size) {
    return static_cast<double>(range.begin + range.end - size) / 2;
  };
  return {view.source,
          view.detector_middle + shift(kept.x, scan[2]) * view.column_step + shift(kept.y, scan[1]) * view.row_step,
          view.column_step * static_cast<double>(bin_columns), view.row_step * static_cast<double>(bin_rows)};
}

std::vector<Index> spread_views(Index views, Index count) {
  count = std::min(count, views);
  std::vector<Index> picked(count);
  for (Index i = 0; i < count; ++i) picked[i] = (2 * i + 1) * views / (2 * count);
  return picked;
}

}  // namespace ctrecon
