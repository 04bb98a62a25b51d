#pragma once

#include <cstdio>
#include <string>

#include "base/printable.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// Passes a message to the caller's callback, or prints it to stderr if there is no callback.
inline void notify(const NoticeCallback& callback, const std::string& message) {
  if (callback) {
    callback(message);
  } else {
    std::fprintf(stderr, "ctrecon: %s\n", printable(message).c_str());
  }
}

/// The start of every notice which says that the volume may be wrong.
inline constexpr std::string_view kWarningPrefix = "warning: ";

/// Tells the user that the volume may be wrong.
inline void warn(const NoticeCallback& callback, const std::string& message) {
  notify(callback, std::string(kWarningPrefix) + message);
}

/// Reports how many NaN or infinite samples were repaired, unless there were none.
inline void notify_of_non_finite(const NoticeCallback& callback, Index samples) {
  if (samples > 0)
    notify(callback, "samples that were NaN or infinite, and were repaired from their neighbours: " +
                         std::to_string(samples));
}

}  // namespace ctrecon
