#include "plan/vector_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "options/messages.hpp"
#include "plan/balance.hpp"
#include "plan/budgets.hpp"
#include "plan/fitness.hpp"
#include "plan/projection_plans.hpp"
#include "plan/scan_bands.hpp"

namespace ctrecon {
namespace {

/// Each device adds about this much to every projection or vector operation, for its threads and its waits.
constexpr double kSecondsPerDevice = 5e-4;

/// A device that may get a slab of the volumes and a band of the scans.
struct Holder {
  std::size_t entry;
  const Device* device;
  /// The GPU memory for vectors and buffers together, and the part of it that vectors may take. Both are 0 for the
  /// CPU.
  Index budget;
  Index room;
};

/// The slab and the band of each holder, with the time of a projection and a backprojection.
struct Division {
  std::vector<Holder> holders;
  std::vector<Range> slabs{};
  ScanBands bands{};
  Index spilled_bytes = 0;
  VectorPlan plan{};
  double seconds = std::numeric_limits<double>::infinity();
  /// Each holder's own time. The list is empty if the jobs cannot be planned.
  std::vector<double> seconds_by_holder{};
};

/// How the host's memory is shared out.
struct HostShares {
  Index all;
  /// The least that the buffers of the projection and the backprojection get together.
  Index buffers;
  Index staging;
};

class VectorPlanner {
 public:
  VectorPlanner(const Job& forward, const Job& adjoint, std::span<const Device> devices, HostShares host,
                VectorCounts counts)
      : forward_(forward),
        adjoint_(adjoint),
        devices_(devices),
        host_(host),
        volume_(adjoint.output()),
        scan_(adjoint.input()),
        slice_bytes_(counts.volumes * volume_.count() / volume_.z.size() * kFloatBytes),
        scan_bytes_(counts.scans * scan_.count() * kFloatBytes) {}

  /// Returns the fastest division among some of the holders. If the cards together hold everything, it leaves out
  /// none that they need for that.
  Division choose(std::vector<Holder> holders) const {
    std::ranges::stable_sort(holders, std::greater<>(),
                             [](const Holder& holder) { return std::pair(holder.device->speed, holder.room); });
    const WorkProfile profile(adjoint_, *holders.front().device);
    Division best = divide(holders, profile);
    const auto consider = [&](const std::vector<Holder>& fewer) {
      Division other = divide(fewer, profile);
      const bool begins_to_spill =
          other.spilled_bytes > 0 && best.spilled_bytes == 0 && std::isfinite(best.seconds);
      if (begins_to_spill || !(other.seconds < 1.02 * best.seconds)) return false;
      best = std::move(other);
      return true;
    };
    for (std::size_t i = holders.size(); i-- > 0 && holders.size() > 1;) {
      std::vector<Holder> fewer = holders;
      std::erase_if(fewer, [&](const Holder& holder) { return holder.entry == holders[i].entry; });
      if (consider(fewer)) holders = fewer;
    }
    return best;
  }

 private:
  Index all_bytes() const { return slice_bytes_ * volume_.z.size() + scan_bytes_; }

  /// Cuts each holder's slab and band into what lies on its card, on the host and on the disk.
  VectorPlan laid_out(const Division& division) const {
    VectorPlan plan{.staging_bytes = host_.staging};
    plan.volume.limits.device_bytes.assign(devices_.size(), kUnlimited);
    const Index host_room = host_.all - host_.buffers - host_.staging;
    const double to_host = std::min(
        static_cast<double>(host_room) / static_cast<double>(std::max<Index>(division.spilled_bytes, 1)), 1.0);
    plan.scan.axis = division.bands.axis;
    for (std::size_t i = 0; i < division.holders.size(); ++i) {
      const Holder& holder = division.holders[i];
      const Index bytes = bytes_of(division, i);
      const double to_card =
          std::min(static_cast<double>(holder.room) / static_cast<double>(std::max<Index>(bytes, 1)), 1.0);
      Index on_card = 0;
      const auto add = [&](Layout& layout, Range range, Index bytes_each) {
        const auto cut_at = [&](double fraction) {
          return range.begin + static_cast<Index>(fraction * static_cast<double>(range.size()));
        };
        const Range card{range.begin, cut_at(to_card)};
        const Range host{card.end,
                         to_host < 1 ? card.end + cut_at((1 - to_card) * to_host) - range.begin : range.end};
        const Range disk{host.end, range.end};
        if (!card.empty()) layout.stretches.push_back({card, {holder.entry, holder.device->gpu}});
        if (!host.empty()) layout.stretches.push_back({host, {holder.entry}});
        if (!disk.empty()) layout.stretches.push_back({disk, {holder.entry, std::nullopt, true}});
        on_card += card.size() * bytes_each;
        plan.host_bytes += host.size() * bytes_each;
        plan.disk_bytes += disk.size() * bytes_each;
      };
      add(plan.volume, division.slabs[i], slice_bytes_);
      add(plan.scan, division.bands.ranges[i], line_bytes(division.bands));
      if (holder.device->gpu) plan.volume.limits.device_bytes[holder.entry] = holder.budget - on_card;
    }
    std::ranges::sort(plan.scan.stretches, {}, [](const Layout::Stretch& stretch) { return stretch.range.begin; });
    plan.volume.limits.host_bytes = std::max(host_.all - host_.staging - plan.host_bytes, host_.buffers);
    plan.scan.limits = plan.volume.limits;
    return plan;
  }

  /// Returns the bytes of one row, or one view, of all scans together.
  Index line_bytes(const ScanBands& bands) const { return scan_bytes_ / (scan_.*bands.axis).size(); }

  Index bytes_of(const Division& division, std::size_t i) const {
    return division.slabs[i].size() * slice_bytes_ + division.bands.ranges[i].size() * line_bytes(division.bands);
  }

  Index spilled_bytes(const Division& division) const {
    Index bytes = 0;
    for (std::size_t i = 0; i < division.holders.size(); ++i)
      bytes += std::max<Index>(bytes_of(division, i) - division.holders[i].room, 0);
    return bytes;
  }

  /// Cuts slabs in proportion to the speeds. If the cards can hold everything, none gets more than it can hold, and
  /// otherwise none gets less.
  std::vector<Range> slabs_for(std::span<const Holder> holders, const WorkProfile& profile,
                               std::span<const double> speeds) const {
    const double bytes_per_slice = static_cast<double>(all_bytes()) / static_cast<double>(volume_.z.size());
    // A band is rounded to whole rows or views.
    const Index rounding = scan_bytes_ / std::min(scan_.y.size(), scan_.z.size());
    std::vector<Index> capacities;
    capacities.reserve(holders.size());
    for (const Holder& holder : holders) {
      const auto room = static_cast<double>(std::max<Index>(holder.room - rounding, 0));
      capacities.push_back(static_cast<Index>(room / bytes_per_slice));
    }
    const bool all_fits = std::reduce(capacities.begin(), capacities.end()) >= volume_.z.size();
    std::vector<SlabCost> costs(holders.size());
    for (std::size_t i = 0; i < holders.size(); ++i) {
      costs[i].seconds_per_work = 1 / speeds[i];
      (all_fits ? costs[i].most_slices : costs[i].least_slices) = capacities[i];
    }
    return cut_by_cost(profile, costs);
  }

  /// Gives each slab the band that is nearest to its shadow, unless the cards hold more with bands in proportion to
  /// the room that the slabs leave.
  void choose_bands(Division& division) const {
    division.bands = bands_for(adjoint_, division.slabs);
    division.spilled_bytes = spilled_bytes(division);
    std::vector<Index> rooms;
    rooms.reserve(division.holders.size());
    for (std::size_t i = 0; i < division.holders.size(); ++i)
      rooms.push_back(std::max<Index>(division.holders[i].room - division.slabs[i].size() * slice_bytes_, 0));
    if (division.spilled_bytes == 0 || std::ranges::max(rooms) == 0) return;
    Division by_room = division;
    by_room.bands = bands_in_proportion(scan_, division.bands, rooms);
    by_room.spilled_bytes = spilled_bytes(by_room);
    if (by_room.spilled_bytes < division.spilled_bytes) division = by_room;
  }

  Division divide_at(const std::vector<Holder>& holders, const WorkProfile& profile,
                     std::span<const double> speeds) const {
    Division division{holders, slabs_for(holders, profile, speeds)};
    choose_bands(division);
    division.plan = laid_out(division);
    if (devices_.size() == 1) return division;
    try {
      const ProjectionPlans plans(forward_, adjoint_, division.plan, devices_, host_.all);
      division.seconds = plans.forward.seconds() + plans.adjoint.seconds() +
                         kSecondsPerDevice * static_cast<double>(holders.size());
      for (const Holder& holder : holders)
        division.seconds_by_holder.push_back(plans.forward.seconds_on(holder.entry) +
                                             plans.adjoint.seconds_on(holder.entry));
    } catch (const Error&) {
      // Any other division is better. If there is none, the first projection reports the cause.
      division.seconds_by_holder.clear();
    }
    return division;
  }

  /// A card that must fetch its pieces from the host, or that has only small buffers, is slower than its kernels.
  /// The slabs are therefore cut again with the speeds that the plans show.
  Division divide(const std::vector<Holder>& holders, const WorkProfile& profile) const {
    std::vector<double> speeds(holders.size());
    std::ranges::transform(holders, speeds.begin(), [](const Holder& holder) { return holder.device->speed; });
    Division best = divide_at(holders, profile, speeds);
    for (int round = 0; round < 2 && holders.size() > 1 && !best.seconds_by_holder.empty(); ++round) {
      for (std::size_t i = 0; i < holders.size(); ++i) {
        // A holder without a slab keeps none.
        speeds[i] = best.slabs[i].empty() ? 1e-9 : profile.work_of(best.slabs[i]) / best.seconds_by_holder[i];
      }
      Division again = divide_at(holders, profile, speeds);
      if (!(again.seconds < 0.95 * best.seconds) || (again.spilled_bytes > 0 && best.spilled_bytes == 0)) break;
      best = std::move(again);
    }
    return best;
  }

  const Job& forward_;
  const Job& adjoint_;
  std::span<const Device> devices_;
  HostShares host_;
  const Box& volume_;
  const Box& scan_;
  /// The bytes of one slice of all volumes together, and of all scans together.
  Index slice_bytes_;
  Index scan_bytes_;
};

/// Returns the usable GPUs or, if there are none, the usable CPU entries. A CPU beside a GPU would keep its slab in
/// host memory, and gain too little for that.
std::vector<Holder> holders_among(std::span<const Device> devices) {
  // Larger buffers than these make the projectors only a few percent faster.
  constexpr Index kAmpleBufferBytes = 3 * kGiB;
  const bool has_a_gpu =
      std::ranges::any_of(devices, [](const Device& device) { return device.gpu && device.problem.empty(); });
  std::vector<Holder> holders;
  for (std::size_t entry = 0; entry < devices.size(); ++entry) {
    const Device& device = devices[entry];
    if (!device.problem.empty() || device.gpu.has_value() != has_a_gpu) continue;
    const Index budget = device.gpu ? gpu_bytes_to_plan(std::min(device.free_bytes, device.memory_cap)) : 0;
    holders.push_back({entry, &device, budget, budget - std::min(budget / 4, kAmpleBufferBytes)});
  }
  return holders;
}

/// The buffers get what they can use if the vectors leave it, and otherwise an eighth of the host's memory.
HostShares share_out_host(const Job& forward, const Job& adjoint, std::span<const Device> devices, bool on_gpus,
                          Index host_bytes, Index bytes_beyond_cards) {
  const Index fixed = 2 * std::max(fixed_host_bytes(forward), fixed_host_bytes(adjoint));
  const Index slots = 2 * std::ssize(devices) * (kUploadSlots + kDownloadSlots);
  // A CPU has no use for more than a tile of all its output, and two steps of all its input.
  const Index ample =
      on_gpus ? slots * kMaxSlotBytes : 3 * (adjoint.input().count() + adjoint.output().count()) * kFloatBytes;
  const Index least = fixed + slots * kMinSlotBytes;
  if (host_bytes < least) {
    throw InputError(
        format_message("this job needs at least {} of host memory, but may use {}; raise `host_memory`",
                       format_bytes(least), format_bytes(host_bytes)));
  }
  const Index spare = host_bytes - least;
  const Index staging = std::min(spare / 16, kMostStagingBytes);
  return {host_bytes, least + std::min(ample, std::max(spare / 8, (spare - staging - bytes_beyond_cards) / 2)),
          staging};
}

}  // namespace

VectorPlan plan_vectors(const Job& forward, const Job& adjoint, std::span<const Device> devices, Index host_bytes,
                        VectorCounts counts) {
  const std::vector<Holder> holders = holders_among(devices);
  if (holders.empty()) refuse_devices(devices);
  const bool on_gpus = holders.front().device->gpu.has_value();
  const Index all_bytes =
      (counts.scans * adjoint.input().count() + counts.volumes * adjoint.output().count()) * kFloatBytes;
  Index beyond_cards = all_bytes;
  for (const Holder& holder : holders) beyond_cards = std::max<Index>(beyond_cards - holder.room, 0);
  const HostShares host = share_out_host(forward, adjoint, devices, on_gpus, host_bytes, beyond_cards);

  VectorPlan plan;
  // A dense array cannot limit the buffers, so it must leave them all that they might take. With both arrays on a
  // GPU there are no tiles, and the input buffers take at most a third of the memory.
  const Index one_of_each = (adjoint.input().count() + adjoint.output().count()) * kFloatBytes;
  plan.is_dense = on_gpus ? devices.size() == 1 && all_bytes <= holders.front().budget / 3 * 2
                          : all_bytes + 3 * one_of_each + kMiB <= host_bytes;
  if (plan.is_dense) {
    const Home home{holders.front().entry, holders.front().device->gpu};
    plan.dense_gpu = home.gpu;
    plan.volume.stretches = {{adjoint.output().z, home}};
    plan.scan.stretches = {{adjoint.input().z, home}};
    plan.host_bytes = on_gpus ? 0 : all_bytes;
    return plan;
  }

  const Division division = VectorPlanner(forward, adjoint, devices, host, counts).choose(holders);
  plan = division.plan;

  for (std::size_t entry = 0; entry < devices.size(); ++entry) {
    const bool is_used = std::ranges::count(division.holders, entry, &Holder::entry) > 0;
    if (!is_used && devices[entry].problem.empty())
      plan.notices.push_back(
          fmt::format("{} is left out: it would not make the solver faster", devices[entry].label()));
  }
  if (on_gpus && plan.host_bytes + plan.disk_bytes > 0) {
    plan.notices.push_back(fmt::format("the GPUs cannot hold all {} of the vectors, so {} stay off the cards",
                                       format_bytes(all_bytes), format_bytes(plan.host_bytes + plan.disk_bytes)));
  }
  if (plan.disk_bytes > 0) {
    plan.notices.push_back(format_message(
        "{} of the vectors' {} go to a scratch file, which is slow; more `host_memory` would avoid that",
        format_bytes(plan.disk_bytes), format_bytes(all_bytes)));
  }
  return plan;
}

}  // namespace ctrecon
