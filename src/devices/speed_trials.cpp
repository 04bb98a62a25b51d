#include "devices/speed_trials.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/thread_pool.hpp"
#include "plan/budgets.hpp"
#include "plan/cost.hpp"
#include "plan/schedules.hpp"

namespace ctrecon {
namespace {

class ConstantSource final : public Source {
 public:
  Storage storage() const override { return {.in_memory = true}; }
  void read(const Box& box, void* samples) const override {
    std::fill_n(static_cast<float*>(samples), box.count(), 1.0F);
  }
};

class DiscardingSink final : public Sink {
 public:
  Storage storage() const override { return {.in_memory = true}; }
  void write(const Box& /*box*/, const float* /*values*/) override {}
};

/// Returns the operation in a form that takes line integrals, so that no made-up sample needs repair.
AnyOperation on_line_integrals(const AnyOperation& operation) {
  const auto* const fdk = std::get_if<std::shared_ptr<const FdkOperation>>(&operation);
  if (fdk == nullptr) return operation;
  auto plain = std::make_shared<FdkOperation>(**fdk);
  plain->tables.normalization = {};
  plain->has_flat_images = false;
  return plain;
}

/// Times one step of a slab in the middle of the output. Returns the estimated time over the measured time, or 1 if
/// there is nothing to time.
double speed_factor(const AnyOperation& operation, const Backend& backend, const Device& device) {
  constexpr Index kSlices = 64;
  const ConstantSource source;
  DiscardingSink sink;
  const Job job{base_of(operation), source.storage(), sink.storage()};
  const Budget budget{
      device, std::min(gpu_bytes_to_plan(std::min(device.free_bytes, device.memory_cap)) / 2, 8 * kGiB), kMiB};
  Box slab = job.output();
  slab.z.begin = std::max<Index>(slab.z.size() - kSlices, 0) / 2;
  slab.z.end = std::min(slab.z.begin + kSlices, slab.z.end);
  Tiling tiling = sketch(job, budget, slab, {});
  if (tiling.parts.empty()) return 1;
  const Part part = std::ranges::max(tiling.parts, {}, [](const Part& one) { return one.input.count(); });
  if (part.input.empty()) return 1;
  tiling.parts = {part};
  tiling.count = 1;
  const std::vector<StepInput> steps = job.operation->steps_of(tiling.buffers, part);
  const StepInput& step = steps[(steps.size() - 1) / 2];
  const double estimate = Cost(job, device, tiling).compute_seconds * static_cast<double>(step.count()) /
                          static_cast<double>(part.input.count());

  const std::unique_ptr<Executor> executor = backend.make_executor({job, operation, device, tiling.buffers, {}});
  const Meter meter = [](double /*updates*/) { return true; };
  double seconds = 0;
  // The first turn also loads the kernels.
  for (int turn = 0; turn < 2; ++turn) {
    executor->begin(part, 0, sink);
    executor->add(step, 0, source, meter);
    executor->finish();
    seconds = executor->take_findings().compute_seconds;
  }
  return std::clamp(estimate / seconds, 0.1, 10.0);
}

}  // namespace

std::vector<double> speeds_for(const AnyOperation& operation, const DeviceSet& opened,
                               const std::vector<Device>& devices, bool times_kernels) {
  constexpr double kLeastSeconds = 0.3;
  const Job job{base_of(operation)};
  std::vector<double> speeds;
  double all_speeds = 0;
  std::map<int, std::vector<std::size_t>> by_card;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    speeds.push_back(devices[i].speed * job.operation->rates(devices[i]).relative_speed);
    if (!devices[i].problem.empty()) continue;
    all_speeds += speeds.back() * 1e9;
    if (devices[i].gpu) by_card[*devices[i].gpu].push_back(i);
  }
  // One step of a forward projection says little about the others, as each meets other rays.
  if (!times_kernels || by_card.empty() || job.operation->writes_scan ||
      job.updates(job.output()) < kLeastSeconds * all_speeds) {
    return speeds;
  }

  const AnyOperation trial = on_line_integrals(operation);
  ThreadPool threads(std::ssize(by_card));
  std::vector<std::future<void>> trials;
  trials.reserve(by_card.size());
  for (const auto& card : by_card) {
    // The entries of one card run the same kernels, so one of them stands for all.
    trials.push_back(threads.submit([&, &entries = card.second] {
      Device device = devices[entries.front()];
      device.speed = speeds[entries.front()];
      try {
        const double factor = speed_factor(trial, *opened.backend(entries.front()), device);
        for (const std::size_t entry : entries) speeds[entry] *= factor;
      } catch (const DeviceError&) {
        // The run meets the same failure, and handles or reports it with its context.
        return;
      }
    }));
  }
  for (std::future<void>& one : trials) one.get();
  return speeds;
}

bool are_unlike(const std::vector<Device>& devices) {
  std::set<std::string> names;
  for (const Device& device : devices) {
    if (device.problem.empty()) names.insert(device.name);
  }
  return names.size() > 1;
}

}  // namespace ctrecon
