#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace ctrecon {

/// FNV-1a of 64 bits: it tells inputs apart that differ by accident. Stored files hold it, so it must not change.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    for (const char byte : bytes) value_ = (value_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return *this;
  }
  /// For dealing things out. The lowest bits of the value itself depend only on the lowest of each byte.
  std::uint64_t mixed() const { return (value_ ^ (value_ >> 32)) * 0x9e3779b97f4a7c15 >> 32; }
  std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace ctrecon
