// Tests that the stages give the same values on every back end and under any split. test_physics.py compares those
// values with their definitions.

#include "corrections/copy_operation.hpp"
#include "corrections/corrected_source.hpp"
#include "corrections/sampled_pass.hpp"
#include "devices/runner.hpp"
#include "engine/arrays.hpp"
#include "operators/operator.hpp"
#include "operators/reconstruction.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"

namespace ctrecon {
namespace {

/// The sides are no multiples of a convolution's runs, of a GPU's blocks or of the scatter's cells.
constexpr Shape kBinned{21, 67, 35};
constexpr Shape kUnbinned{kBinned[0], 2 * kBinned[1], 3 * kBinned[2]};

Table random_table(const Shape& shape, double low, double high, int seed) {
  Draw draw(seed);
  std::vector<float> values(whole(shape).count());
  for (float& value : values) value = static_cast<float>(draw.real(low, high));
  return {shape, std::move(values)};
}

/// Random counts with a few starved and saturated samples, and all stages.
class StagedCounts final : public Source {
 public:
  StagedCounts(const Orientation& orientation, bool has_scatter) : counts_(whole(kUnbinned).count()) {
    Draw draw(1);
    for (std::uint16_t& count : counts_) count = draw.one_in(500) ? 0 : draw.whole(600, 4000);
    const Shape image{1, kUnbinned[1], kUnbinned[2]};
    const Shape views{1, 1, kUnbinned[0]};
    const Shape binned_image{1, kBinned[1], kBinned[2]};
    std::vector stages{line_integral_stage({{.take_log = true, .saturation = 3990},
                                            random_table(image, 90, 110, 2),
                                            random_table(image, 2e-4, 3e-4, 3),
                                            random_table(image, -0.1, 0.1, 4),
                                            random_table(views, -1, 1, 5),
                                            random_table(views, -0.1, 0.1, 6)},
                                           kUnbinned[1]),
                       outlier_stage(0.4, kUnbinned[1]), binning_stage(3, 2, true)};
    if (has_scatter) stages.push_back(scatter_stage(0.2, 11, 16, kBinned));
    stages.push_back(
        ring_stage({random_table(binned_image, -0.1, 0.1, 7), random_table(binned_image, -0.1, 0.1, 8)}));
    stages.push_back(paganin_stage(1.3, 0.6, kBinned[1]));
    stages.push_back(polynomial_stage({1, 0.1, 0.01}));
    list = std::make_shared<StageList>(SampleType::uint16, orientation, std::move(stages), kBinned);
  }

  HostArraySource samples() const { return {counts_.data(), list->stored(whole(kBinned)), SampleType::uint16}; }
  Storage storage() const override { return {.type = SampleType::uint16, .in_memory = true, .stages = list}; }
  void read(const Box& box, void* to) const override { samples().read(box, to); }

  std::shared_ptr<const StageList> list;

 private:
  std::vector<std::uint16_t> counts_;
};

using Notices = std::vector<std::string>;

NoticeCallback counts_into(Notices& notices) {
  return [&notices](std::string_view notice) {
    if (notice.starts_with("samples that")) notices.emplace_back(notice);
  };
}

class Stages : public OnEachBackend {};

TEST_P(Stages, GiveTheValuesAndTheCountsOfTheHostUnderAnySplit) {
  const std::array<Orientation, 3> orientations{{{}, {false, true, false}, {true, false, true}}};
  for (std::size_t i = 0; i < orientations.size(); ++i) {
    const StagedCounts scan(orientations[i], /*has_scatter=*/i == 0);
    const HostArraySource samples = scan.samples();
    const CorrectedSource on_host(samples, scan.list);
    const Array expected = on_host.read_all();
    Notices expected_counts;
    on_host.notify_of_bad_samples(counts_into(expected_counts));
    ASSERT_GE(expected_counts.size(), 2);
    for (const char* list : {"@", "@:memory=640KiB", "@:memory=1MiB,@", "@,@,@"}) {
      Array values = poisoned(kBinned);
      HostArraySink sink(values.data(), kBinned);
      Notices counts;
      Runner(std::make_shared<CopyOperation>(kBinned), {devices(list), 0, counts_into(counts), {}})
          .run(scan, sink, {});
      EXPECT_LE(largest_difference(values, expected), on_gpu() ? 3e-6 : 0) << i << " on " << list;
      EXPECT_EQ(counts, expected_counts) << i << " on " << list;
    }
  }
}

TEST_P(Stages, ServeFdkAndTheBackprojectorsUnderAnySplit) {
  const Geometry geometry(plain_orbit(kBinned[1], kBinned[2], kBinned[0]));
  const Grid grid = plain_grid(20, 20, 64);
  for (const bool has_scatter : {false, true}) {
    const StagedCounts scan({.flip_columns = true}, has_scatter);
    const HostArraySource samples = scan.samples();
    const Array corrected = CorrectedSource(samples, scan.list).read_all();
    const auto volumes = [&](const Source& source, const std::string& list) {
      std::array results{poisoned(grid.shape()), poisoned(grid.shape())};
      HostArraySink first(results[0].data(), grid.shape());
      HostArraySink second(results[1].data(), grid.shape());
      Reconstruction(geometry, grid, unmasked_on(list)).run(source, first);
      Operator(OperatorKind::adjoint, grid, geometry, {.devices = list, .on_notice = ignore_notice})
          .runner()
          .run(source, second, {});
      return results;
    };
    const auto expected = volumes(HostArraySource(corrected.data(), kBinned), devices());
    for (const char* list : {"@", "@:texture=30", "@:memory=900KiB,@:texture=40"}) {
      const auto actual = volumes(scan, devices(list));
      for (const int i : {0, 1})
        EXPECT_LT(largest_difference(actual[i], expected[i]), kSplitTolerance) << list << i;
    }
  }
}

CTRECON_RUN_ON_EACH_BACKEND(Stages);

TEST(SampledPass, MakesEveryCopyFromOneReadOfEachView) {
  constexpr Shape kShape{23, 300, 250};
  const Table scan = random_table(kShape, 0, 1, 1);
  class CountingSource final : public Source {
   public:
    explicit CountingSource(const Table& table) : array_(table.values().data(), table.shape()) {}
    Storage storage() const override { return array_.storage(); }
    void read(const Box& box, void* samples) const override {
      samples_read += box.count();
      array_.read(box, samples);
    }

    mutable std::atomic<Index> samples_read = 0;

   private:
    HostArraySource array_;
  } source(scan);
  const std::array<Reduction, 3> reductions{{{spread_views(23, 17), {0, 300}, 1, 1, 5},
                                             {{20, 2, 7}, {11, 290}, 7, 3},
                                             {spread_views(23, 17), {140, 160}, 2, 1}}};
  const std::vector<std::vector<float>> copies = sampled_pass(CorrectedSource(source, kShape), reductions, {});
  EXPECT_LT(source.samples_read, 20 * 300 * 250);

  for (std::size_t i = 0; i < reductions.size(); ++i) {
    const Reduction& own = reductions[i];
    const Box all = whole(own.shape(kShape[2]));
    for (const Box& value : contiguous_pieces(all, 1)) {
      const auto first_view = [&](Index frame) { return frame * std::ssize(own.views) / all.z.size(); };
      double sum = 0;
      const Box bin{{value.x.begin * own.bin_columns, value.x.end * own.bin_columns},
                    {own.rows.begin + value.y.begin * own.bin_rows, own.rows.begin + value.y.end * own.bin_rows},
                    {first_view(value.z.begin), first_view(value.z.end)}};
      for (const Box& pixel : contiguous_pieces(bin, 1))
        sum += scan.values()[scan.box().offset(pixel.x.begin, pixel.y.begin, own.views[pixel.z.begin])];
      ASSERT_NEAR(copies[i][all.offset(value)], sum / static_cast<double>(bin.count()), 1e-6) << i;
    }
  }
}

}  // namespace
}  // namespace ctrecon
