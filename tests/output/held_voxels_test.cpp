#include "output/held_voxels.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "base/tasks.hpp"
#include "engine/arrays.hpp"

namespace ctrecon {
namespace {

/// Adds what it is given, so that a box that arrives twice shows.
class AddingSink final : public Sink {
 public:
  AddingSink(float* values, const Shape& shape) : array_(values, shape) {}

  Storage storage() const override { return array_.storage(); }
  void write(const Box& box, const float* values) override { array_.add(box, values); }

 private:
  HostArraySink array_;
};

class Holding : public testing::Test {
 protected:
  static constexpr Shape kShape{24, 10, 14};

  Holding() { std::iota(expected_.begin(), expected_.end(), 1.0F); }

  /// Writes these slices on several threads, in boxes that are narrower than the volume.
  void write(HeldVoxels& held, Range slices) const {
    run_tasks(2 * slices.size(), 4, {}, [&](Index task) {
      const Index z = slices.begin + task / 2;
      const Box box{task % 2 == 0 ? Range{0, 5} : Range{5, kShape[2]}, {0, kShape[1]}, {z, z + 1}};
      std::vector<float> values(box.count());
      copy_region(box, kFloatBytes, expected_.data(), whole(kShape), values.data(), box);
      held.write(box, values.data());
    });
  }

  Sink& open_slab() {
    ++openings_;
    return slab_;
  }

  std::vector<float> expected_ = std::vector<float>(whole(kShape).count());
  std::vector<float> in_slab_ = std::vector<float>(whole(kShape).count());
  AddingSink slab_{in_slab_.data(), kShape};
  int openings_ = 0;
};

TEST_F(Holding, AShortJobNeverOpensItsSlab) {
  HeldVoxels held(
      kShape, [this]() -> Sink& { return open_slab(); }, /*seconds=*/1000);
  write(held, {0, kShape[0]});
  held.finish({});
  ASSERT_TRUE(held.holds_all());
  EXPECT_EQ(openings_, 0);
  for (const Index layer_slices : {1, 5}) {
    std::ranges::fill(in_slab_, 0);
    held.write_to(slab_, {0, kShape[0]}, layer_slices, /*is_one_file=*/layer_slices == 1, {});
    EXPECT_EQ(in_slab_, expected_);
  }
  EXPECT_EQ(held.sample().percentile(0), 1);
  EXPECT_EQ(held.sample().percentile(50), (1 + expected_.back()) / 2);
  EXPECT_EQ(held.sample().percentile(100), expected_.back());
}

TEST_F(Holding, ALongJobSendsEachVoxelToItsSlabOnce) {
  HeldVoxels held(
      kShape, [this]() -> Sink& { return open_slab(); }, /*seconds=*/0.2);
  write(held, {0, 9});
  std::this_thread::sleep_for(std::chrono::milliseconds(210));
  write(held, {9, kShape[0]});
  held.finish({});
  EXPECT_FALSE(held.holds_all());
  EXPECT_EQ(openings_, 1);
  EXPECT_EQ(in_slab_, expected_);
}

TEST_F(Holding, AShortageOfMemorySendsEachVoxelToTheSlabOnce) {
  static std::atomic<bool> is_short;
  is_short = false;
  HeldVoxels held(
      kShape, [this]() -> Sink& { return open_slab(); }, /*seconds=*/1000, [] { return is_short.load(); });
  write(held, {0, 9});
  EXPECT_EQ(openings_, 0);
  is_short = true;
  write(held, {9, 15});
  is_short = false;
  write(held, {15, kShape[0]});
  held.finish({});
  EXPECT_EQ(openings_, 1);
  EXPECT_EQ(in_slab_, expected_);
}

}  // namespace
}  // namespace ctrecon
