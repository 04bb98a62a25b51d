#include "base/notice.hpp"
#include "calibration/sweep_sheet.hpp"
#include "ctrecon/calibration.hpp"
#include "devices/host.hpp"
#include "operators/reconstruction.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

void sweep_centers(const Scan& scan, const Grid& grid, const std::vector<double>& center_columns,
                   const Output& sheet, const FdkOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  SweepSheet slices(grid, center_columns, sheet, contents.files, options);
  const Grid& slice = slices.slice();
  const auto geometry_with = [&](double center_column) {
    const double binned = contents.selection.binned_column(center_column);
    const Geometry& given = scan.geometry();
    if (!contents.orbit)
      return shifted(given, Shifts(given.views().size(), {binned - contents.stated_center_column(), 0}));
    CircularOrbit orbit = *contents.orbit;
    orbit.center_column = binned;
    return shifted(Geometry(orbit), contents.shifts);
  };
  FdkOptions quiet = options;
  quiet.on_notice = drop_notice;
  Range rows;
  for (const double center_column : center_columns) {
    const FdkOperation fdk(geometry_with(center_column), slice, quiet);
    rows = hull(rows, fdk.part_of(fdk.volume).input.y);
  }
  PreparedScan prepared(scan, PreparedScan::For::fdk,
                        {options.on_notice, StopToken::at_start(options.on_progress), rows,
                         host_budget(options.host_memory, host_device())});
  const Normalization normalization = prepared.take_normalization();

  for (const double center_column : center_columns) {
    Reconstruction fdk(geometry_with(center_column), slice, slices.options_for_next(), normalization);
    fdk.run(prepared.source(), slices.add_slice());
  }
  slices.commit(SweepSheet::Greys::of_middle_slice);
}

}  // namespace ctrecon
