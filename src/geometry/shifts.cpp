#include "geometry/shifts.hpp"

namespace ctrecon {

Geometry shifted(const Geometry& geometry, const Shifts& shifts) {
  std::vector<View> views = geometry.views();
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    View& view = views.at(i);
    view.detector_middle -= shifts[i].column * view.column_step + shifts[i].row * view.row_step;
  }
  return geometry.with_views(geometry.rows(), geometry.columns(), std::move(views));
}

Shifts sum_of(Shifts shifts, const Shifts& more) {
  if (shifts.empty()) return more;
  for (std::size_t i = 0; i < more.size(); ++i) {
    shifts.at(i).column += more[i].column;
    shifts[i].row += more[i].row;
  }
  return shifts;
}

Shift remove_mean(Shifts& shifts) {
  const auto count = static_cast<double>(shifts.size());
  Shift mean;
  for (const Shift& shift : shifts) mean = {mean.column + shift.column / count, mean.row + shift.row / count};
  for (Shift& shift : shifts) shift = {shift.column - mean.column, shift.row - mean.row};
  return mean;
}

}  // namespace ctrecon
