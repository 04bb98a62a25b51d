#include "viewer/work_queue.hpp"

#include "ctrecon/errors.hpp"

namespace ctrecon::viewer {

void WorkQueue::run(Channel channel, const std::function<void()>& work) {
  const Index number = ++newest_[static_cast<int>(channel)];
  thread_
      .submit([&] {
        running_channel_ = channel;
        running_number_ = number;
        if (!is_wanted()) throw Cancelled("stopped before it began");
        work();
      })
      .get();
}

bool WorkQueue::is_wanted() const {
  return !should_stop_() &&
         (running_channel_ == Channel::none || newest_[static_cast<int>(running_channel_)] == running_number_);
}

}  // namespace ctrecon::viewer
