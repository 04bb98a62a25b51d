#pragma once

#include <cstdio>
#include <string>

#include "ctrecon/run.hpp"

namespace ctrecon {

inline void notify(const NoticeCallback& callback, const std::string& message) {
  if (callback) {
    callback(message);
  } else {
    std::fprintf(stderr, "ctrecon: %s\n", message.c_str());
  }
}

}  // namespace ctrecon
