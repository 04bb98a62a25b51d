#include "calibration/sweep_sheet.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "devices/host.hpp"
#include "engine/arrays.hpp"
#include "options/hounsfield.hpp"
#include "options/messages.hpp"
#include "options/parsers.hpp"

namespace ctrecon {

SweepSheet::SweepSheet(const Grid& grid, const std::vector<double>& values, const Output& sheet,
                       const std::vector<std::filesystem::path>& inputs, const FdkOptions& options)
    : slice_(grid.slices({grid.size().z() / 2, grid.size().z() / 2 + 1})),
      values_(values),
      wanted_greys_(sheet.preview_window),
      options_(options) {
  constexpr Index kMostSlices = 100;
  constexpr Index kMostPixels = Index{1} << 27;
  check_picture_window(wanted_greys_);
  const Index count = std::ssize(values);
  if (count < 1 || count > kMostSlices || count * slice_.size().prod() > kMostPixels) {
    throw InputError(
        format_message("the sweep has {} slices of {} x {} voxels, but must have 1 to {}, and at most 2^27 voxels "
                       "in all; change `center_columns` or `shape`",
                       count, slice_.size().x(), slice_.size().y(), kMostSlices));
  }
  // The slices stay in memory as floats. The sheet is drawn from them once FDK is done, with a byte for each voxel,
  // up to three more to encode it, and a copy of one slice to choose the greys.
  const Index allowed = host_budget(options.host_memory, host_device());
  const Index tile_bytes = count * slice_.size().prod() * kFloatBytes;
  if (const Index needed = 2 * tile_bytes + tile_bytes / count; needed > allowed) {
    throw InputError(
        format_message("the sweep needs {} of host memory, but may use {}; raise `host_memory`, or "
                       "change `center_columns` or `shape`",
                       format_bytes(round_up(needed, kMiB)), format_bytes(allowed)));
  }
  options_.host_memory = allowed - tile_bytes;
  if (!sheet.path.empty()) file_.emplace(sheet, inputs);
}

FdkOptions SweepSheet::options_for_next() const {
  FdkOptions own = options_;
  if (tiles_.size() != values_.size() / 2) own.on_notice = drop_notice;
  own.on_progress = [this, done = static_cast<double>(tiles_.size())](double fraction) {
    return !options_.on_progress || options_.on_progress((done + fraction) / static_cast<double>(values_.size()));
  };
  return own;
}

Sink& SweepSheet::add_slice() {
  Tile& tile = tiles_.emplace_back(Tile{fmt::format("{:.7g}", values_.at(tiles_.size())), Array(slice_.shape())});
  sink_ = std::make_unique<HostArraySink>(tile.values.data(), slice_.shape());
  return *sink_;
}

bool SweepSheet::slices_are_equal() const {
  return tiles_.size() > 1 && std::ranges::all_of(tiles_, [&](const Tile& tile) {
           return std::equal(tile.values.data(), tile.values.data() + tile.values.size(), tiles_[0].values.data());
         });
}

Array SweepSheet::slices() const {
  Array all({std::ssize(tiles_), slice_.size().y(), slice_.size().x()});
  float* next = all.data();
  for (const Tile& tile : tiles_) next = std::copy_n(tile.values.data(), tile.values.size(), next);
  return all;
}

void SweepSheet::commit(Greys greys) {
  if (!file_) return;
  const auto window_of = [&](const Tile& tile, const NoticeCallback& on_notice) {
    return GreyWindow({tile.values.data(), tile.values.data() + tile.values.size()},
                      options_.hounsfield ? kHounsfieldOfAir : 0, wanted_greys_, on_notice);
  };
  GreyWindow window = window_of(tiles_[tiles_.size() / 2], options_.on_notice);
  std::vector<GreyWindow> own_windows;
  for (const Tile& tile : tiles_) {
    if (greys == Greys::of_middle_slice) break;
    bool rises = true;
    const GreyWindow own = window_of(tile, [&](std::string_view /*notice*/) { rises = false; });
    // A blank slice, or one for which the wanted window does not rise, has a window that says nothing.
    const auto [least, greatest] = std::minmax_element(tile.values.data(), tile.values.data() + tile.values.size());
    if (rises && *least < *greatest) own_windows.push_back(own);
  }
  if (!own_windows.empty()) {
    window.low = std::ranges::min(own_windows, {}, &GreyWindow::low).low;
    window.high = std::ranges::max(own_windows, {}, &GreyWindow::high).high;
  }
  const std::vector<std::uint8_t> png = draw_sheet(tiles_, window).to_png();
  file_->file().write(0, std::ssize(png), png.data());
  file_->commit();
}

}  // namespace ctrecon
