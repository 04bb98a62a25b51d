#include <fmt/core.h>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "ctrecon/calibration.hpp"
#include "devices/host.hpp"
#include "engine/arrays.hpp"
#include "files/pending_file.hpp"
#include "operators/reconstruction.hpp"
#include "options/messages.hpp"
#include "preview/sheet.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

void sweep_centers(const Scan& scan, const Grid& grid, const std::vector<double>& center_columns,
                   const Output& sheet, const FdkOptions& options) {
  constexpr Index kMostCenters = 100;
  constexpr Index kMostPixels = Index{1} << 27;
  const ScanContents& contents = ScanContents::of(scan);
  const Index count = std::ssize(center_columns);
  const Grid slice = grid.slices({grid.size().z() / 2, grid.size().z() / 2 + 1});
  if (count < 1 || count > kMostCenters || count * slice.size().prod() > kMostPixels) {
    throw InputError(
        format_message("the sweep has {} slices of {} x {} voxels, but must have 1 to {}, and at most 2^27 voxels "
                       "in all; change `center_columns` or `shape`",
                       count, slice.size().x(), slice.size().y(), kMostCenters));
  }
  // The slices stay in memory as floats. The sheet is drawn from them once FDK is done, with a byte for each voxel,
  // up to three more to encode it, and a copy of one slice to choose the greys.
  const Index allowed = host_budget(options.host_memory, host_device());
  const Index tile_bytes = count * slice.size().prod() * kFloatBytes;
  if (const Index needed = 2 * tile_bytes + tile_bytes / count; needed > allowed) {
    throw InputError(
        format_message("the sweep needs {} of host memory, but may use {}; raise `host_memory`, or "
                       "change `center_columns` or `shape`",
                       format_bytes(round_up(needed, kMiB)), format_bytes(allowed)));
  }
  PendingFile file(sheet, contents.files);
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
                        {options.on_notice, StopToken::at_start(options.on_progress), rows, allowed});
  const Normalization normalization = prepared.take_normalization();

  std::vector<Tile> tiles;
  for (const double center_column : center_columns) {
    FdkOptions own = tiles.empty() ? options : quiet;
    own.hounsfield.reset();  // The sheet has no scale of values.
    own.host_memory = allowed - tile_bytes;
    own.on_progress = [&, done = static_cast<double>(tiles.size())](double fraction) {
      return !options.on_progress || options.on_progress((done + fraction) / static_cast<double>(count));
    };
    Tile& tile = tiles.emplace_back(Tile{fmt::format("{:.7g}", center_column), Array(slice.shape())});
    HostArraySink sink(tile.values.data(), slice.shape());
    Reconstruction(geometry_with(center_column), slice, own, normalization).run(prepared.source(), sink);
  }
  const std::vector<std::uint8_t> png = draw_sheet(tiles).to_png();
  file.file().write(0, std::ssize(png), png.data());
  file.commit();
}

}  // namespace ctrecon
