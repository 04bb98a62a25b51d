#include "fdk/view_sums.hpp"

#include <limits>

#include "ctrecon/errors.hpp"
#include "fdk/tables.hpp"
#include "options/messages.hpp"

namespace ctrecon {

std::vector<SummedView> summed_views(const FdkTables& tables, Range views) {
  std::vector<SummedView> entries;
  entries.reserve(views.size());
  for (Index view = views.begin; view < views.end; ++view) {
    entries.push_back({rounded(tables.perspective.matrices[view]), tables.turns.empty() ? 0 : tables.turns[view],
                       tables.circle_of(view).voxel_weights.blend});
  }
  return entries;
}

ViewSums::ViewSums(const FdkTables& tables, const float* filtered, const SteppedBox& voxels)
    : filtered(filtered),
      columns(static_cast<int>(tables.filtered_columns.size())),
      rows(static_cast<int>(tables.perspective.detector_rows.size())),
      middle_column(
          static_cast<int>(middle_index(tables.perspective.detector_columns) - tables.filtered_columns.begin)),
      middle_row(static_cast<int>(middle_index(tables.perspective.detector_rows))),
      repeated_rows(static_cast<int>(-tables.perspective.sampled_rows.begin)),
      first{static_cast<int>(voxels.box.x.begin - middle_index(tables.perspective.volume.x)),
            static_cast<int>(voxels.box.y.begin - middle_index(tables.perspective.volume.y)),
            static_cast<int>(voxels.box.z.begin - middle_index(tables.perspective.volume.z))},
      size{static_cast<int>(voxels.shape()[2]), static_cast<int>(voxels.shape()[1]),
           static_cast<int>(voxels.shape()[0])},
      step(static_cast<int>(voxels.step)),
      weights(tables.circles.front().voxel_weights) {
  if (Index{rows} * columns > std::numeric_limits<int>::max()) {
    throw InputError(
        with_option_names("a view of 2^31 pixels or more cannot be kept on a device; set `bin_columns` or `crop`"));
  }
}

}  // namespace ctrecon
