#include "plan/explain_solver.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/json.hpp"
#include "plan/cost.hpp"
#include "plan/explain.hpp"

namespace ctrecon {
namespace {

Range range_of(const Layout& layout, std::size_t entry) {
  Range range;
  for (const Layout::Stretch& stretch : layout.stretches) {
    if (stretch.home.entry == entry) range = hull(range, stretch.range);
  }
  return range;
}

const char* band_name(const Layout& scan) { return scan.axis == &Box::y ? "rows" : "views"; }

}  // namespace

SolverPlan::SolverPlan(SolverJob job, std::span<const Device> devices, Index host_bytes)
    : job_(std::move(job)),
      vectors_(plan_vectors(job_.forward, job_.adjoint, devices, host_bytes, job_.vectors)),
      plans_(job_.forward, job_.adjoint, vectors_, devices, host_bytes) {}

std::set<std::string> SolverPlan::notices() const {
  std::set<std::string> all(vectors_.notices.begin(), vectors_.notices.end());
  for (const Plan* plan : {&plans_.forward.plan, &plans_.adjoint.plan})
    all.insert(plan->notices.begin(), plan->notices.end());
  return all;
}

double SolverPlan::seconds_of(Index passes) const {
  const Index backprojections = passes / 2;
  return static_cast<double>(passes - backprojections) * plans_.forward.seconds() +
         static_cast<double>(backprojections) * plans_.adjoint.seconds();
}

double SolverPlan::seconds_per_iteration() const {
  // In one iteration, the projections and the vector functions together read each vector about three times and
  // write it once. That takes time only for what lies off the cards.
  constexpr double kHostBytesPerSecond = 20e9;
  const auto on_disk = static_cast<double>(vectors_.disk_bytes);
  return seconds_of(job_.passes_per_iteration) +
         4 * static_cast<double>(vectors_.host_bytes) / kHostBytesPerSecond +
         3 * on_disk / read_rate(job_.scan_file) + on_disk / write_rate(job_.volume_file);
}

double SolverPlan::all_seconds() const {
  const auto scan_bytes =
      static_cast<double>(Job{.operation = {}, .source = job_.scan_file}.stored(job_.adjoint.input()).count() *
                          size_of(job_.scan_file.type));
  const auto volume_bytes = static_cast<double>(job_.adjoint.output().count() * kFloatBytes);
  return seconds_to_start(plans_.adjoint.plan) + scan_bytes / read_rate(job_.scan_file) +
         seconds_of(job_.passes_to_start) + static_cast<double>(job_.iterations) * seconds_per_iteration() +
         volume_bytes / write_rate(job_.volume_file);
}

double SolverPlan::moved_bytes() const {
  const Index backprojections = job_.passes_per_iteration / 2;
  return static_cast<double>(job_.passes_per_iteration - backprojections) * plans_.forward.moved_bytes() +
         static_cast<double>(backprojections) * plans_.adjoint.moved_bytes();
}

Index SolverPlan::bytes_on_card(std::size_t entry) const {
  const auto values_of = [&](const Layout& layout, const Box& array) {
    Index values = 0;
    for (const Piece& piece : layout.pieces(shape_of(array))) {
      if (piece.home.entry == entry && piece.home.gpu) values += piece.box.count();
    }
    return values;
  };
  return (job_.vectors.volumes * values_of(vectors_.volume, job_.adjoint.output()) +
          job_.vectors.scans * values_of(vectors_.scan, job_.adjoint.input())) *
         kFloatBytes;
}

std::string SolverPlan::as_text() const {
  const Box& volume = job_.adjoint.output();
  const Box& scan = job_.adjoint.input();
  std::string text = fmt::format(
      "Scan    {} views x {} rows x {} columns, {} vectors of {}\n"
      "Volume  {} x {} x {} voxels, {} vectors of {}\n\n",
      scan.z.size(), scan.y.size(), scan.x.size(), job_.vectors.scans, format_bytes(scan.count() * kFloatBytes),
      volume.x.size(), volume.y.size(), volume.z.size(), job_.vectors.volumes,
      format_bytes(volume.count() * kFloatBytes));
  for (std::size_t entry = 0; entry < plans_.adjoint.plan.shares.size(); ++entry) {
    const Share& share = plans_.adjoint.plan.shares[entry];
    const Device& device = share.budget.device;
    if (share.tiling.parts.empty() && bytes_on_card(entry) == 0) {
      text += fmt::format("{}: left out; {}\n", device.label(),
                          share.left_out.empty() ? "it would not make the solver faster" : share.left_out);
      continue;
    }
    text += fmt::format("{}: {:.3g} s to project, {:.3g} s to backproject\n", device.label(),
                        plans_.forward.seconds_on(entry), plans_.adjoint.seconds_on(entry));
    if (!device.gpu) continue;
    const Range slab = range_of(vectors_.volume, entry);
    const Range band = range_of(vectors_.scan, entry);
    text +=
        fmt::format("  slab and band  z {}:{}, {} {}:{}\n  on the card    {} of vectors\n", slab.begin, slab.end,
                    band_name(vectors_.scan), band.begin, band.end, format_bytes(bytes_on_card(entry)));
  }
  return text + fmt::format(
                    "\nVectors        {} in host memory, {} in a scratch file\n"
                    "Each iteration {:.3g} s, and {} over the cards' links\n"
                    "Expected time  {:.3g} s for {} iterations of {}\n",
                    format_bytes(vectors_.host_bytes), format_bytes(vectors_.disk_bytes), seconds_per_iteration(),
                    format_bytes(std::llround(moved_bytes())), all_seconds(), job_.iterations, job_.method);
}

std::string SolverPlan::as_json() const {
  const auto ends = [](Range range) { return Json::array({range.begin, range.end}); };
  Json devices = Json::array();
  for (std::size_t entry = 0; entry < plans_.adjoint.plan.shares.size(); ++entry) {
    const Share& share = plans_.adjoint.plan.shares[entry];
    const Range band = range_of(vectors_.scan, entry);
    const bool is_cut_by_rows = vectors_.scan.axis == &Box::y;
    Range slab;
    for (const Part& part : share.tiling.parts) slab = hull(slab, part.output.z);
    devices.push_back({{"name", share.budget.device.name},
                       {"z", ends(slab)},
                       {"rows", is_cut_by_rows ? ends(band) : Json()},
                       {"views", is_cut_by_rows ? Json() : ends(band)},
                       {"vector_bytes", bytes_on_card(entry)},
                       {"left_out", share.left_out.empty() ? Json() : Json(share.left_out)}});
  }
  const Json all = {{"method", job_.method},
                    {"iterations", job_.iterations},
                    {"expected_seconds", all_seconds()},
                    {"seconds_per_iteration", seconds_per_iteration()},
                    {"moved_bytes_per_iteration", std::llround(moved_bytes())},
                    {"host_vector_bytes", vectors_.host_bytes},
                    {"scratch_bytes", vectors_.disk_bytes},
                    {"devices", devices}};
  return all.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string SolverPlan::explain(Format format) const {
  switch (format) {
    case Format::text: return as_text();
    case Format::json: return as_json();
  }
  __builtin_unreachable();
}

}  // namespace ctrecon
