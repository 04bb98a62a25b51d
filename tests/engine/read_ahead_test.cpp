#include "engine/read_ahead.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "engine/arrays.hpp"
#include "engine/head_start.hpp"

namespace ctrecon {
namespace {

/// A source in chunks, whose samples count up from 0. It notes how often each view is decoded.
class CountedChunks final : public Source {
 public:
  static constexpr Shape kShape{47, 5, 6};

  explicit CountedChunks(Index depth) : depth_(depth) { std::iota(samples_.begin(), samples_.end(), 0.0F); }

  Storage storage() const override { return {.decoded_chunk = Shape{depth_, 5, 6}, .parallel = true}; }
  void read(const Box& box, void* samples) const override {
    if (++decoders_ > kMostDecoders) has_had_too_many_decoders = true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    HostArraySource(samples_.data(), kShape).read(box, samples);
    for (Index view = box.z.begin; view < box.z.end; ++view) ++decodings[view];
    --decoders_;
    if (box.z.contains(damaged_view)) throw InputError("damaged");
  }

  void expect_same_in(const Source& other, const Box& box) const {
    std::vector<float> expected(box.count());
    std::vector<float> found(box.count());
    HostArraySource(samples_.data(), kShape).read(box, expected.data());
    other.read(box, found.data());
    EXPECT_EQ(found, expected) << "from view " << box.z.begin;
  }

  void wait_until_decoded(Index view) const {
    for (const Stopwatch stopwatch; decodings[view] == 0 && stopwatch.seconds() < 20;) std::this_thread::yield();
  }

  static constexpr Index kMostDecoders = 2;
  Index damaged_view = -1;
  mutable std::vector<std::atomic<int>> decodings = std::vector<std::atomic<int>>(kShape[0]);
  mutable std::atomic<bool> has_had_too_many_decoders = false;

 private:
  Index depth_;
  std::vector<float> samples_ = std::vector<float>(whole(kShape).count());
  mutable std::atomic<Index> decoders_ = 0;
};

class ReadingAhead : public testing::Test {
 protected:
  static constexpr Box kWindow{{0, 6}, {1, 5}, {2, 47}};

  static Box pixels_in(Range views) { return {{1, 5}, {2, 4}, views}; }

  ThreadPool pool_{4};
};

TEST_F(ReadingAhead, AnyOrderOfReadsGivesTheRightSamples) {
  for (const Index depth : {1, 4, 64}) {
    for (const Index views : {1, 3, 12, 100}) {
      const CountedChunks source(depth);
      const ReadAhead ahead(source, kWindow, views, pool_, CountedChunks::kMostDecoders);
      for (const Range read : {Range{2, 9}, {9, 10}, {40, 47}, {5, 30}, {29, 31}, {2, 47}})
        source.expect_same_in(ahead, pixels_in(read));
      EXPECT_FALSE(source.has_had_too_many_decoders);
    }
  }
}

TEST_F(ReadingAhead, StepsWithAHaloDecodeEachViewOnce) {
  for (const Index depth : {1, 4}) {
    const CountedChunks source(depth);
    ReadAhead ahead(source, kWindow, 8, pool_, CountedChunks::kMostDecoders);
    for (const Range step : cut({3, 46}, 10)) {
      ahead.keep({step.end - 1, step.end + 1});
      for (const Range view : cut({step.begin - 1, step.end + 1}, 1)) source.expect_same_in(ahead, pixels_in(view));
    }
    for (Index view = kWindow.z.begin; view < kWindow.z.end; ++view) EXPECT_EQ(source.decodings[view], 1) << view;
  }
}

TEST_F(ReadingAhead, DecodingGoesOnBetweenReadsUntilTheRingIsFull) {
  const CountedChunks source(1);
  const ReadAhead ahead(source, kWindow, 8, pool_, CountedChunks::kMostDecoders);
  source.expect_same_in(ahead, pixels_in({2, 3}));
  source.wait_until_decoded(9);
  EXPECT_EQ(source.decodings[9], 1);
  EXPECT_EQ(source.decodings[10], 0);
}

TEST_F(ReadingAhead, ADamagedViewFailsOnlyTheReadThatNeedsIt) {
  CountedChunks source(1);
  source.damaged_view = 6;
  const ReadAhead ahead(source, kWindow, 8, pool_, CountedChunks::kMostDecoders);
  source.expect_same_in(ahead, pixels_in({2, 6}));
  EXPECT_THROW(source.expect_same_in(ahead, pixels_in({6, 8})), InputError);
  source.expect_same_in(ahead, pixels_in({7, 20}));
}

TEST_F(ReadingAhead, AHeadStartDecodesBeforeAnyReadAndNoViewIsDecodedAgain) {
  const auto source = std::make_shared<CountedChunks>(1);
  source->damaged_view = 2;
  HeadStart head_start(source, kWindow, 20, CountedChunks::kMostDecoders + 2);
  source->wait_until_decoded(21);
  EXPECT_EQ(source->decodings[21], 1);
  EXPECT_EQ(source->decodings[22], 0);

  const std::unique_ptr<ReadAhead> ring = head_start.take(pixels_in(kWindow.z), CountedChunks::kMostDecoders);
  ASSERT_NE(ring, nullptr);
  EXPECT_THROW(source->expect_same_in(*ring, pixels_in({2, 3})), InputError);
  for (const Range step : cut({3, 47}, 7)) source->expect_same_in(*ring, pixels_in(step));
  for (Index view = kWindow.z.begin; view < kWindow.z.end; ++view) EXPECT_EQ(source->decodings[view], 1) << view;
  EXPECT_FALSE(source->has_had_too_many_decoders);
}

TEST_F(ReadingAhead, AHeadStartIsDroppedIfThePartReadsOtherViewsOrRows) {
  for (const Box& window : {pixels_in({10, 47}), pixels_in({2, 30}), Box{kWindow.x, {0, 5}, kWindow.z}}) {
    HeadStart head_start(std::make_shared<CountedChunks>(4), kWindow, 20, 4);
    EXPECT_EQ(head_start.take(window, 4), nullptr);
    EXPECT_EQ(head_start.take(kWindow, 4), nullptr);
  }
}

TEST(HeadStartViews, FitTheMemoryAndCountWholeChunks) {
  const Box frames = whole({1440, 1024, 1024});
  Storage storage{.type = SampleType::uint16, .parallel = true};
  EXPECT_EQ(HeadStart::views_for(storage, frames, 8 * kGiB), 0);
  storage.decoded_chunk = Shape{1, 1024, 1024};
  EXPECT_EQ(HeadStart::views_for(storage, frames, 8 * kGiB), 384);
  EXPECT_EQ(HeadStart::views_for(storage, {frames.x, {500, 510}, frames.z}, 8 * kGiB), 384);
  EXPECT_EQ(HeadStart::views_for(storage, frames, 256 * kMiB), 128);
  EXPECT_EQ(HeadStart::views_for(storage, frames, 128 * kMiB), 0);
  storage.decoded_chunk = Shape{64, 1024, 1024};
  EXPECT_EQ(HeadStart::views_for(storage, frames, 8 * kGiB), 0);
}

}  // namespace
}  // namespace ctrecon
