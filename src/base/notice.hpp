#pragma once

#include <cstdio>
#include <string>

#include "ctrecon/run.hpp"

namespace ctrecon {

/// Passes a message to the caller's callback, or prints it to stderr if there is no callback.
inline void notify(const NoticeCallback& callback, const std::string& message) {
  if (callback) {
    callback(message);
  } else {
    std::fprintf(stderr, "ctrecon: %s\n", message.c_str());
  }
}

/// Reports how many NaN or infinite samples were repaired, unless there were none.
inline void notify_of_non_finite(const NoticeCallback& callback, Index samples) {
  if (samples > 0)
    notify(callback, "samples that were NaN or infinite, and were repaired from their neighbours: " +
                         std::to_string(samples));
}

}  // namespace ctrecon
