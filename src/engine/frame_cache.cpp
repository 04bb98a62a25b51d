#include "engine/frame_cache.hpp"

#include <utility>

#include "engine/arrays.hpp"

namespace ctrecon {

FrameCache::FrameCache(const Source& source, const Box& window, Index views_per_group)
    : source_(source),
      window_(window),
      type_(source.storage().type),
      views_per_group_(views_per_group),
      groups_(ceil_div(window.z.end, views_per_group_)) {}

void FrameCache::read(const Box& box, void* samples) const {
  for (Index i = box.z.begin / views_per_group_; i * views_per_group_ < box.z.end; ++i) {
    const Box held{
        window_.x, window_.y, {i * views_per_group_, std::min((i + 1) * views_per_group_, window_.z.end)}};
    Group& group = groups_[i];
    {
      const std::lock_guard lock(group.mutex);
      if (!group.samples) {
        auto decoded = std::make_unique_for_overwrite<std::byte[]>(held.count() * size_of(type_));
        source_.read(held, decoded.get());
        group.samples = std::move(decoded);
      }
    }
    const Box wanted{box.x, box.y, {std::max(box.z.begin, held.z.begin), std::min(box.z.end, held.z.end)}};
    HostArraySource(group.samples.get(), held, type_)
        .read(wanted, static_cast<std::byte*>(samples) + box.offset(wanted) * size_of(type_));
  }
}

}  // namespace ctrecon
