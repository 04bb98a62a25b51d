#include "engine/read_ahead.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "base/stopwatch.hpp"
#include "ctrecon/errors.hpp"
#include "engine/arrays.hpp"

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
  for (const Stopwatch stopwatch; source.decodings[9] == 0 && stopwatch.seconds() < 20;) std::this_thread::yield();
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

}  // namespace
}  // namespace ctrecon
