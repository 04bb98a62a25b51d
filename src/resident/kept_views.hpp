#pragma once

#include <deque>

#include "base/stepped_box.hpp"
#include "base/thread_pool.hpp"
#include "devices/device_set.hpp"
#include "resident/kept_array.hpp"

namespace ctrecon {

/// The arrays of a resident scan, and the steps that lead from one to the next. Each device keeps a range of the
/// views, in proportion to its memory. No view ever moves between devices, and only the sums in a plane are added.
///
/// A step that throws leaves its own array undefined. The notices of all devices arrive on the calling thread.
class KeptViews {
 public:
  /// Opens the devices. A CPU beside a usable GPU stays unused. Throws as a job does if no device can be used.
  KeptViews(const std::string& devices, Index host_memory, const NoticeCallback& on_notice);

  std::vector<std::string> device_names() const;
  /// Returns whether the line integrals of a scan of this shape, and their filtered copy, may be kept.
  bool has_room_for(const Shape& scan) const;
  /// Returns the bytes that has_room_for() allows.
  Index room() const;

  /// Keeps the stored samples that `scan` delivers, if they fit beside the other arrays, and returns whether they
  /// do. The scan's storage must have stages, whose result has the given shape.
  bool load(const Source& scan, const Shape& shape, const StopToken& stop);
  /// Runs the stages of `scan`. With `is_loaded`, it takes the samples that load() has kept.
  void correct(const Source& scan, const Shape& shape, bool is_loaded, const NoticeCallback& on_notice,
               const StopToken& stop);
  /// Filters the line integrals that correct() has kept.
  void filter(const FdkOperation& fdk, const StopToken& stop);

  /// Returns the sums of all filtered views, without the mask. The tables may be those of any grid.
  Array backproject(const FdkTables& tables, const SteppedBox& voxels, const StopToken& stop);
  Array line_integrals(const SteppedBox& pixels) const;

 private:
  struct Share {
    Share(Device device, const Backend& backend, Index bytes)
        : device(std::move(device)), backend(backend), bytes(bytes) {}

    Device device;
    const Backend& backend;
    /// The memory that the device may use. The arrays are planned to take half of it, and the steps take a quarter.
    /// The last quarter allows for a half fan, whose filtered views are up to twice as wide.
    Index bytes;
    Range views{};
    KeptArray stored{device.gpu};
    KeptArray corrected{device.gpu};
    KeptArray filtered{device.gpu};
  };

  /// Returns each device's views of a scan with so many.
  std::vector<Range> divide(Index views) const;
  void assign_views(Index views);
  /// Calls `work` for all devices that have views, side by side. Its stop token also reports another's failure.
  void on_each_share(const StopToken& stop, const std::function<void(std::size_t, const StopToken&)>& work);
  /// Runs an operation on one device, for the views that the sink holds.
  void run(const Share& share, AnyOperation operation, const Source& source, const Storage& storage,
           KeptArray& sink, const NoticeCallback& on_notice, const StopToken& stop) const;
  Index host_bytes_per_share() const { return host_bytes_ / 4 / std::ssize(shares_); }

  DeviceSet devices_;
  Index host_bytes_;
  std::deque<Share> shares_;
  std::optional<ThreadPool> threads_;
  /// The shape of the line integrals.
  Shape shape_{};
};

}  // namespace ctrecon
