#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/scan.hpp"
#include "ctrecon/volume.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// A box of pixels in a range of views.
struct FrameRegion {
  IndexRange columns{};
  IndexRange rows{};
  IndexRange views{};
};

/// Says where the line integrals of a ResidentScan lie among its raw frames. The raw frames are all stored views,
/// after the transposition and the flips. In a stack, the frames of each scan follow the frames of the scan before
/// it.
struct FrameLayout {
  Shape raw_shape{};
  /// The raw pixels that are used. Both ranges have an end.
  PixelRegion crop{};
  /// One line integral covers this many raw columns and rows. These factors include ResidentScan::binning().
  Index bin_columns = 1;
  Index bin_rows = 1;
  /// This list has the index of the raw frame for each view of the line integrals.
  std::vector<Index> used_views{};
  /// The raw frames that ScanOptions::dropped_views or the search for bad frames has left out.
  std::vector<Index> dropped_views{};
  /// The column and the row of each raw pixel within the crop that the flats and darks show to be dead.
  std::vector<std::array<Index, 2>> dead_pixels{};
};

/// Keeps a scan on the devices, and reconstructs any plane or box of it by FDK, again and again.
///
/// It keeps the corrected views, the filtered views and, if there is room, the stored samples. After a change of
/// options it redoes only the steps that depend on them. A scan that would take more than half of the devices'
/// memory is binned further, with a warning. Use one object in one thread at a time.
class ResidentScan {
 public:
  /// Opens the scan as open_scan() does. FdkOptions::devices and FdkOptions::host_memory hold for the life of the
  /// object. FdkOptions::on_notice gets the notices of every step, and FdkOptions::on_progress can stop any step.
  explicit ResidentScan(const std::filesystem::path& path, const ScanOptions& scan_options = {},
                        const FdkOptions& options = {});
  ResidentScan(ResidentScan&& other) noexcept;
  ResidentScan& operator=(ResidentScan&& other) noexcept;
  ~ResidentScan();

  /// Replaces all options, and makes the estimates that they ask for. If a file has changed, the scan is read
  /// again. If it throws, the earlier options stay.
  void update(const ScanOptions& scan_options, const FdkOptions& options);

  /// Returns the voxels that fdk() gives on this grid with Precision::exact, as [z, y, x]. It computes only the
  /// region, and within the region only every `step`-th voxel along each axis. For a whole large volume, fdk() is
  /// faster.
  Array reconstruct(const Grid& grid, const VoxelRegion& region = {}, Index step = 1);
  /// Returns corrected line integrals as [view, row, column], in the pixels of scan().
  Array line_integrals(const FrameRegion& region = {}, Index step = 1);
  /// Reads raw frames from the files; see FrameLayout.
  Array raw_frames(const FrameRegion& region = {}, Index step = 1) const;

  /// Returns the options with each estimate replaced by its result, where a number can express the result. Start
  /// the options of the next update() from a copy of these options, so that nothing is estimated again.
  const ScanOptions& scan_options() const;
  /// Returns the scan as it is kept, which includes binning().
  const Scan& scan() const;
  /// Returns the geometry without binning(), from which field_of_view() gives the default grid.
  const Geometry& geometry() const;
  /// Returns the further binning with which the scan fits the devices. Above 1, the voxels are blurred.
  Index binning() const;
  const FrameLayout& layout() const;
  /// Returns the values that describe the scan, from its files and its options, as the JSON object that a volume
  /// file records.
  std::string record() const;
  /// Returns the names of the devices that keep the scan.
  std::vector<std::string> devices() const;
  /// Returns the notices and warnings that hold for the present options, as far as their steps have run, and for
  /// the grid of the last reconstruct(). FdkOptions::on_notice gets each notice only when it first appears.
  std::vector<std::string> notices() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ctrecon
#pragma GCC visibility pop
