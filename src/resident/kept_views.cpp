#include "resident/kept_views.hpp"

#include <fmt/format.h>

#include <Eigen/Core>

#include "base/notice.hpp"
#include "base/thread_placement.hpp"
#include "corrections/stages/line_integrals.hpp"
#include "devices/host.hpp"
#include "devices/runner.hpp"
#include "engine/restaged_source.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// The derivative of a helix needs the view before and the view after each filtered one.
Box with_neighbouring_views(Range views, const Shape& scan) {
  const Box all = whole(scan);
  return intersection(all, {all.x, all.y, {views.begin - 1, views.end + 1}});
}

/// Returns the planned bytes of the line integrals and of their filtered copy, for some views of a scan.
Index bytes_to_keep(Range views, const Shape& scan) {
  return views.empty() ? 0 : 2 * with_neighbouring_views(views, scan).count() * kFloatBytes;
}

[[noreturn]] void refuse_devices(const std::vector<Device>& devices) {
  std::vector<std::string> problems(devices.size());
  std::ranges::transform(devices, problems.begin(),
                         [](const Device& device) { return device.label() + ": " + device.problem; });
  const std::string message = format_message("no device can keep the scan ({}); choose others with `devices`",
                                             fmt::to_string(fmt::join(problems, "; ")));
  if (std::ranges::any_of(devices, &Device::busy)) throw DevicesBusy(message);
  throw UnusableDevices(message);
}

}  // namespace

KeptViews::KeptViews(const std::string& devices, Index host_memory, const NoticeCallback& on_notice)
    : devices_(devices, on_notice), host_bytes_(host_budget(host_memory, host_device())) {
  const std::vector<Device> all = devices_.describe();
  const bool has_gpu =
      std::ranges::any_of(all, [](const Device& device) { return device.gpu && device.problem.empty(); });
  const Index cpus = std::ranges::count_if(all, [](const Device& device) { return !device.gpu; });
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Device& device = all[i];
    if (!device.problem.empty()) {
      notify(on_notice, fmt::format("{} is not used: {}", device.label(), device.problem));
    } else if (device.gpu || !has_gpu) {
      shares_.emplace_back(
          device, *devices_.backend(i),
          std::min({device.free_bytes, device.memory_cap, device.gpu ? kUnlimited : host_bytes_ / cpus}));
    }
  }
  if (shares_.empty()) refuse_devices(all);
  threads_.emplace(std::ssize(shares_) - 1);
}

std::vector<std::string> KeptViews::device_names() const {
  std::vector<std::string> names(shares_.size());
  std::ranges::transform(shares_, names.begin(), [](const Share& share) { return share.device.label(); });
  return names;
}

Index KeptViews::room() const {
  Index bytes = 0;
  for (const Share& share : shares_) bytes += share.bytes / 2;
  return bytes;
}

std::vector<Range> KeptViews::divide(Index views) const {
  const double views_per_byte = static_cast<double>(views) / static_cast<double>(std::max<Index>(room(), 1));
  std::vector<Range> ranges;
  Index bytes = 0;
  for (const Share& share : shares_) {
    bytes += share.bytes / 2;
    ranges.push_back({ranges.empty() ? 0 : ranges.back().end,
                      std::min<Index>(std::llround(views_per_byte * static_cast<double>(bytes)), views)});
  }
  ranges.back().end = views;
  return ranges;
}

bool KeptViews::has_room_for(const Shape& scan) const {
  return std::ranges::equal(divide(scan[0]), shares_, [&](Range views, const Share& share) {
    return bytes_to_keep(views, scan) <= share.bytes / 2;
  });
}

void KeptViews::assign_views(Index views) {
  const std::vector<Range> ranges = divide(views);
  for (std::size_t i = 0; i < shares_.size(); ++i) shares_[i].views = ranges[i];
}

void KeptViews::on_each_share(const StopToken& stop,
                              const std::function<void(std::size_t, const StopToken&)>& work) {
  std::atomic<bool> has_failed = false;
  std::exception_ptr first_failure;
  threads_->for_each(std::ssize(shares_), [&](Index i) {
    if (shares_[i].views.empty()) return;
    if (i > 0) run_on_all_cores();
    try {
      // Only the first device works on the calling thread, and so may ask the caller's token.
      work(i, StopToken([&] { return has_failed || (i == 0 && stop.stop_requested()); }));
    } catch (...) {
      if (!has_failed.exchange(true)) first_failure = std::current_exception();
    }
  });
  if (first_failure) std::rethrow_exception(first_failure);
}

void KeptViews::run(const Share& share, AnyOperation operation, const Source& source, const Storage& storage,
                    KeptArray& sink, const NoticeCallback& on_notice, const StopToken& stop) const {
  // The CPU computes into tiles, and then copies them into the sink. Small tiles need less fresh memory, but each
  // would decode the chunks of a compressed source again.
  const Box frame = base_of(operation)->output();
  const Index for_small_tiles = std::max(64 * kMiB, 256 * frame.x.size() * frame.y.size() * kFloatBytes);
  const Index bytes =
      share.device.gpu || storage.decoded_chunk ? share.bytes / 4 : std::min(share.bytes / 4, for_small_tiles);
  // A CPU entry without a number of threads would take all cores.
  const std::string threads = share.device.gpu ? "" : fmt::format(":threads={}", share.device.processors);
  Runner runner(
      std::move(operation),
      {fmt::format("{}{}:memory={}", share.device.entry, threads, bytes), host_bytes_per_share(), on_notice, {}});
  runner.limit_to_slices(sink.box().z);
  runner.run(RestagedSource(source, storage), sink, stop.as_progress_callback());
}

bool KeptViews::load(const Source& scan, const Shape& shape, const StopToken& stop) {
  assign_views(shape[0]);
  const Storage storage = scan.storage();
  const auto stored_for = [&](const Share& share) {
    return storage.stages->stored(with_neighbouring_views(share.views, shape));
  };
  const bool fits = std::ranges::all_of(shares_, [&](const Share& share) {
    const Box stored = stored_for(share);
    return bytes_to_keep(share.views, shape) + stored.count() * size_of(storage.type) <= share.bytes / 2 &&
           KeptArray::bytes_to_load(storage, stored) <= host_bytes_per_share();
  });
  for (Share& share : shares_) {
    for (KeptArray* array : {&share.stored, &share.corrected, &share.filtered}) array->clear();
  }
  if (!fits) return false;
  on_each_share(stop, [&](std::size_t i, const StopToken& own_stop) {
    shares_[i].stored.load(scan, stored_for(shares_[i]), host_bytes_per_share(), own_stop);
  });
  return true;
}

void KeptViews::correct(const Source& scan, const Shape& shape, bool is_loaded, const NoticeCallback& on_notice,
                        const StopToken& stop) {
  shape_ = shape;
  std::vector<std::vector<std::string>> notices(shares_.size());
  on_each_share(stop, [&](std::size_t i, const StopToken& own_stop) {
    Share& share = shares_[i];
    share.corrected.resize(with_neighbouring_views(share.views, shape));
    const Source& samples = is_loaded ? share.stored : scan;
    Storage storage = samples.storage();
    storage.stages = scan.storage().stages;
    run(
        share, std::make_shared<const CopyOperation>(shape), samples, storage, share.corrected,
        [&](std::string_view notice) { notices[i].emplace_back(notice); }, own_stop);
  });
  for (const std::vector<std::string>& own : notices) {
    for (const std::string& notice : own) notify(on_notice, notice);
  }
}

void KeptViews::filter(const FdkOperation& fdk, const StopToken& stop) {
  const auto filter = std::make_shared<const FilterOperation>(fdk);
  on_each_share(stop, [&](std::size_t i, const StopToken& own_stop) {
    Share& share = shares_[i];
    share.filtered.resize({filter->volume.x, filter->volume.y, share.views});
    run(share, filter, share.corrected, fdk.resampled(share.corrected.storage(), shape_, {}), share.filtered,
        drop_notice, own_stop);
  });
}

Array KeptViews::backproject(const FdkTables& tables, const SteppedBox& voxels, const StopToken& stop) {
  // A piece takes some hundredths of a second, so that a stop is noticed soon and no watchdog ends a kernel.
  constexpr Index kPieceUpdatesPerGpu = Index{1} << 31;
  constexpr Index kPieceUpdatesPerThread = Index{1} << 24;
  constexpr Index kMostSamples = Index{1} << 22;
  const Box all = whole(voxels.shape());
  Array sums(voxels.shape());
  std::vector<std::vector<float>> of_others(shares_.size());
  on_each_share(stop, [&](std::size_t i, const StopToken& own_stop) {
    const Share& share = shares_[i];
    if (i > 0) of_others[i].resize(all.count());
    float* const values = i > 0 ? of_others[i].data() : sums.data();
    const std::vector<SummedView> views = summed_views(tables, share.views);
    const Index updates = share.device.gpu ? kPieceUpdatesPerGpu : kPieceUpdatesPerThread * share.device.processors;
    for (const Box& piece :
         contiguous_pieces(all, std::clamp<Index>(updates / std::ssize(views), 1, kMostSamples))) {
      own_stop.throw_if_requested("stopped before the voxels were complete");
      share.backend.sum_views({tables, share.filtered.values(), voxels.part(piece)}, views,
                              values + all.offset(piece));
    }
  });
  for (const std::vector<float>& own : of_others)
    Eigen::ArrayXf::Map(sums.data(), std::ssize(own)) += Eigen::ArrayXf::Map(own.data(), std::ssize(own));
  return sums;
}

Array KeptViews::line_integrals(const SteppedBox& pixels) const {
  constexpr Index kMostValues = Index{1} << 22;
  Array samples(pixels.shape());
  std::vector<float> values;
  for (const Share& share : shares_) {
    const Box own = intersection(pixels.box, {pixels.box.x, pixels.box.y, share.views});
    if (own.empty()) continue;
    for (const Box& piece : contiguous_pieces(own, kMostValues)) {
      values.resize(piece.count());
      share.corrected.read(piece, values.data());
      pixels.pick(piece, values.data(), samples);
    }
  }
  return samples;
}

}  // namespace ctrecon
