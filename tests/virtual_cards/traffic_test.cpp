// Counts the bytes that jobs move between the cards and the host. Nothing here depends on a card's speed.

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <iostream>
#include <mutex>

#include "caller_memory.hpp"
#include "ctrecon/solvers.hpp"
#include "operators/reconstruction.hpp"
#include "own_process.hpp"
#include "support/operators.hpp"
#include "usage.hpp"

namespace ctrecon::virtual_cards {
namespace {

constexpr int kCards = 4;

template <class Counter>
double sum_over_cards(Counter counter) {
  double sum = 0;
  for (int gpu = 0; gpu < kCards; ++gpu) sum += static_cast<double>(std::invoke(counter, usage_of(gpu)));
  return sum;
}

/// A method, and how many vectors it keeps with the shape of the volume and of the scan, b and x included.
struct Solver {
  const char* name;
  Method method;
  int volumes;
  int scans;
};

constexpr std::array kSolvers{Solver{"Cgls", Method::cgls, 3, 3}, Solver{"Sirt", Method::sirt, 3, 3},
                              Solver{"FistaTv", Method::fista_tv, 6, 3}, Solver{"OsSart", Method::os_sart, 3, 4}};

/// The parameters are the position in kSolvers, and whether all cards are peers or none are.
class VirtualSolver : public VirtualCards, public testing::WithParamInterface<std::tuple<int, bool>> {};

INSTANTIATE_TEST_SUITE_P(On, VirtualSolver, testing::Combine(testing::Range(0, 4), testing::Bool()),
                         [](const auto& test) {
                           return kSolvers[std::get<0>(test.param)].name +
                                  std::string(std::get<1>(test.param) ? "WithPeers" : "WithoutPeers");
                         });

TEST_P(VirtualSolver, KeepsVectorsThatNeedThreeCardsThereAndMovesAtMostTwoScansInAnIteration) {
  const Solver& solver = kSolvers[std::get<0>(GetParam())];
  const bool has_peers = std::get<1>(GetParam());
  // This is the benchmark's workload L at a quarter of its size.
  const Geometry geometry(plain_orbit(256, 256, 360));
  const Grid grid = plain_grid(256, 256, 256);
  constexpr double kScanBytes = 4.0 * 256 * 256 * 360;
  constexpr double kVolumeBytes = 4.0 * 256 * 256 * 256;
  const double vector_bytes = solver.scans * kScanBytes + solver.volumes * kVolumeBytes;

  // No two cards can hold the vectors.
  constexpr std::array kFractionsOfTheVectors{0.46, 0.5, 0.42, 0.44};
  Json machine = default_machine();
  for (int gpu = 0; gpu < kCards; ++gpu) {
    machine["devices"][gpu]["free_bytes"] = static_cast<Index>(kFractionsOfTheVectors[gpu] * vector_bytes);
    machine["devices"][gpu]["peer_group"] = has_peers ? 0 : gpu;
  }
  if (!is_own_process(machine)) return;

  Projector A(grid, geometry, quietly_on("0,1,2,3", Model::interpolated, Precision::fast));
  Array x(grid.shape());
  std::vector<double> moved;
  double allocated = 0;
  const auto count = [&](Index /*iteration*/, double /*residual*/) {
    moved.push_back(sum_over_cards(&Usage::moved_bytes));
    allocated = sum_over_cards(&Usage::allocated_bytes);
    return true;
  };
  const std::vector<double> residuals = solve(A, reference::noise_array(geometry.shape()), x,
                                              {.method = solver.method, .iterations = 5, .on_iteration = count});
  ASSERT_EQ(moved.size(), 5);
  // The solver copies x to the caller's array for each call of `count`, which is no part of an iteration.
  const double scans_per_iteration = ((moved[3] - moved[1]) / 2 - kVolumeBytes) / kScanBytes;
  std::cout << fmt::format(
      "{} {} peers moves {:.2f} scans in an iteration, and the cards hold {:.2f} times its vectors\n", solver.name,
      has_peers ? "with" : "without", scans_per_iteration, allocated / vector_bytes);
  EXPECT_LT(residuals.back(), residuals.front());
  EXPECT_GE(allocated, vector_bytes);
  EXPECT_EQ(sum_over_cards(&Usage::bytes_from_peers) > 0, has_peers);
  EXPECT_EQ(sum_over_cards(&Usage::launches_on_remote_memory), 0)
      << "these launches moved bytes that nobody counted";
  // OS-SART projects once for each subset, so its figure is only printed.
  if (solver.method != Method::os_sart) {
    EXPECT_LE(scans_per_iteration, 2);
  }
}

/// Notes which slices each card delivers. The card of a part is current while the part is written.
class SlicesByCard final : public Sink {
 public:
  Storage storage() const override { return {}; }
  void write(const Box& box, const float* /*values*/) override {
    int gpu = 0;
    ASSERT_NE(cuda::current_context(), nullptr);
    ASSERT_EQ(cudaGetDevice(&gpu), cudaSuccess);
    const std::lock_guard lock(mutex_);
    std::vector<Range>& runs = delivered[gpu];
    const bool continues = !runs.empty() && runs.back().begin <= box.z.begin && box.z.begin <= runs.back().end;
    (continues ? runs.back() : runs.emplace_back(box.z)).end = box.z.end;
  }

  /// A card's own parts follow each other upwards and form one run. Each part that it takes over is another.
  std::array<std::vector<Range>, kCards> delivered;

 private:
  std::mutex mutex_;
};

/// Returns the detector rows that a cube's slices can meet under plain_orbit(), summed over each run of slices.
double rows_for(const std::vector<Range>& runs, Index side) {
  constexpr double kSpareRows = 12;  // for interpolation, the repair of pixels, and rounding
  const double half = static_cast<double>(side) / 2;
  // The source is two sides from the axis, and a corner of the cube is sqrt(1/2) of a side from it.
  const double nearest = 2 / (2 - std::sqrt(0.5));
  const double farthest = 2 / (2 + std::sqrt(0.5));
  double rows = 0;
  for (const Range run : runs) {
    const double low = static_cast<double>(run.begin) - half;
    const double high = static_cast<double>(run.end) - half;
    rows += std::min(std::max(high * nearest, high * farthest), half) -
            std::max(std::min(low * nearest, low * farthest), -half) + kSpareRows;
  }
  return rows;
}

TEST_F(VirtualCards, FdkUploadsTheRowsOfEachRoomyCardOnce) {
  if (!is_own_process(default_machine())) return;
  constexpr Index kSide = 512;
  constexpr Index kViews = 721;
  Reconstruction reconstruction(Geometry(plain_orbit(kSide, kSide, kViews)), plain_grid(kSide, kSide, kSide),
                                unmasked_on("0,1,2,3", Precision::fast));
  // The first run also times the cards and their links.
  SlicesByCard first_run;
  reconstruction.run(reference::NoiseSource(), first_run);
  std::array<Usage, kCards> before;
  for (int gpu = 0; gpu < kCards; ++gpu) before[gpu] = usage_of(gpu);
  SlicesByCard sink;
  const RunReport report = reconstruction.run(reference::NoiseSource(), sink);

  Index parts = 0;
  for (const DeviceReport& device : report.devices) parts += device.parts;
  int cards_at_work = 0;
  for (int gpu = 0; gpu < kCards; ++gpu) {
    const double rows =
        static_cast<double>(usage_of(gpu).uploaded_bytes - before[gpu].uploaded_bytes) / (4 * kSide * kViews);
    const double needed = rows_for(sink.delivered[gpu], kSide);
    std::cout << fmt::format("card {} uploads {:.0f} rows, and needs at most {:.0f}\n", gpu, rows, needed);
    EXPECT_LE(rows, needed + 1) << "card " << gpu;  // The tables take less than a row.
    cards_at_work += needed > 0 ? 1 : 0;
  }
  EXPECT_GT(cards_at_work, 1);
  EXPECT_GT(parts, cards_at_work) << "with one part for each card, no rows could have been read twice";
}

}  // namespace
}  // namespace ctrecon::virtual_cards
