#include "viewer/pictures.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "options/parsers.hpp"

namespace ctrecon::viewer {
namespace {

void check_picture_size(IndexRange across, IndexRange up, Index step) {
  constexpr Index kMostSamples = Index{4096} * 4096;
  const auto samples = [&](IndexRange range) { return ceil_div(range.end.value() - range.begin, step); };
  if (samples(across) * samples(up) > kMostSamples) {
    throw InputError(fmt::format("a picture of {} x {} samples is too large; ask for less, or raise the step",
                                 samples(across), samples(up)));
  }
}

}  // namespace

template <class Parse>
auto Query::parsed(const std::string& name, const std::string& otherwise, Parse parse) const {
  const auto found = parameters_.find(name);
  try {
    return parse(found != parameters_.end() ? found->second : otherwise);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the parameter {}: {}", name, error.what()));
  }
}

std::size_t Query::choice(const std::string& name, const std::vector<std::string_view>& words) const {
  return parsed(name, std::string(words.front()),
                [&](const std::string& text) { return parse_choice(text, words); });
}

Index Query::index(const std::string& name, Index count) const {
  return parsed(name, "", [&](const std::string& text) {
    const Index index = parse_whole(text, 0);
    if (index >= count) throw InputError(fmt::format("it is {}, but must be 0 to {}", index, count - 1));
    return index;
  });
}

IndexRange Query::range(const std::string& name, Index count) const {
  return parsed(name, ":", [&](const std::string& text) {
    const Range range = within(parse_range(text), count, "the range");
    return IndexRange{range.begin, range.end};
  });
}

Index Query::step() const {
  return parsed("step", "1", [](const std::string& text) { return std::min(parse_whole(text), kMaxSide); });
}

WorkQueue::Channel Query::pane() const {
  if (!parameters_.contains("pane")) return WorkQueue::Channel::none;
  using enum WorkQueue::Channel;
  return std::array{z, y, x, frame, sinogram}.at(choice("pane", {"z", "y", "x", "frame", "sinogram"}));
}

VoxelRegion region_of_plane(const Query& query, const Grid& grid) {
  const int normal = 2 - static_cast<int>(query.choice("axis", {"z", "y", "x"}));
  const int across = normal == 0 ? 1 : 0;
  const int up = normal == 2 ? 1 : 2;
  const Index index = query.index("index", grid.size()[normal]);
  std::array<IndexRange, 3> ranges;
  ranges[normal] = {index, index + 1};
  ranges[across] = query.range("across", grid.size()[across]);
  ranges[up] = query.range("up", grid.size()[up]);
  check_picture_size(ranges[across], ranges[up], query.step());
  return {ranges[0], ranges[1], ranges[2]};
}

FrameRegion region_of_frames(const Query& query, const Shape& scan, bool is_sinogram) {
  FrameRegion region{{0, scan[2]}, {0, scan[1]}, {0, scan[0]}};
  const Index index = is_sinogram ? query.index("row", scan[1]) : query.index("view", scan[0]);
  (is_sinogram ? region.rows : region.views) = {index, index + 1};
  check_picture_size(region.columns, is_sinogram ? region.views : region.rows, query.step());
  return region;
}

Reply picture_reply(const Array& values, Index revision) {
  static_assert(std::endian::native == std::endian::little);
  return {std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)),
          "application/octet-stream",
          {{"X-Revision", std::to_string(revision)}}};
}

}  // namespace ctrecon::viewer
