#include "plan/plan.hpp"

#include <Eigen/Dense>

#include "base/units.hpp"
#include "fdk/cpu_layout.hpp"
#include "fdk/operation.hpp"
#include "plan/budgets.hpp"
#include "plan/cost.hpp"
#include "projectors/ray_driven.hpp"
#include "support/cards.hpp"
#include "support/jobs.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Case {
  Case(const CircularOrbit& orbit, const Grid& grid)
      : geometry(orbit), grid(grid), fdk(std::make_shared<FdkOperation>(geometry, grid, unmasked_on(""))) {}

  Geometry geometry;
  Grid grid;
  std::shared_ptr<FdkOperation> fdk;
  Job job{fdk};
};

bool intersect(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }

/// Checks that the boxes lie within the volume, do not overlap, and add up to the volume.
void check_cover(std::vector<Box> boxes, const Box& volume) {
  std::ranges::sort(boxes, {}, [](const Box& box) { return box.z.begin; });
  Index count = 0;
  for (auto box = boxes.begin(); box != boxes.end(); ++box) {
    for (const auto axis : {&Box::x, &Box::y, &Box::z}) {
      const Range range = *box.*axis;
      ASSERT_TRUE(0 <= range.begin && range.begin < range.end && range.end <= (volume.*axis).end);
    }
    for (auto other = box + 1; other != boxes.end() && other->z.begin < box->z.end; ++other) {
      ASSERT_FALSE(intersect(box->x, other->x) && intersect(box->y, other->y));
    }
    count += box->count();
  }
  ASSERT_EQ(count, volume.count());
}

/// Checks that the part's window holds its voxels in one view. It intersects the rays with the detector itself, and
/// does not use the planner's matrices.
void check_window(const Case& test, const Part& part, const View& view) {
  Eigen::Matrix3d frame;
  frame << view.column_step, view.row_step, view.detector_middle - view.source;
  const Eigen::Matrix3d inverse = frame.inverse();
  const Eigen::Array2d last(test.geometry.columns() - 1, test.geometry.rows() - 1);
  Eigen::AlignedBox2d shadow;
  for (const Index x : {part.output.x.begin, part.output.x.end - 1}) {
    for (const Index y : {part.output.y.begin, part.output.y.end - 1}) {
      for (const Index z : {part.output.z.begin, part.output.z.end - 1}) {
        shadow.extend((inverse * (test.grid.position(x, y, z) - view.source)).hnormalized() + last.matrix() / 2);
      }
    }
  }
  shadow.clamp({Eigen::Vector2d::Zero(), last.matrix()});
  if (shadow.isEmpty()) return;
  const Eigen::Array2i low = shadow.min().array().floor().cast<int>();
  const Eigen::Array2i high = shadow.max().array().ceil().cast<int>();
  ASSERT_TRUE(part.rows.contains(low.y()) && part.rows.contains(high.y()));
  ASSERT_GT(part.columns, high.x() - low.x());
}

void check_limits(const Case& test, const Device& device, const Tiling& tiling) {
  const Buffers& buffers = tiling.buffers;
  const Index bytes = Allocations(test.job, device, buffers).total();
  ASSERT_LE(bytes, std::min(device.free_bytes, device.memory_cap));
  ASSERT_GE(bytes, (buffers.tile_values + buffers.width * buffers.height * buffers.layers) * kFloatBytes);
  ASSERT_LE(buffers.width, device.max_texture_layered[0]);
  ASSERT_LE(buffers.height, device.max_texture_layered[1]);
  ASSERT_LE(buffers.layers, std::min(device.max_texture_layered[2], kMaxLayers));
  ASSERT_GE(std::min({buffers.width, buffers.height, buffers.layers, buffers.scratch}), 1);
  if (kernel_of(buffers) == Kernel::shared_memory) {
    const Footprint footprint = footprint_on(test.fdk->tables.regularity, test.fdk->precision, device).value();
    ASSERT_LE(footprint_bytes(footprint) + kViewTableBytes, device.shared_bytes);
    ASSERT_LT(CellLayout(footprint, buffers.width, buffers.height, buffers.layers).count, Index{1} << 30);
  }
  ASSERT_TRUE(device.gpu || cpu_texture_floats(buffers) < Index{1} << 31);
  for (const Part& part : tiling.parts) {
    ASSERT_TRUE(buffers.hold(part));
    ASSERT_LE(std::max(part.output.y.size(), part.output.z.size()) / kRunLength, 65535);
    for (const std::size_t eighths : {0, 1, 5}) {
      check_window(test, part, test.geometry.views()[test.geometry.views().size() * eighths / 8]);
    }
  }
}

Plan checked_plan(const Case& test, const std::vector<Device>& devices, Index host_bytes = 16 * kGiB) {
  Plan plan = make_plan(test.job, devices, host_bytes);
  std::vector<Box> boxes;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Tiling& tiling = plan.shares[i].tiling;
    if (!tiling.parts.empty()) check_limits(test, devices[i], tiling);
    for (const Part& part : tiling.parts) boxes.push_back(part.output);
  }
  check_cover(boxes, test.fdk->volume);
  EXPECT_LE(host_bytes_of(test.job, plan), host_bytes);
  return plan;
}

Index voxels_of(const Share& share) {
  Index voxels = 0;
  for (const Part& part : share.tiling.parts) voxels += part.output.count();
  return voxels;
}

Case random_case(Draw& draw) {
  CircularOrbit orbit = plain_orbit(draw.size(1, 6000), draw.size(8, 6000), draw.size(4, 60));
  if (draw.one_in(2)) orbit.center_row = draw.real(0, 1) * static_cast<double>(orbit.rows - 1);
  if (draw.one_in(2)) orbit.center_column = draw.real(0.3, 0.7) * static_cast<double>(orbit.columns - 1);
  if (draw.one_in(2) && orbit.rows < 2 * orbit.columns) orbit.roll = draw.real(-3, 3);
  const GridSize size(draw.size(1, 5000), draw.size(1, 5000), draw.size(1, 5000));
  const Eigen::Vector3d image = GridSize(orbit.columns, orbit.columns, orbit.rows).cast<double>();
  const Eigen::Vector3d extent = draw.vector(0.1, 1.3).cwiseProduct(image);
  Case test(orbit, {size, extent.cwiseQuotient(size.cast<double>()), draw.vector(-0.2, 0.2).cwiseProduct(image)});
  test.fdk->has_flat_images = draw.one_in(2);
  test.job.source.type = draw.one_in(2) ? SampleType::uint16 : SampleType::float32;
  if (draw.one_in(5)) test.job.source.decoded_chunk = {1, orbit.rows, orbit.columns};
  return test;
}

Device random_device(Draw& draw) {
  Device device = card(draw.size(2e7, 1e11), draw.scale(5, 2000),
                       {draw.size(200, 65536), draw.size(200, 65536), draw.size(1, 2048)});
  device.shared_bytes = device.free_bytes % 200 * kKiB;
  if (draw.one_in(4)) device.memory_cap = draw.size(1e7, 1e10);
  if (draw.one_in(8)) {
    device.gpu.reset();
    device.processors = draw.whole(1, 64);
  }
  return device;
}

/// Returns whether the device is smaller than any real card.
bool is_tiny(const Device& device) {
  return std::min(device.free_bytes, device.memory_cap) < kGiB / 2 || device.max_texture_layered[1] < 4096;
}

TEST(Plan, ThousandsOfJobsAreCoveredExactlyWithinEveryLimit) {
  int in_several_parts_a_slice = 0;
  int refusals = 0;
  for (int seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Case test = random_case(draw);
    std::vector<Device> devices(draw.whole(1, 16));
    for (Device& device : devices) device = random_device(draw);
    try {
      const Plan plan = checked_plan(test, devices, draw.size(5e8, 1e11));
      in_several_parts_a_slice += std::ranges::any_of(plan.shares, [&](const Share& share) {
        return !share.tiling.parts.empty() && share.tiling.parts[0].output.x != test.fdk->volume.x;
      });
    } catch (const InputError& refusal) {
      ++refusals;
      EXPECT_TRUE(std::ranges::all_of(devices, is_tiny)) << refusal.what();
    }
  }
  EXPECT_LT(refusals, 30);
  EXPECT_GT(in_several_parts_a_slice, 300);
}

void check_steps(const Job& job, const Device& device, const Tiling& tiling) {
  const Buffers& buffers = tiling.buffers;
  ASSERT_LE(Allocations(job, device, buffers).total(),
            std::min(device.free_bytes, device.memory_cap) / job.sharers);
  if (!job.operation->writes_scan) {
    ASSERT_LE(buffers.layers, kMaxAdjointViews);
    ASSERT_LT(buffers.width * buffers.height * buffers.layers, Index{1} << 31);
  }
  for (int axis = 0; axis < 3 && job.operation->writes_scan; ++axis) {
    for (int i = 0; i < 3; ++i)
      ASSERT_LE(ForwardOperation::slices_along(axis, buffers)[i], device.max_texture_layered[i]);
  }
  ASSERT_TRUE(std::ranges::all_of(tiling.parts, [&](const Part& part) { return buffers.hold(part); }));
  const Part& part = tiling.parts[tiling.parts.size() / 2];
  Index samples = 0;
  if (part.input.empty()) return;
  for (const StepInput& input : job.operation->steps_of(buffers, part)) {
    const Box& step = input.first;
    ASSERT_TRUE(step.x.size() <= buffers.width && step.y.size() <= buffers.height &&
                step.z.size() <= buffers.layers);
    ASSERT_EQ(intersection(step, part.input), step);
    samples += input.count();
  }
  ASSERT_EQ(samples, part.input.count());
}

template <class Traced>
Job traced_job(const Geometry& geometry, const Grid& grid) {
  return {std::make_shared<Traced>(geometry, grid, Model::interpolated, Precision::fast)};
}

TEST(Plan, ProjectionsAndAdjointsAreCoveredExactlyWithinEveryLimit) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Case test = random_case(draw);
    Job job =
        (seed % 2 == 0 ? traced_job<ForwardOperation> : traced_job<AdjointOperation>)(test.geometry, test.grid);
    job.sharers = draw.whole(1, 2);
    std::vector<Device> devices(draw.whole(1, 16));
    for (Device& device : devices) device = random_device(draw);
    devices.back() = card(kGiB);
    const Index host_bytes = draw.size(5e8, 1e11);
    const Plan plan = make_plan(job, devices, host_bytes);
    std::vector<Box> boxes;
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const Tiling& tiling = plan.shares[i].tiling;
      if (!tiling.parts.empty()) check_steps(job, devices[i], tiling);
      for (const Part& part : tiling.parts) boxes.push_back(part.output);
    }
    check_cover(boxes, job.output());
    EXPECT_LE(host_bytes_of(job, plan), host_bytes / job.sharers);
  }
}

TEST(Plan, AProjectionInCountlessStepsIsRefused) {
  const Job job = traced_job<ForwardOperation>(Geometry(plain_orbit(8, 8, 8)), plain_grid(1024, 1024, 1024, 0.01));
  EXPECT_THAT(
      [&] {
        make_plan(job, std::vector{card(kGiB, 1, {2, 2, 2})}, kGiB);
      },
      IsRefusedWith("raise texture="));
  EXPECT_THAT([&] { make_plan(job, std::vector{card(8 * kKiB)}, kGiB); }, IsRefusedWith("do not fit"));
}

TEST(Plan, AProjectionPastMemoryIsCutTheWayThatReadsLeast) {
  const auto passes = [](const Geometry& geometry, const Grid& grid) {
    const Job job = traced_job<ForwardOperation>(geometry, grid);
    const Device device = card(kGiB / 2);
    const Tiling tiling = make_plan(job, {&device, 1}, 16 * kGiB).shares[0].tiling;
    EXPECT_GT(tiling.count, 20);
    return Cost(job, device, tiling).passes / static_cast<double>(tiling.count);
  };
  EXPECT_LT(passes(Geometry(plain_orbit(1024, 1024, 1440)), plain_grid(1024, 1024, 1024)), 0.25);
  CircularOrbit turns = plain_orbit(64, 1024, 1);
  turns.angles = even_angles(20000, 40 * 360);
  EXPECT_LT(passes(Geometry::helical(turns, 50), plain_grid(1024, 1024, 2048)), 0.1);
}

TEST(Plan, ChoosesTheFastestKernelThatFits) {
  using enum Kernel;
  const auto kernel_for = [](Index views, const Grid& grid, const Device& device,
                             Precision precision = Precision::fast) {
    Case test(plain_orbit(1024, 1024, views), grid);
    test.fdk->precision = precision;
    return kernel_of(checked_plan(test, {device}).shares[0].tiling.buffers);
  };
  const Grid cube = plain_grid(1024, 1024, 1024);
  Device device = card(2 * kGiB);
  EXPECT_EQ(kernel_for(360, cube, device), quarter_turns);
  EXPECT_EQ(kernel_for(360, cube, device, Precision::exact), shared_memory);
  EXPECT_EQ(kernel_for(361, cube, device), shared_memory);
  EXPECT_EQ(kernel_for(360, cube, card(2 * kGiB, 500, {700, 700, 2048})), shared_memory);
  EXPECT_EQ(kernel_for(361, plain_grid(1024, 1024, 2), device), plain);
  EXPECT_EQ(kernel_for(361, plain_grid(128, 128, 128, 8), device), plain);
  EXPECT_EQ(kernel_for(361, cube, card(8 * kMiB)), plain);
  device.shared_bytes = 64 * kKiB;  // sm_75
  EXPECT_EQ(kernel_for(361, cube, device), shared_memory);
  device.shared_bytes = 16 * kKiB;
  EXPECT_EQ(kernel_for(361, cube, device), plain);
}

TEST(Plan, QuartersMeetEveryViewOnce) {
  for (const Index views : {4, 7, 128, 131, 360, 1441}) {
    Case test(plain_orbit(64, 64, views), plain_grid(64, 64, 64));
    test.fdk->precision = Precision::fast;
    test.fdk->tables.regularity.quarter_turn = 1;
    const Tiling tiling = checked_plan(test, {card(kGiB)}).shares[0].tiling;
    ASSERT_EQ(kernel_of(tiling.buffers), Kernel::quarter_turns);
    std::vector<Box> boxes;
    for (const StepInput& step : test.fdk->steps_of(tiling.buffers, tiling.parts[0])) {
      ASSERT_LE(step.first.z.size(), tiling.buffers.layers);
      for (Index i = 0; i < step.boxes; ++i) boxes.push_back(step.box(i));
    }
    check_cover(boxes, test.fdk->scan);
  }
}

TEST(Plan, MoreDevicesThanSlicesAllGetWork) {
  const Plan plan = checked_plan({plain_orbit(8, 512, 199), plain_grid(500, 500, 3)}, std::vector(16, card(kGiB)));
  for (const Share& share : plan.shares) EXPECT_NEAR(voxels_of(share) * 16, 500 * 500 * 3, 50000);
}

TEST(Plan, APrimeNumberOfViewsOnElevenDevices) {
  const Plan plan = checked_plan({plain_orbit(71, 83, 199), plain_grid(81, 83, 67)}, std::vector(11, card(kGiB)));
  for (const Share& share : plan.shares) EXPECT_GT(voxels_of(share), 0);
}

TEST(Plan, EachOfTheSixAxesMayPassItsTextureLimitByOne) {
  const auto limit_of = [](const CircularOrbit& orbit, const Grid& grid) {
    return checked_plan({orbit, grid}, {card(40 * kGiB)}).shares[0].tiling.limit;
  };
  EXPECT_EQ(limit_of(plain_orbit(8, 32769, 8), plain_grid(64, 64, 4, 520)), Limit::texture_width);
  EXPECT_EQ(limit_of(plain_orbit(32769, 8, 8), plain_grid(1, 1, 64, 530)), Limit::texture_height);
  EXPECT_EQ(limit_of(plain_orbit(8, 8, 2049), plain_grid(8, 8, 8)), Limit::none);
  // FDK keeps no voxels in a texture, so these volumes need no cut.
  for (const Index side : {16385, 32769}) {
    EXPECT_EQ(limit_of(plain_orbit(64, 64, 8), plain_grid(side, 8, 8, 1e-3)), Limit::none);
    EXPECT_EQ(limit_of(plain_orbit(64, 64, 8), plain_grid(8, side, 8, 1e-3)), Limit::none);
    EXPECT_EQ(limit_of(plain_orbit(64, 64, 8), plain_grid(8, 8, side, 1e-3)), Limit::none);
  }
}

TEST(Plan, LaunchGridsAndThirtyTwoBitIndicesBound) {
  const Case tall(plain_orbit(64, 64, 8), plain_grid(1, 1, 1 << 20, 1e-5));
  EXPECT_EQ(checked_plan(tall, {card(kGiB)}).shares[0].tiling.limit, Limit::launch_grid);
  const Device cpu{.name = "cpu", .free_bytes = 1024 * kGiB, .processors = 8};
  const Case huge_frames(plain_orbit(50000, 50000, 8), plain_grid(100, 100, 100, 500));
  EXPECT_EQ(checked_plan(huge_frames, {cpu}, 1024 * kGiB).shares[0].tiling.limit, Limit::indices);
}

class PlanOfALargeJob : public testing::Test {
 protected:
  Case test{plain_orbit(1024, 1024, 360), plain_grid(1024, 1024, 1024)};
};

TEST_F(PlanOfALargeJob, SharesWorkBySpeedAndCutsItByEachCardsOwnMemory) {
  const Plan plan = checked_plan(test, {card(40 * kGiB, 100), card(kGiB / 2, 400), card(8 * kGiB, 500)});
  // The borders move a little from the speeds' proportions, because the slabs filter unequal numbers of rows.
  EXPECT_NEAR(voxels_of(plan.shares[0]) / 0x1p30, 0.1, 0.015);
  EXPECT_NEAR(voxels_of(plan.shares[1]) / 0x1p30, 0.4, 0.015);
  EXPECT_EQ(plan.shares[1].tiling.limit, Limit::memory);
  EXPECT_NE(plan.shares[2].tiling.limit, Limit::memory);
  for (const Part& part : plan.shares[1].tiling.parts)
    EXPECT_EQ(part.output.count() / part.output.z.size(), 1 << 20);
}

TEST_F(PlanOfALargeJob, LeavesOutCardsThatCannotHelpWithANotice) {
  Device old = card(8 * kGiB);
  old.problem = "no kernel image";
  Device full = card(kMiB);
  full.total_bytes = 8 * kGiB;
  const Plan plan = checked_plan(
      test, {old, card(8 * kGiB), full, card(20 * kKiB), card(4 * kMiB), card(6 * kMiB), card(8 * kGiB, 4)});
  EXPECT_EQ(voxels_of(plan.shares[1]), 1 << 30);
  EXPECT_THAT(plan.notices, ElementsAre(HasSubstr("no kernel image"), HasSubstr("is free"), HasSubstr("do not fit"),
                                        HasSubstr("too small"), HasSubstr("too small"), HasSubstr("too slow")));
}

TEST(Plan, EqualCardsStayWhenTheirSlabsAreUnequalWork) {
  const Case half_outside(plain_orbit(4096, 4096, 3000), {{512, 512, 512}, {8, 8, 8}, {0, 0, 2000}});
  EXPECT_THAT(checked_plan(half_outside, std::vector(4, card(15 * kGiB, 290))).notices, testing::IsEmpty());
}

TEST(Plan, CardsThatOthersCrowdAreLeftOutOrWaitedFor) {
  const Case huge(plain_orbit(4096, 4096, 3000), plain_grid(4096, 4096, 4096));
  std::vector devices(8, card(48 * kGiB));
  for (Device& device : devices) device.free_bytes = 150 * kMiB;
  EXPECT_THROW(checked_plan(huge, devices), DevicesBusy);
  devices[3].free_bytes = 47 * kGiB;
  EXPECT_EQ(voxels_of(checked_plan(huge, devices).shares[3]), Index{1} << 36);
}

TEST_F(PlanOfALargeJob, IsRefusedWithTheNumbersAndTheFlag) {
  Device capped = card(8 * kGiB);
  capped.memory_cap = 10 * kKiB;
  EXPECT_THAT([&] { checked_plan(test, {capped}); },
              IsRefusedWith("10.0 KiB, and would in 4.00 MiB; raise memory="));
  capped.memory_cap = 4 * kMiB;
  EXPECT_THAT(checked_plan(test, {capped}).notices, ElementsAre(HasSubstr("more memory would make it faster")));
  EXPECT_THAT([&] { checked_plan(test, {card(kGiB, 1, {2, 2, 2})}); }, IsRefusedWith("limit is 2; raise texture="));
  EXPECT_THAT([&] { checked_plan(test, {card(kGiB)}, 1000); }, IsRefusedWith("raise --host-memory"));
}

TEST_F(PlanOfALargeJob, TellsFullCardsFromSmallOnes) {
  Device full = card(kMiB);
  full.total_bytes = 8 * kGiB;
  EXPECT_THROW(checked_plan(test, {full}), DevicesBusy);
}

TEST_F(PlanOfALargeJob, CachesACompressedScanOrSaysWhatThatNeeds) {
  test.job.source.decoded_chunk = {1, 1024, 1024};
  EXPECT_EQ(checked_plan(test, {card(kGiB)}).cached_rows, (Range{0, 1024}));
  EXPECT_THAT(checked_plan(test, {card(kGiB)}, kGiB).notices, ElementsAre(HasSubstr("--host-memory")));
  EXPECT_TRUE(checked_plan(test, {card(16 * kGiB)}).cached_rows.empty());
  // Each device gets several parts, so that there is work to take over.
  EXPECT_GT(checked_plan(test, {card(16 * kGiB), card(16 * kGiB)}).shares[0].tiling.parts.size(), 1U);
}

TEST_F(PlanOfALargeJob, FewerThreadsReadWhereHostMemoryIsShort) {
  test.job.source = {.decoded_chunk = Shape{1, 1024, 1024}, .parallel = true, .thread_bytes = 8 * kMiB};
  EXPECT_EQ(checked_plan(test, {card(16 * kGiB)}).read_threads, kTransferThreads);
  EXPECT_EQ(checked_plan(test, {card(16 * kGiB)}, 80 * kMiB).read_threads, 3);
  EXPECT_EQ(checked_plan(test, {card(16 * kGiB)}, 20 * kMiB).read_threads, 1);
}

TEST_F(PlanOfALargeJob, ReadersOfAllDevicesFitAndNeverCauseARefusal) {
  test.job.source = {.parallel = true, .thread_bytes = 8 * kMiB};
  EXPECT_EQ(checked_plan(test, std::vector(4, card(16 * kGiB)), 256 * kMiB).read_threads, 2);
  test.job.source.thread_bytes = 8 * kKiB;
  const Index least = fixed_host_bytes(test.job) + (kUploadSlots + kDownloadSlots) * kMinSlotBytes;
  EXPECT_EQ(checked_plan(test, {card(16 * kGiB)}, least).read_threads, 1);
}

TEST_F(PlanOfALargeJob, TheHostMemoryThatItAdvisesSuffices) {
  for (const Index depth : {1, 16}) {
    test.job.source = {
        .decoded_chunk = Shape{depth, 1024, 1024}, .parallel = true, .thread_bytes = depth * 8 * kMiB};
    const std::vector devices(2, card(kGiB));
    const std::string advice = checked_plan(test, devices, kGiB).notices.at(0);
    const Index advised = std::stoll(advice.substr(advice.find("--host-memory ") + 14)) * kMiB;
    EXPECT_EQ(checked_plan(test, devices, advised).cached_rows, (Range{0, 1024}));
  }
}

TEST_F(PlanOfALargeJob, SaysWhenDeepChunksDoNotFitInHostMemory) {
  test.job.source.decoded_chunk = {45, 64, 64};
  EXPECT_EQ(checked_plan(test, {card(16 * kGiB)}).frame_cache_bytes, 45 * (4 * kMiB));
  EXPECT_THAT(checked_plan(test, {card(16 * kGiB)}, 128 * kMiB).notices, ElementsAre(HasSubstr("about 3 times")));
}

}  // namespace
}  // namespace ctrecon
