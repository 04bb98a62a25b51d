#include "plan/cost.hpp"

#include <map>

#include "plan/cuts.hpp"

namespace ctrecon {
namespace {

// The planner assumes that memory and files are copied at the rates of a server with 16 cores, in bytes per second.
// It takes files to be in the page cache, so no disk is faster.
constexpr double kMemoryRate = 40e9;
constexpr double kFileReadRate = 20e9;
constexpr double kFileWriteRate = 5e9;

/// Starting and ending a part takes a few calls to the device, and a thread's wake-up.
constexpr double kSecondsPerPart = 2e-4;

/// A stage that only copies a sample takes as long as this many voxel updates.
constexpr double kUpdatesPerCopyOnAGpu = 4;
constexpr double kUpdatesPerCopyOnTheCpu = 1;

double rate_of(const Storage& storage, double default_file_rate) {
  if (storage.in_memory || storage.gpu) return kMemoryRate;
  return storage.bytes_per_second > 0 ? storage.bytes_per_second : default_file_rate;
}

}  // namespace

double read_rate(const Storage& source) { return rate_of(source, kFileReadRate); }
double write_rate(const Storage& sink) { return rate_of(sink, kFileWriteRate); }

double bytes_away(const Storage& storage, const Box& box, const Device& device) {
  if (in_place(storage, device)) return 0;
  Index values = box.count();
  for (const Piece& piece : storage.pieces) {
    if (device.gpu && piece.home.gpu == device.gpu) values -= intersection(box, piece.box).count();
  }
  return static_cast<double>(values * size_of(storage.type));
}

Cost::Cost(const Job& job, const Device& device, const Tiling& tiling)
    : read_rate_(read_rate(job.source)),
      write_rate_(write_rate(job.sink)),
      link_rate_(device.gpu ? device.link_bytes_per_second : kMemoryRate),
      gpu_(device.gpu),
      speed_(device.speed) {
  if (tiling.parts.empty()) return;
  const Operation& operation = *job.operation;
  const Buffers& buffers = tiling.buffers;
  const KernelTraits kernel = operation.kernel_traits(buffers.kernel);
  const auto parts = static_cast<double>(tiling.count);
  const double weight = parts / static_cast<double>(tiling.parts.size());
  double updates = 0;
  double steps = 0;
  double samples = 0;
  double stored_samples = 0;
  Box all;
  for (const Part& part : tiling.parts) {
    const Index slices = part.output.z.size();
    updates += weight * job.updates(part) * static_cast<double>(round_up(slices, kernel.slices_at_once)) /
               static_cast<double>(slices);
    steps += weight * static_cast<double>(operation.count_steps(buffers, part.input));
    samples += weight * static_cast<double>(part.input.count());
    stored_samples += weight * static_cast<double>(job.stored(part.input).count());
    read_bytes += weight * bytes_away(job.source, job.stored(part.input), device);
    write_bytes += weight * bytes_away(job.sink, part.output, device);
    all = hull(all, part.output);
  }
  const Rates rates = operation.rates(device);
  kernel_seconds = updates * operation.load(all, buffers.kernel) / kernel.speed_up / (device.speed * 1e9);
  compute_seconds = kernel_seconds + rates.updates_per_sample * samples / (device.speed * 1e9) +
                    steps * rates.seconds_per_step + parts * kSecondsPerPart;

  first_read_bytes_ = read_bytes / std::max(steps, 1.0);
  if (!buffers.resident.empty()) {
    stored_samples = static_cast<double>(job.stored(buffers.resident).count());
    read_bytes = bytes_away(job.source, job.stored(buffers.resident), device);
  }
  passes = stored_samples / static_cast<double>(job.stored(job.input()).count());
  if (job.source.stages) {
    const double updates_per_copy = device.gpu ? kUpdatesPerCopyOnAGpu : kUpdatesPerCopyOnTheCpu;
    compute_seconds += job.source.stages->cost() * updates_per_copy * stored_samples / (device.speed * 1e9);
  }

  // With one tile, no part can be written while the next one is computed.
  last_write_bytes_ = write_bytes / parts;
  if (buffers.tiles == 1) compute_pauses_ = (write_bytes - last_write_bytes_) / std::min(write_rate_, link_rate_);
  before_first_write_ = 1 / parts;
  if (buffers.held_steps > 0) {
    const std::vector<Range> slabs = ending_slabs(all.z, kernel.slices_at_once);
    const auto fraction_in = [&](Range slab) {
      return static_cast<double>(slab.size()) / static_cast<double>(all.z.size());
    };
    last_write_bytes_ *= fraction_in(slabs[std::min<std::size_t>(slabs.size() - 1, 1)]);
    before_first_write_ -=
        static_cast<double>(buffers.held_steps) / std::max(steps, 1.0) * (1 - fraction_in(slabs.front()));
  }
}

double Cost::seconds_until_computed(double bandwidth) const {
  const double reading = std::min(read_rate_ * bandwidth, link_rate_);
  return std::max(first_read_bytes_ / reading + compute_seconds, read_bytes / reading) + compute_pauses_;
}

double Cost::seconds_if_the_sink_keeps_up(double bandwidth) const {
  return seconds_until_computed(bandwidth) + last_write_bytes_ / std::min(write_rate_ * bandwidth, link_rate_);
}

double Cost::seconds(double bandwidth) const {
  return std::max(seconds_if_the_sink_keeps_up(bandwidth),
                  seconds_until_computed(bandwidth) * before_first_write_ +
                      write_bytes / std::min(write_rate_ * bandwidth, link_rate_));
}

double seconds_together(std::span<const Cost> costs, bool share_work) {
  double speed = 0;
  for (const Cost& cost : costs) speed += cost.speed_;
  double slowest = 0;
  double mean = 0;
  double reading = 0;
  double writing = 0;
  double until_first_write = std::numeric_limits<double>::infinity();
  std::map<int, std::array<double, 2>> link_seconds;
  for (const Cost& cost : costs) {
    // The first read and the last write of all devices come at the same time, and so share the bandwidth.
    const double bandwidth = cost.speed_ / speed;
    Cost unhindered = cost;
    unhindered.first_read_bytes_ *= std::max(std::min(cost.link_rate_ / cost.read_rate_, 1.0) / bandwidth, 1.0);
    unhindered.last_write_bytes_ *= std::max(std::min(cost.link_rate_ / cost.write_rate_, 1.0) / bandwidth, 1.0);
    slowest = std::max(slowest, unhindered.seconds());
    mean += bandwidth * unhindered.seconds();
    reading += cost.read_bytes / cost.read_rate_;
    writing += cost.write_bytes / cost.write_rate_;
    until_first_write = std::min(until_first_write, cost.compute_seconds * cost.before_first_write_);
    if (!cost.gpu_) continue;
    link_seconds[*cost.gpu_][0] += cost.read_bytes / cost.link_rate_;
    link_seconds[*cost.gpu_][1] += cost.write_bytes / cost.link_rate_;
  }
  if (costs.empty()) return 0;
  double last_writes = 0;
  for (const Cost& cost : costs)
    last_writes += cost.last_write_bytes_ / cost.write_rate_ + cost.compute_pauses_ * cost.speed_ / speed;
  double seconds = std::max({share_work ? mean : slowest, reading + last_writes, until_first_write + writing});
  for (const auto& [gpu, both_ways] : link_seconds) seconds = std::max({seconds, both_ways[0], both_ways[1]});
  return seconds;
}

}  // namespace ctrecon
