#pragma once

#include <cstdio>
#include <string>

#include "ctrecon/run.hpp"

namespace ctrecon {

inline constexpr const char* kNonFiniteNotice =
    "some pixels are NaN or infinite; they were taken as unattenuated, which can leave streaks";

inline void notify(const NoticeCallback& callback, const std::string& message) {
  if (callback) {
    callback(message);
  } else {
    std::fprintf(stderr, "ctrecon: %s\n", message.c_str());
  }
}

}  // namespace ctrecon
