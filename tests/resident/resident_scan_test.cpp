// Compares a resident scan with fdk() and read_line_integrals(), which open the file anew and keep nothing.

#include "ctrecon/resident_scan.hpp"

#include <unistd.h>

#include <fstream>

#include "base/stepped_box.hpp"
#include "ctrecon/simulate.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

/// Returns every `step`-th element of a region, without the library's SteppedBox.
Array stepped_copy(const Array& all, const VoxelRegion& region, Index step) {
  const auto count = [&](IndexRange range, int axis) {
    return (range.end.value_or(all.shape()[axis]) - range.begin + step - 1) / step;
  };
  Array part({count(region.z, 0), count(region.y, 1), count(region.x, 2)});
  for (Index z = 0; z < part.shape()[0]; ++z) {
    for (Index y = 0; y < part.shape()[1]; ++y) {
      for (Index x = 0; x < part.shape()[2]; ++x)
        part(z, y, x) = all(region.z.begin + z * step, region.y.begin + y * step, region.x.begin + x * step);
    }
  }
  return part;
}

testing::AssertionResult same_samples(const Array& actual, const Array& expected) {
  if (actual.shape() != expected.shape()) return testing::AssertionFailure() << "the shapes differ";
  const double difference = largest_difference(actual, expected);
  return testing::AssertionResult(difference <= kSplitTolerance) << "the relative difference is " << difference;
}

class KeptScan : public OnEachBackend {
 protected:
  KeptScan() { write_scan(plain_orbit(16, 24, 37), Exposure{.photons = 5000}); }
  ~KeptScan() override {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  void write_scan(const CircularOrbit& orbit, const std::optional<Exposure>& exposure) const {
    const Phantom phantom{{{.semi_axes = {9, 7, 5}, .attenuation = 0.04},
                           {.center = {4, -2, 1}, .semi_axes = {2, 2, 2}, .attenuation = 0.06}}};
    simulate_to_file(phantom, orbit, {.path = path, .overwrite = true, .sync = false}, {.exposure = exposure});
  }
  static FdkOptions method_on(const std::string& pattern = "@") {
    return {.precision = Precision::exact, .devices = devices(pattern), .on_notice = ignore_notice};
  }
  Scan opened(ScanOptions options) const {
    options.on_notice = ignore_notice;
    return open_scan(path, options);
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("ctrecon-resident-" + std::to_string(::getpid()) + ".h5");
  const Grid grid = plain_grid(21, 19, 13);
};
CTRECON_RUN_ON_EACH_BACKEND(KeptScan);

TEST_P(KeptScan, GivesSteppedBoxesOfTheVolumeAndOfTheLineIntegrals) {
  const ScanOptions options{.center_column = 12.1, .roll = 1};
  const Array volume = fdk(opened(options), grid, method_on());
  const Array line_integrals = read_line_integrals(opened(options), ignore_notice);
  ResidentScan scan(path, options, method_on());
  for (const Index step : {1, 2, 3, 5}) {
    for (const VoxelRegion& box :
         {VoxelRegion{}, VoxelRegion{{3, 20}, {2, 15}, {4, 11}}, VoxelRegion{.x = {9, 10}}}) {
      EXPECT_TRUE(same_samples(scan.reconstruct(grid, box, step), stepped_copy(volume, box, step))) << step;
      EXPECT_TRUE(
          same_samples(scan.line_integrals({box.x, box.y, box.z}, step), stepped_copy(line_integrals, box, step)))
          << step;
    }
  }
  const VoxelRegion middle{{10}, {9}, {6}};
  EXPECT_TRUE(same_samples(scan.reconstruct(grid, middle, std::numeric_limits<Index>::max()),
                           stepped_copy(volume, middle, 100)));
}

TEST_P(KeptScan, ServesOtherGridsInTurn) {
  // The filtered views are made for the first grid, which sees only a few pixels.
  const Grid detail({5, 4, 3}, {0.3, 0.3, 0.3}, {4, -2, 1});
  const Grid coarse = plain_grid(11, 12, 9, 2.5);
  ResidentScan scan(path, {}, method_on());
  for (const Grid* next : {&detail, &grid, &coarse, &detail})
    EXPECT_TRUE(same_samples(scan.reconstruct(*next), fdk(opened({}), *next, method_on())));
}

TEST_P(KeptScan, GivesTheSameOnSeveralDevices) {
  const ScanOptions options{.corrections = {.rings = 2}};
  ResidentScan one(path, options, method_on());
  ResidentScan three(path, options, method_on("@,@,@"));
  EXPECT_EQ(three.devices().size(), 3U);
  EXPECT_TRUE(same_samples(three.reconstruct(grid), one.reconstruct(grid)));
  EXPECT_TRUE(same_samples(three.line_integrals({.views = {1}}, 5), one.line_integrals({.views = {1}}, 5)));
}

TEST_P(KeptScan, KeepsTheEarlierOptionsIfAnUpdateThrows) {
  const ScanOptions options{.center_column = 12.1};
  const Array expected = fdk(opened(options), grid, method_on());
  ResidentScan scan(path, options, method_on());
  FdkOptions smooth = method_on();
  smooth.filter = Filter::hann;
  FdkOptions without_water = smooth;
  without_water.hounsfield = -1;
  for (int round = 0; round < 2; ++round) {  // Only the second round starts with arrays on the devices.
    EXPECT_THAT([&] { scan.update({.corrections = {.rings = 100}}, smooth); }, IsRefusedWith("1 to 64"));
    EXPECT_THROW(scan.update({.flats = "missing.h5"}, smooth), InputError);
    EXPECT_THROW(scan.update({.roll = 2}, without_water), InputError);
    EXPECT_EQ(scan.scan_options().center_column, 12.1);
    EXPECT_TRUE(same_samples(scan.reconstruct(grid), expected));
  }
}

TEST_P(KeptScan, IsRightAfterAStopAtAnyCallOfTheProgressCallback) {
  write_scan(plain_orbit(12, 24, 12), Exposure{.photons = 5000});  // Some steps call back for each view.
  // The change makes every step run again: opening, the search for rings, reading, correcting and filtering.
  const ScanOptions changed{.center_column = 12.1, .framing = {.flip_rows = true}, .corrections = {.rings = 2}};
  const Array before = fdk(opened({}), grid, method_on());
  const Array after = fdk(opened(changed), grid, method_on());
  Index calls_until_stop = -1;
  FdkOptions method = method_on(on_gpu() ? "@" : "@:threads=1");
  method.on_progress = [&](double /*fraction*/) { return calls_until_stop-- != 0; };
  ResidentScan scan(path, {}, method);
  // The calls of an update vary in number with the threads, so each of the two functions is stopped in its own
  // turns.
  for (const bool stops_update : {true, false}) {
    Index stop = 0;
    for (bool was_stopped = true; was_stopped && !HasFailure(); stop += was_stopped ? 1 : 0) {
      SCOPED_TRACE(stop);
      scan.update({}, method);
      scan.reconstruct(grid, {.z = {6, 7}});
      if (!stops_update) scan.update(changed, method);
      calls_until_stop = stop;
      try {
        stops_update ? scan.update(changed, method) : void(scan.reconstruct(grid));
        was_stopped = false;
      } catch (const Cancelled&) {
        EXPECT_TRUE(same_samples(scan.reconstruct(grid), stops_update ? before : after));
      }
      calls_until_stop = -1;
      scan.update(changed, method);
      EXPECT_TRUE(same_samples(scan.reconstruct(grid), after));
    }
    EXPECT_GE(stop, stops_update ? 1 : 4);
  }
}

TEST_P(KeptScan, ForgetsTheProgressCallbackOfAnEarlierUpdate) {
  bool may_continue = true;
  FdkOptions method = method_on();
  method.on_progress = [&](double /*fraction*/) { return may_continue; };
  ResidentScan scan(path, {}, method);
  may_continue = false;
  ScanOptions options = scan.scan_options();
  options.corrections.rings = 2;
  EXPECT_NO_THROW(scan.update(options, method_on()));
}

TEST_P(KeptScan, GivesEachNoticeOnceAndListsThoseThatHold) {
  using testing::Contains;
  using testing::HasSubstr;
  std::vector<std::string> heard;
  FdkOptions method = method_on("@,@");
  method.on_notice = [&](std::string_view notice) { heard.emplace_back(notice); };
  ScanOptions short_arc{.framing = {.views = {0, 20}}};
  ResidentScan scan(path, short_arc, method);
  const Grid outside({4, 4, 4}, {1, 1, 1}, {0, 0, 100});
  for (const Grid* next : {&grid, &outside, &grid, &outside}) {
    short_arc.corrections.beam_hardening = {1, next == &grid ? 0.1 : 0.2};
    scan.update(short_arc, method);
    scan.reconstruct(*next);
  }
  EXPECT_THAT(heard, Contains(HasSubstr("the angles span")).Times(1));
  EXPECT_THAT(heard, Contains(HasSubstr("outside the field of view")).Times(1));
  EXPECT_THAT(scan.notices(), testing::UnorderedElementsAreArray(heard));

  scan.update({}, method);
  scan.reconstruct(grid);
  EXPECT_THAT(scan.notices(), testing::IsEmpty());
}

TEST_P(KeptScan, ReadsTheFileForEachCorrectionIfTheStoredSamplesDoNotFit) {
  // The file has 9 MiB of samples, but the two binned copies take only about 1 MiB.
  write_scan(plain_orbit(128, 256, 72), std::nullopt);
  ScanOptions options{.framing = {.bin_columns = 4, .bin_rows = 4}, .keep_bad_views = true};
  ResidentScan roomy(path, options, method_on());
  ResidentScan tight(path, options, method_on("@:memory=20MiB"));
  ASSERT_EQ(tight.binning(), 1);
  const auto correct_with = [&](double second_order) {
    options.corrections.beam_hardening = {1, second_order};
    for (ResidentScan* scan : {&roomy, &tight}) scan->update(options, method_on());
  };
  for (const double second_order : {0.1, 0.4}) {
    correct_with(second_order);
    EXPECT_TRUE(same_samples(tight.reconstruct(grid), roomy.reconstruct(grid)));
  }
  EXPECT_TRUE(same_samples(tight.reconstruct(grid), fdk(opened(options), grid, method_on())));

  // Only a scan that reads its file again can notice that the file has changed.
  correct_with(0.2);
  std::ofstream(path, std::ios::app) << '\0';
  EXPECT_NO_THROW(roomy.line_integrals());
  EXPECT_THAT([&] { tight.line_integrals(); }, IsRefusedWith("changed"));
}

TEST_P(KeptScan, RefusesBadRegionsAndSteps) {
  ResidentScan scan(path, {.framing = {.crop = {.columns = {2, 22}}}}, method_on());
  EXPECT_THAT([&] { scan.reconstruct(grid, {.x = {0, 22}}); }, IsRefusedWith("the range of x asks for 0:22"));
  EXPECT_THAT([&] { scan.reconstruct(grid, {.y = {-1}}); }, IsRefusedWith("the range of y asks for -1:19"));
  EXPECT_THAT([&] { scan.reconstruct(grid, {.z = {4, 4}}); }, IsRefusedWith("the range of z asks for 4:4"));
  EXPECT_THAT([&] { scan.reconstruct(grid, {}, 0); }, IsRefusedWith("the step is 0"));
  EXPECT_THAT([&] { scan.line_integrals({.columns = {0, 21}}); }, IsRefusedWith("B <= 20"));
  EXPECT_THAT([&] { scan.line_integrals({}, -2); }, IsRefusedWith("the step is -2"));
  EXPECT_THAT([&] { scan.raw_frames({.columns = {0, 25}}); }, IsRefusedWith("B <= 24"));
  EXPECT_THAT([&] { scan.raw_frames({.views = {37}}); }, IsRefusedWith("the range of views"));
}

TEST(SteppedBoxes, PickTheirSamplesFromBlocksOfAnySize) {
  const Array all = reference::noise_array({9, 10, 11});
  const VoxelRegion region{{1, 11}, {2, 9}, {1, 8}};
  const auto box = SteppedBox::within({region.x, region.y, region.z}, 3, all.shape(), {"x", "y", "z"});
  for (const Index most : {2, 7, 25, 250}) {
    Array samples = poisoned(box.shape());
    for (const Box& block : contiguous_pieces(whole(all.shape()), most))
      box.pick(block, all.data() + whole(all.shape()).offset(block), samples);
    EXPECT_TRUE(same_samples(samples, stepped_copy(all, region, 3))) << most;
  }
  const Box part = box.part({{1, 3}, {2, 3}, {0, 2}}).box;
  EXPECT_THAT((std::array{part.x.begin, part.x.end, part.y.begin, part.y.end, part.z.begin, part.z.end}),
              testing::ElementsAre(4, 8, 8, 9, 1, 5));
}

}  // namespace
}  // namespace ctrecon
