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

/// This callback is for work whose notices the user gets from elsewhere, or does not need.
inline void drop_notice(std::string_view /*message*/) {}

/// The start of every notice which says that the volume may be wrong.
inline constexpr std::string_view kWarningPrefix = "warning: ";

/// Tells the user that the volume may be wrong.
inline void warn(const NoticeCallback& callback, const std::string& message) {
  notify(callback, std::string(kWarningPrefix) + message);
}

}  // namespace ctrecon
