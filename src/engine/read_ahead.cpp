#include "engine/read_ahead.hpp"

#include "base/stopwatch.hpp"
#include "engine/arrays.hpp"
#include "engine/transfers.hpp"

namespace ctrecon {

ReadAhead::ReadAhead(const Source& source, const Box& window, Index views, ThreadPool& pool, Index most_threads)
    : source_(source),
      window_(window),
      type_(source.storage().type),
      depth_(std::min({source.storage().decoded_chunk.value()[0], views, window.z.end})),
      pool_(pool),
      slots_(std::min(views / depth_, groups_of(window.z).size())),
      samples_(std::ssize(slots_) * box_of({0, 1}).count() * size_of(type_)),
      most_threads_(most_threads) {}

ReadAhead::~ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  may_decode_.notify_all();
  for (const Slot& slot : slots_) {
    if (slot.decoded.valid()) slot.decoded.wait();
  }
}

void ReadAhead::start() const {
  for (Index i = 0; i < std::ssize(slots_); ++i) request(groups_of(window_.z).begin + i);
}

void ReadAhead::limit_threads_to(Index most_threads) {
  const std::lock_guard lock(mutex_);
  most_threads_ = most_threads;
  may_decode_.notify_all();
}

void ReadAhead::keep(Range views) {
  const bool fits = !views.empty() && groups_of(views).size() <= std::ssize(slots_);
  kept_groups_ = fits ? groups_of(views) : Range{};
}

void ReadAhead::read(const Box& box, void* samples) const {
  if (box.empty()) return;
  const Stopwatch stopwatch;
  const Index slots = std::ssize(slots_);
  for (Range left = groups_of(box.z); !left.empty();) {
    const Index oldest_needed = kept_groups_.contains(left.begin) ? kept_groups_.begin : left.begin;
    const Index requested_end = std::min(oldest_needed + slots, groups_of(window_.z).end);
    for (Index group = left.begin; group < requested_end; ++group) request(group);

    // The groups up to the ring's last slot lie in one dense array, so they are copied together.
    const Range run{left.begin, std::min({left.end, requested_end, round_up(left.begin + 1, slots)})};
    for (Index group = run.begin; group < run.end; ++group) slot_of(group).decoded.get();
    const HostArraySource decoded(samples_of(run.begin), box_of(run), type_);
    const Box piece = intersection(box, box_of(run));
    Reader(decoded, pool_, kTransferThreads)
        .read(piece, static_cast<std::byte*>(samples) + box.offset(piece) * size_of(type_));
    left.begin = run.end;
  }
  seconds_ += stopwatch.seconds();
}

Box ReadAhead::box_of(Range groups) const {
  return {window_.x, window_.y, {groups.begin * depth_, std::min(groups.end * depth_, window_.z.end)}};
}

std::byte* ReadAhead::samples_of(Index group) const {
  return samples_.get() + group % std::ssize(slots_) * box_of({0, 1}).count() * size_of(type_);
}

void ReadAhead::request(Index group) const {
  Slot& slot = slot_of(group);
  if (slot.group == group) return;
  // If the reader has passed over the slot's earlier group, a thread may still be writing it.
  if (slot.decoded.valid()) slot.decoded.wait();
  slot = {group, pool_.submit([this, group] { decode(group); })};
}

void ReadAhead::decode(Index group) const {
  std::unique_lock lock(mutex_);
  const Index place = arrived_++;
  may_decode_.wait(lock, [&] { return place < ended_ + most_threads_ || is_closing_; });
  if (is_closing_) return;
  lock.unlock();
  std::exception_ptr failure;
  try {
    source_.read(box_of({group, group + 1}), samples_of(group));
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  ++ended_;
  may_decode_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ctrecon
