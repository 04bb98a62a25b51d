// Tests the decisions that the planner makes by counting bytes.

#include <numeric>

#include "fdk/operation.hpp"
#include "plan/cost.hpp"
#include "plan/cuts.hpp"
#include "plan/explain.hpp"
#include "plan/projection_plans.hpp"
#include "plan/vector_plan.hpp"
#include "projectors/ray_driven.hpp"
#include "support/cards.hpp"
#include "support/jobs.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

/// Returns FDK of a cube from a file of counts to a file.
Job cube_job(Index side, Index views, double roll = 0.3) {
  CircularOrbit orbit = plain_orbit(side, side, views);
  orbit.roll = roll;
  return {std::make_shared<FdkOperation>(Geometry(orbit), plain_grid(side, side, side),
                                         unmasked_on("", Precision::fast)),
          {.type = SampleType::uint16}};
}

std::vector<Cost> costs_of(const Job& job, const Plan& plan) {
  std::vector<Cost> costs;
  costs.reserve(plan.shares.size());
  for (const Share& share : plan.shares) costs.emplace_back(job, share.budget.device, share.tiling);
  return costs;
}

double passes_of(const Job& job, const Plan& plan) {
  double passes = 0;
  for (const Cost& cost : costs_of(job, plan)) passes += cost.passes;
  return passes;
}

Range slices_of(const Share& share) {
  Range slices;
  for (const Part& part : share.tiling.parts) slices = hull(slices, part.output.z);
  return slices;
}

TEST(Transfers, ACardWithRoomReadsItsRowsOnceForAllItsSlabs) {
  const Job job = cube_job(2048, 301);
  const Plan roomy = make_plan(job, std::vector{card(40 * kGiB)}, 16 * kGiB);
  EXPECT_GT(roomy.shares[0].tiling.count, 3);
  EXPECT_EQ(roomy.shares[0].tiling.buffers.resident, job.input());
  EXPECT_DOUBLE_EQ(passes_of(job, roomy), 1);

  const Plan cramped = make_plan(job, std::vector{card(2 * kGiB)}, 16 * kGiB);
  EXPECT_TRUE(cramped.shares[0].tiling.buffers.resident.empty());
  EXPECT_GT(passes_of(job, cramped), 5);
  // Eight slabs of this cone cover the detector 2.1 times.
  EXPECT_LT(passes_of(job, make_plan(job, std::vector(8, card(40 * kGiB)), 16 * kGiB)), 2.3);
}

TEST(Transfers, ACompressedScanIsDecodedOnceForTheSlabsOfALongJob) {
  Job job = cube_job(4096, 6000);
  job.source.decoded_chunk = {1, 4096, 4096};
  const Plan plan = make_plan(job, std::vector{card(400 * kGiB)}, 16 * kGiB);
  EXPECT_GT(plan.shares[0].tiling.count, 1);
  EXPECT_EQ(plan.shares[0].tiling.buffers.resident, job.input());
  EXPECT_THAT(plan.notices, testing::IsEmpty());
}

TEST(Transfers, ACompressedScanHoldsItsLastStepsSoThatWritingBeginsWithItsLastFrame) {
  Job job = cube_job(1024, 1440);
  const auto held_on = [&](Index bytes) {
    return make_plan(job, std::vector{card(bytes, 1000)}, 16 * kGiB).shares[0].tiling.buffers.held_steps;
  };
  EXPECT_EQ(held_on(40 * kGiB), 0);
  job.source.decoded_chunk = {1, 1024, 1024};
  EXPECT_GT(held_on(40 * kGiB), 3);
  EXPECT_LT(held_on(40 * kGiB), 12);
  EXPECT_EQ(held_on(5 * kGiB), 0);
}

TEST(Transfers, TheEdgesOfTheConeGoToTheCardsWithTheMostMemoryInAnyOrder) {
  const Job job = cube_job(4096, 1001);
  std::vector devices{card(40 * kGiB, 100), card(30 * kGiB, 100), card(8 * kGiB, 100), card(6 * kGiB, 100)};
  const Plan plan = make_plan(job, devices, 16 * kGiB);
  EXPECT_EQ(slices_of(plan.shares[0]).begin, 0);
  EXPECT_EQ(slices_of(plan.shares[1]).end, 4096);
  std::rotate(devices.begin(), devices.begin() + 1, devices.end());
  std::swap(devices[0], devices[2]);
  EXPECT_DOUBLE_EQ(passes_of(job, make_plan(job, devices, 16 * kGiB)), passes_of(job, plan));
}

TEST(Transfers, EqualCardsFinishTogetherThoughTheirSlabsDiffer) {
  Job job = cube_job(1024, 1440);
  job.source = job.sink = {.in_memory = true};
  const Plan plan = make_plan(job, std::vector(8, card(16 * kGiB, 120)), 16 * kGiB);
  const std::vector<Cost> costs = costs_of(job, plan);
  const auto [least, most] =
      std::ranges::minmax_element(costs, {}, [](const Cost& cost) { return cost.seconds(); });
  EXPECT_LT(most->seconds() / least->seconds(), 1.12);
  // The slabs next to the source's plane need the fewest rows, so they are the thickest.
  const auto thickest =
      std::ranges::max_element(plan.shares, {}, [](const Share& share) { return slices_of(share).size(); });
  EXPECT_GT(slices_of(*thickest).size(), 128);
  // A share in one part is filtered once, and its last steps are held so that writing it can begin early.
  EXPECT_EQ(plan.shares[0].tiling.count, 1);
  EXPECT_GT(plan.shares[0].tiling.buffers.held_steps, 0);
}

TEST(Transfers, ACardThatWouldSpendTheFileSystemsTimeIsLeftOut) {
  Job job = cube_job(4096, 1001);
  const std::vector devices{card(80 * kGiB), card(80 * kGiB), card(8 * kGiB)};
  job.source.bytes_per_second = 1e9;
  const Plan plan = make_plan(job, devices, 16 * kGiB);
  EXPECT_THAT(plan.notices, testing::ElementsAre(testing::HasSubstr("it would slow the job")));
  EXPECT_TRUE(plan.shares[2].tiling.parts.empty());
  EXPECT_GE(expected_seconds(job, plan), static_cast<double>(job.input().count()) * 2 / 1e9);

  job.source = {.type = SampleType::uint16, .in_memory = true};
  EXPECT_FALSE(make_plan(job, devices, 16 * kGiB).shares[2].tiling.parts.empty());
}

TEST(Transfers, AFastCardIsLeftOutOnlyIfTheRateIsKnown) {
  Job job = cube_job(4096, 6001);
  job.source.type = SampleType::float32;
  const std::vector devices{card(80 * kGiB, 1000), card(5 * kGiB, 1000)};
  EXPECT_GT(slices_of(make_plan(job, devices, 16 * kGiB).shares[1]).size(), 4096 * 0.42);
  job.source.bytes_per_second = read_rate(job.source);
  EXPECT_THAT(make_plan(job, devices, 16 * kGiB).shares[1].left_out, testing::HasSubstr("it would slow the job"));
}

TEST(Transfers, SlowSmallCardsOfAMixedServerAreLeftOut) {
  const std::vector devices{card(78 * kGiB, 1020), card(39 * kGiB, 600), card(47 * kGiB, 600), card(23 * kGiB, 430),
                            card(15 * kGiB, 290),  card(10 * kGiB, 250), card(15 * kGiB, 120), card(4 * kGiB, 60)};
  const Plan plan = make_plan(cube_job(8192, 11520), devices, 16 * kGiB);
  EXPECT_THAT(plan.shares[7].left_out, testing::HasSubstr("it would slow the job"));
  EXPECT_EQ(plan.shares[3].left_out, "");
}

TEST(Transfers, TheExpectedTimeCoversTheLinkAndTheWriting) {
  Job job = cube_job(1024, 1441);
  std::vector devices{card(40 * kGiB, 1000)};
  const auto seconds = [&] { return expected_seconds(job, make_plan(job, devices, 16 * kGiB)); };
  EXPECT_LT(seconds(), 1.5);
  job.sink.bytes_per_second = 0.5e9;
  EXPECT_NEAR(seconds(), 0x1p32 / 0.5e9, 0.5);
  job.sink.bytes_per_second = 0;
  devices[0].link_bytes_per_second = 1e9;
  EXPECT_GT(seconds(), 0x1p32 / 1e9);
}

TEST(Transfers, MemoryThatTheTilesLeaveGoesToLongerSteps) {
  Job job = cube_job(1024, 1440, 0);
  job.source = job.sink = {.in_memory = true};
  const Tiling tiling = make_plan(job, std::vector{card(2 * kGiB, 1000)}, 16 * kGiB).shares[0].tiling;
  EXPECT_EQ(tiling.count, 8);
  EXPECT_EQ(tiling.buffers.layers, 30);
}

TEST(Transfers, AWatchdogShortensLaunchesAndCostsNoReads) {
  const Job job = cube_job(2048, 301);
  std::vector devices{card(4 * kGiB, 40)};
  const double passes = passes_of(job, make_plan(job, devices, 16 * kGiB));
  devices[0].has_watchdog = true;
  EXPECT_EQ(passes_of(job, make_plan(job, devices, 16 * kGiB)), passes);

  const Box voxels{{0, 2048}, {0, 2048}, {5, 105}};
  EXPECT_THAT(slabs_to_launch(voxels, 64, 16, kUnlimited), testing::ElementsAre(voxels));
  const std::vector<Box> slabs = slabs_to_launch(voxels, 64, 16, devices[0].most_updates_per_launch());
  EXPECT_EQ(slabs.front().z, (Range{5, 37}));
  EXPECT_EQ(slabs.back().z, (Range{101, 105}));

  const Job adjoint{std::make_shared<AdjointOperation>(
      Geometry(plain_orbit(2048, 2048, 64)), plain_grid(2048, 2048, 2048), Model::interpolated, Precision::fast)};
  const Buffers rays = make_plan(adjoint, devices, 16 * kGiB).shares[0].tiling.buffers;
  EXPECT_LE(rays.width * rays.height * rays.layers * 2048, devices[0].most_updates_per_launch());
}

/// A solver's two jobs on some cards, with three volumes and three scans.
class SpreadProblem {
 public:
  SpreadProblem(const Geometry& geometry, const Grid& grid, std::vector<Device> cards, Index host_bytes = 64 * kGiB)
      : forward{.operation =
                    std::make_shared<ForwardOperation>(geometry, grid, Model::interpolated, Precision::fast),
                .sharers = 2},
        adjoint{
            .operation = std::make_shared<AdjointOperation>(geometry, grid, Model::interpolated, Precision::fast),
            .sharers = 2},
        devices(numbered(std::move(cards))),
        vectors(plan_vectors(forward, adjoint, devices, host_bytes, {3, 3})),
        host_bytes(host_bytes) {
    forward.source = adjoint.sink = {
        .in_memory = true, .pieces = vectors.volume.pieces(grid.shape()), .limits = vectors.volume.limits};
    forward.sink = adjoint.source = {
        .in_memory = true, .pieces = vectors.scan.pieces(geometry.shape()), .limits = vectors.scan.limits};
  }

  Index bytes_on(std::size_t entry) const {
    Index values = 0;
    for (const Storage* storage : {&forward.source, &forward.sink}) {
      for (const Piece& piece : storage->pieces)
        values += piece.home.entry == entry && piece.home.gpu ? piece.box.count() : 0;
    }
    return 3 * values * kFloatBytes;
  }

  /// Checks that the vectors and both plans fit together, and returns the scans' worth of bytes that both move.
  double checked_traffic() const {
    std::vector<Index> used(devices.size());
    Index on_host = vectors.host_bytes + vectors.staging_bytes;
    double moved = 0;
    for (const Job* job : {&forward, &adjoint}) {
      const Plan plan = make_plan(*job, devices, host_bytes);
      EXPECT_TRUE(plan.follows_pieces);
      on_host += host_bytes_of(*job, plan);
      double updates = 0;
      for (std::size_t i = 0; i < devices.size(); ++i) {
        const Tiling& tiling = plan.shares[i].tiling;
        if (tiling.parts.empty()) continue;
        used[i] += Allocations(*job, devices[i], tiling.buffers).total();
        const Cost cost(*job, devices[i], tiling);
        moved += cost.read_bytes + cost.write_bytes;
        for (const Part& part : tiling.parts) {
          EXPECT_TRUE(tiling.buffers.hold(part));
          updates += job->updates(part);
        }
      }
      // A slab that no ray meets has no part in the projection.
      double expected = 0;
      for (const Piece& slab : forward.source.pieces) {
        if (!plan.shares[slab.home.entry].tiling.parts.empty()) expected += adjoint.updates(slab.box);
      }
      EXPECT_NEAR(updates, expected, 0.01 * job->updates(job->output()));
    }
    for (std::size_t i = 0; i < devices.size(); ++i) EXPECT_LE(used[i] + bytes_on(i), devices[i].free_bytes);
    EXPECT_LE(on_host, host_bytes);
    return moved / static_cast<double>(adjoint.input().count() * kFloatBytes);
  }

  Job forward;
  Job adjoint;
  std::vector<Device> devices;
  VectorPlan vectors;
  Index host_bytes;

 private:
  static std::vector<Device> numbered(std::vector<Device> cards) {
    for (std::size_t i = 0; i < cards.size(); ++i) cards[i].gpu = static_cast<int>(i);
    return cards;
  }
};

/// CGLS keeps 28.9 GiB of vectors for this problem.
SpreadProblem large_problem(std::vector<Device> cards, Index host_bytes = 64 * kGiB) {
  return {Geometry(plain_orbit(1024, 1024, 1440)), plain_grid(1024, 1024, 1024), std::move(cards), host_bytes};
}

TEST(SpreadVectors, OnlyThePixelsThatSlabsShareTravel) {
  const SpreadProblem problem =
      large_problem({card(40 * kGiB, 400), card(24 * kGiB, 200), card(16 * kGiB, 200), card(16 * kGiB, 100)});
  EXPECT_EQ(problem.vectors.scan.axis, &Box::y);
  EXPECT_EQ(problem.vectors.volume.stretches.size(), 4U);
  // Through the host each byte crosses two links, and that must stay within two scans.
  EXPECT_LT(problem.checked_traffic(), 1);
}

TEST(SpreadVectors, NoVoxelTravelsHoweverLittleRoomTheBuffersHave) {
  for (Index mebibytes = 200; mebibytes < 600; mebibytes += 15) {
    const SpreadProblem problem(Geometry(plain_orbit(256, 256, 360)), plain_grid(256, 256, 256),
                                std::vector(4, card(mebibytes * kMiB)));
    EXPECT_LT(problem.checked_traffic(), 1) << mebibytes;
  }
}

TEST(SpreadVectors, AHelixIsCutIntoRunsOfViews) {
  CircularOrbit turns = plain_orbit(64, 512, 1);
  turns.angles = even_angles(8000, 40 * 360);
  for (const double pitch : {50.0, -50.0}) {
    const SpreadProblem problem(Geometry::helical(turns, pitch), plain_grid(512, 512, 2000),
                                std::vector(4, card(16 * kGiB)));
    EXPECT_EQ(problem.vectors.scan.axis, &Box::z);
    EXPECT_LT(problem.checked_traffic(), 0.5);
  }
}

TEST(SpreadVectors, WhatFitsTheCardsTogetherStaysOnThemWhateverTheirSpeeds) {
  const SpreadProblem problem = large_problem({card(8 * kGiB, 1000), card(24 * kGiB, 100), card(12 * kGiB, 50)});
  EXPECT_EQ(problem.vectors.host_bytes + problem.vectors.disk_bytes, 0);
  problem.checked_traffic();
}

TEST(SpreadVectors, TheRestSpillsToTheHostAndThenToTheDisk) {
  const std::vector cards{card(8 * kGiB), card(4 * kGiB)};
  const SpreadProblem on_host = large_problem(cards);
  EXPECT_GT(on_host.bytes_on(0) + on_host.bytes_on(1), 7 * kGiB);
  EXPECT_EQ(on_host.vectors.disk_bytes, 0);
  on_host.checked_traffic();

  const SpreadProblem on_disk = large_problem(cards, 4 * kGiB);
  EXPECT_GT(on_disk.vectors.host_bytes, 3 * kGiB);
  EXPECT_EQ(on_disk.vectors.host_bytes + on_disk.vectors.disk_bytes, on_host.vectors.host_bytes);
  EXPECT_THAT(on_disk.vectors.notices, testing::Contains(testing::HasSubstr("--host-memory")));
  on_disk.checked_traffic();
  EXPECT_THAT([&] { large_problem(cards, kMiB); }, IsRefusedWith("raise --host-memory"));
}

TEST(SpreadVectors, CardsThatWouldNotHelpHoldNothing) {
  const SpreadProblem small(Geometry(plain_orbit(64, 64, 60)), plain_grid(64, 64, 64),
                            {card(kGiB, 100), card(kGiB, 400)});
  EXPECT_EQ(small.bytes_on(0), 0);
  EXPECT_EQ(small.checked_traffic(), 0);
  EXPECT_TRUE(large_problem({card(80 * kGiB)}).vectors.is_dense);
}

TEST(SpreadVectors, ACrampedCardOrASlowLinkNeverSlowsTheSolver) {
  const auto seconds_on = [](const std::vector<Device>& cards) {
    const SpreadProblem problem = large_problem(cards);
    const ProjectionPlans plans(problem.forward, problem.adjoint, problem.vectors, problem.devices,
                                problem.host_bytes);
    return plans.forward.seconds() + plans.adjoint.seconds();
  };
  const double alone = seconds_on({card(16 * kGiB)});
  Device far_away = card(2 * kGiB);
  far_away.link_bytes_per_second = 2e8;
  for (const Device& other : {card(100 * kMiB), card(300 * kMiB), far_away})
    EXPECT_LT(seconds_on({card(16 * kGiB), other}), 1.05 * alone) << other.free_bytes;
  EXPECT_LT(seconds_on({card(16 * kGiB), card(8 * kGiB)}), 0.7 * alone);
}

TEST(SpreadVectors, TheScansOfASingleSliceUseAllCards) {
  const SpreadProblem problem(Geometry(plain_orbit(1024, 1024, 1440)), plain_grid(1024, 1024, 1),
                              std::vector(4, card(8 * kGiB)));
  EXPECT_EQ(problem.vectors.host_bytes, 0);
  problem.checked_traffic();
}

TEST(SpreadVectors, RandomProblemsAreCoveredWithinEveryLimit) {
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const CircularOrbit orbit = plain_orbit(draw.size(1, 2000), draw.size(8, 2000), draw.size(1, 200));
    const Grid grid = plain_grid(draw.size(1, 1500), draw.size(1, 1500), draw.size(1, 1500));
    std::vector<Device> cards(draw.whole(2, 8));
    for (Device& one : cards) one = card(draw.size(2e8, 2e10), draw.scale(20, 1000));
    const SpreadProblem problem(Geometry(orbit), grid, cards, draw.size(2e8, 2e10));
    for (const auto& [storage, all] : {std::pair{&problem.adjoint.source, problem.adjoint.input()},
                                       {&problem.adjoint.sink, problem.adjoint.output()}}) {
      Index values = 0;
      Box covered;
      for (const Piece& piece : storage->pieces) {
        EXPECT_TRUE(intersection(covered, piece.box).empty());
        covered = hull(covered, piece.box);
        values += piece.box.count();
      }
      EXPECT_EQ(covered, all);
      EXPECT_EQ(values, all.count());
    }
    problem.checked_traffic();
  }
}

}  // namespace
}  // namespace ctrecon
