#include "engine/frame_cache.hpp"

#include <utility>

#include "engine/arrays.hpp"
#include "engine/transfers.hpp"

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
        // The previous group's memory is reused, because its pages are already mapped.
        std::unique_ptr<std::byte[]> decoded;
        if (!keeps_all()) decoded = std::move(groups_[std::exchange(last_group_, i)].samples);
        if (!decoded) {
          const Index views = keeps_all() ? held.z.size() : std::min(views_per_group_, window_.z.end);
          decoded =
              std::make_unique_for_overwrite<std::byte[]>(held.count() / held.z.size() * views * size_of(type_));
        }
        source_.read(held, decoded.get());
        group.samples = std::move(decoded);
      }
    }
    const Box wanted{box.x, box.y, {std::max(box.z.begin, held.z.begin), std::min(box.z.end, held.z.end)}};
    const HostArraySource decoded(group.samples.get(), held, type_);
    std::byte* const to = static_cast<std::byte*>(samples) + box.offset(wanted) * size_of(type_);
    keeps_all() ? decoded.read(wanted, to) : Reader(decoded, *pool_, kTransferThreads).read(wanted, to);
  }
}

}  // namespace ctrecon
