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

FilteredAxis::FilteredAxis(Range pixels, Range detector, Index repeated)
    : lowest(static_cast<float>(pixels.begin - middle_index(detector))),
      highest(static_cast<float>(pixels.end - 1 - middle_index(detector))),
      highest_first(std::max(highest - 1, lowest)),
      reach(static_cast<float>(repeated + 1)) {}

ViewSums::ViewSums(const FdkTables& tables, const float* filtered, const SteppedBox& voxels)
    : filtered(filtered),
      columns(tables.filtered_columns, tables.perspective.detector_columns, 0),
      rows(tables.perspective.detector_rows, tables.perspective.detector_rows,
           -tables.perspective.sampled_rows.begin),
      row_stride(tables.perspective.detector_rows.size() > 1 ? static_cast<int>(tables.filtered_columns.size())
                                                             : 0),
      view_stride(tables.filtered_columns.size() * tables.perspective.detector_rows.size()),
      first{static_cast<int>(voxels.box.x.begin - middle_index(tables.perspective.volume.x)),
            static_cast<int>(voxels.box.y.begin - middle_index(tables.perspective.volume.y)),
            static_cast<int>(voxels.box.z.begin - middle_index(tables.perspective.volume.z))},
      size{static_cast<int>(voxels.shape()[2]), static_cast<int>(voxels.shape()[1]),
           static_cast<int>(voxels.shape()[0])},
      step(static_cast<int>(voxels.step)),
      weights(tables.circles.front().voxel_weights) {
  if (tables.filtered_columns.size() < 2 || view_stride > std::numeric_limits<int>::max()) {
    throw InputError(
        with_option_names("a view that is kept on a device needs 2 columns or more, and fewer than 2^31 pixels; "
                          "check `bin_columns` and `crop`"));
  }
}

}  // namespace ctrecon
