#include "corrections/stages/host_stages.hpp"

namespace ctrecon {
namespace {

template <class Function>
[[gnu::flatten]] void run_over_rows(const Box& box, const Function& function) {
  for (auto view = static_cast<int>(box.z.begin); view < box.z.end; ++view) {
    for (auto row = static_cast<int>(box.y.begin); row < box.y.end; ++row)
      function(RowSpan{static_cast<int>(box.x.begin), static_cast<int>(box.x.end), row, view});
  }
}

#ifdef __x86_64__
/// The loops for AVX-512 and AVX2 have wider vectors. This file is compiled without fused multiply-adds, so they
/// give the same bits as the plain variant, and the estimates of a job agree between unlike machines.
template <class Function>
[[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void run_over_rows_with_avx512(
    const Box& box, const Function& function) {
  run_over_rows(box, function);
}

template <class Function>
[[gnu::flatten, gnu::target("avx2")]] void run_over_rows_with_avx2(const Box& box, const Function& function) {
  run_over_rows(box, function);
}
#endif

}  // namespace

HostStages::HostStages(const StageList& stages, const Shape& piece, Index* counts)
    : stages_(stages),
      piece_(piece),
      sizes_(stages.sizes(piece)),
      values_(std::make_unique_for_overwrite<float[]>(sizes_.scratch + 2 * sizes_.plane)),
      counts_(counts) {}

void HostStages::compute(const StoredSamples& samples, float* to, const Box& to_array, const Box& box) {
  for (const Range views : cut(box.z, piece_[0])) {
    for (const Range rows : cut(box.y, piece_[1])) stages_.run(samples, to, to_array, {box.x, rows, views}, *this);
  }
}

Block<const float> HostStages::table(std::size_t /*number*/, const TableUse& use) {
  return {use.table.values().data(), use.table.box(), use.box};
}

void run_on_host(const Box& box, const RowFunction& function) {
  std::visit(
      // The function is copied, so that the compiler knows that no store changes its members.
      [&](const auto own) {
#ifdef __x86_64__
        // Every processor with this extension has the other three.
        if (__builtin_cpu_supports("avx512vl")) return run_over_rows_with_avx512(box, own);
        if (__builtin_cpu_supports("avx2")) return run_over_rows_with_avx2(box, own);
#endif
        run_over_rows(box, own);
      },
      function);
}

}  // namespace ctrecon
